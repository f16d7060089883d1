"""A git repository as the commands see it, with errors that name their cause."""

import os
import posixpath
import re
import subprocess
import time
from functools import cached_property
from pathlib import Path

from hushtrail.errors import HushtrailError
from hushtrail.hook.git import Git

_SECONDS = 3600.0
_URL_PREFIX = re.compile(r"^(?:\w+://)?(?:[^/]*@)?")


class Repository:
    def __init__(self, folder: Path) -> None:
        try:
            self._git = Git(str(folder), time.monotonic() + _SECONDS)
        except FileNotFoundError:
            raise HushtrailError("git is not installed, or not on PATH. Install it.") from None
        try:
            top = self._git.ask("rev-parse", "--show-toplevel")[0].removesuffix("\n")
        except subprocess.CalledProcessError as error:
            problem = f"{folder} is in no git repository's working tree ({_said(error)})."
            raise HushtrailError(f"{problem} Run this in a checkout.", "no_repository") from None
        self.root = Path(top)
        self._git = self._git.in_folder(top)

    def run(self, *args: str, given: bytes = b"") -> bytes:
        try:
            return self._git.run("--literal-pathspecs", "--no-replace-objects", *args, given=given)
        except subprocess.CalledProcessError as error:
            raise HushtrailError(f"git failed: {_said(error)}. Check the repository.") from None

    def words(self, *args: str) -> list[str]:
        """What git prints, parted at NULs. Nothing if it fails."""
        words = self._git.ask("--literal-pathspecs", *args, may_fail=True)
        return [word.removesuffix("\n") for word in words if word]

    def commit(self, name: str) -> str | None:
        query = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        return None if "\0" in name else next(iter(self.words(*query)), None)

    @cached_property
    def is_shallow(self) -> bool:
        return self.words("rev-parse", "--is-shallow-repository") == ["true"]

    @cached_property
    def places(self) -> set[str]:
        """Its own folder, and those of its remotes, as `place_of` gives them."""
        urls = self.words("config", "-z", "--get-regexp", r"^remote\..*\.url$")
        return {place_of(str(self.root)), *(place_of(url.partition("\n")[2]) for url in urls)}

    def own_file(self, path: str) -> Path:
        """A file that git tracks or would track, reached through no link."""
        listing = "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"
        path = posixpath.normpath(path)
        is_listed = path.isprintable() and path in self.words(*listing, path)
        if not is_listed or (self.root / path).resolve() != self.root / path:
            problem = f"{self.root} has no such file of its own."
            raise HushtrailError(f"{problem} Give its path from that folder.", "not_found")
        return self.root / path

    def path_of(self, file: Path) -> str:
        return os.path.relpath(file, self.root).replace(os.sep, "/")


def place_of(url: str) -> str:
    """The same for a remote's SSH and HTTPS addresses."""
    bare = _URL_PREFIX.sub("", url).replace(":", "/")
    return bare.rstrip("/").removesuffix(".git").rstrip("/").lower()


def _said(error: subprocess.CalledProcessError) -> str:
    lines = error.stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    return str(lines[0].removeprefix("fatal: ").rstrip("."))
