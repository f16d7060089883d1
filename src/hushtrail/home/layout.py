"""Where each thing is kept."""

import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from hushtrail.errors import HushtrailError
from hushtrail.transport import link

_MAX_PATH_BYTES = 470  # SQLite opens no path over 512, and our longest name adds to this


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def default(cls) -> "Home":
        if named := os.environ.get("HUSHTRAIL_HOME"):
            return cls(Path(named).expanduser().absolute())
        import platformdirs

        return cls(platformdirs.user_state_path("hushtrail", appauthor=False))

    def create(self) -> None:
        """Make the home and its folders, closed to other users."""
        if len(os.fsencode(self.root)) > _MAX_PATH_BYTES:
            message = f"the home's path is too long: the limit is {_MAX_PATH_BYTES} bytes."
            raise HushtrailError(f"{message} Set HUSHTRAIL_HOME to a shorter one.", "bad_home")
        try:
            self._refuse_shared_folder()
            for folder in (self.root, self.run, self.keys, self.store.parent, self.policies):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if folder.stat().st_mode & 0o077:
                    folder.chmod(0o700)
        except OSError as error:
            raise HushtrailError(
                f"cannot use {self.root} as the Hushtrail home ({error.strerror}). "
                "Set HUSHTRAIL_HOME to a folder that you can write.",
                "bad_home",
            ) from None

    def _refuse_shared_folder(self) -> None:
        """Closing a folder such as /tmp would lock everyone else out of it."""
        if sys.platform != "win32" and self.root.is_dir():
            status = self.root.stat()
            is_others = status.st_mode & stat.S_ISVTX or status.st_uid != os.geteuid()
            if is_others and status.st_mode & 0o077:
                raise HushtrailError(
                    f"{self.root} is shared with other users, or belongs to one. Set "
                    "HUSHTRAIL_HOME to a folder of your own, such as a new one inside it.",
                    "bad_home",
                )

    def path(self, name: str) -> str:
        """A path from one of the home's files, which may be relative to the home."""
        return os.path.join(self.root, os.path.expanduser(name))

    @property
    def served_mark(self) -> Path:
        return self.root / "served"

    @property
    def config(self) -> Path:
        return self.root / "signer.yaml"

    @property
    def store(self) -> Path:
        return self.root / "store" / "ledger.db"

    @property
    def policies(self) -> Path:
        return self.root / "policies"

    @property
    def keys(self) -> Path:
        return self.root / "keys"

    @property
    def signing_key(self) -> Path:
        return self.keys / "signing.key"

    @property
    def public_keys(self) -> Path:
        return self.keys / "log.vkeys"

    @property
    def pinned_keys(self) -> Path:
        """Those of the signer that this machine has joined."""
        return self.keys / "remote.vkeys"

    @property
    def latest_head(self) -> Path:
        return self.keys / "log.head"

    @property
    def content_key(self) -> Path:
        return self.keys / "content.key"

    @property
    def keyring(self) -> Path:
        return self.keys / "keyring.db"

    @property
    def hook(self) -> Path:
        return self.root / "hook"

    @property
    def run(self) -> Path:
        return self.root / link.RUN_FOLDER
