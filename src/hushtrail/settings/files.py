"""Read and replace an agent's settings file, and keep the receipt of what we created in it."""

import hashlib
import os
import stat
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.files import replacing, sync_folder, write_durably

MAX_BYTES = 2 * 2**20
_OUR_SHARE = 2**16  # 0.1.0 could take a file this far past the limit, and it must come out again


class Receipt(msgspec.Struct, omit_defaults=True):
    """What did not exist before we came. It has nothing of the user's: settings can hold keys."""

    folders: int = 0  # how many of the file's parents
    file: bool = False
    root: bool = False
    hooks: bool = False
    events: set[str] = set()
    required: dict[str, object] = {}  # top-level keys, with the values that we gave them


class SettingsFile:
    def __init__(self, path: Path, receipts: Path | None) -> None:
        self._path = path
        # Work on a link's target, so that the link stays a link, even one that dangles.
        self._target = Path(os.path.realpath(path))
        name = hashlib.sha256(os.fsencode(self._target)).hexdigest()[:32]
        self._receipt = receipts / f"{name}.json" if receipts else None

    def read(self) -> str | None:
        """Return the text with its BOM and line ends, or None if there is no such file."""
        try:
            with self._target.open("rb") as file:
                data = file.read(MAX_BYTES + _OUR_SHARE + 1)
        except FileNotFoundError:
            return None
        if len(data) > MAX_BYTES + _OUR_SHARE:
            raise self._too_large("is")
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise HushtrailError(
                f"{self._path}, line {line}: this is not UTF-8 text. The file was left alone."
                " Save it as UTF-8, then try again.",
                "bad_settings",
            ) from None

    def _too_large(self, verb: str) -> HushtrailError:
        return HushtrailError(
            f"{self._path} {verb} over the limit of {MAX_BYTES // 2**20} MiB, and was left alone."
            " Make it smaller, then try again.",
            "too_large",
        )

    def missing_folders(self) -> int:
        return len(list(takewhile(lambda folder: not folder.exists(), self._target.parents)))

    def write(self, text: str) -> None:
        """Replace the file atomically. It keeps its mode and owner; a new one is private."""
        old, data = self._target.stat() if self._target.exists() else None, text.encode()
        if len(data) > max(MAX_BYTES, old.st_size if old else 0):
            raise self._too_large("with the hooks would be")
        self._target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._target, stat.S_IMODE(old.st_mode) if old else 0o600) as file:
            file.write(data)
            if old and hasattr(os, "fchown"):
                with suppress(PermissionError):  # under sudo the file must stay the user's
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)

    def delete(self, folders: int) -> None:
        """Delete the file, and up to this many of its parents while they are empty."""
        self._target.unlink()
        sync_folder(self._target.parent)
        with suppress(OSError):
            for folder in self._target.parents[:folders]:
                folder.rmdir()

    def read_receipt(self) -> Receipt | None:
        if self._receipt:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                return msgspec.json.decode(self._receipt.read_bytes(), type=Receipt)
        return None

    def write_receipt(self, receipt: Receipt) -> None:
        if self._receipt:
            self._receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_durably(self._receipt, msgspec.json.encode(receipt, order="sorted"))

    def delete_receipt(self) -> None:
        if self._receipt:
            self._receipt.unlink(missing_ok=True)
