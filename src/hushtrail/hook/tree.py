"""Note the text of a working tree's changed files, and compare it with an earlier note.

The note stays with the relay between turns, in memory. Nothing is written to the repository.
"""

import json
import os
import stat
import subprocess
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .git import SECONDS, Git

MAX_PATHS = 5000
MISSING = 0  # the stamp of a path that does not exist
_UNSTAMPED = -1
MAX_FILE_BYTES = 1 << 20
_MAX_TEXT_BYTES = 16 << 20  # for one look
_MAX_MOVES = 200

_SAME_PATHS = ("-z", "--no-renames", "--ignore-submodules=all")


class Text(NamedTuple):
    text: str = ""
    no_text: str | None = None  # missing, binary, too_large or unreadable


_ABSENT = Text(no_text="missing")


def look(question: bytes) -> bytes:
    """Answer with each path's stamp and the changes, then a NUL and the note. Empty if git fails.

    The question is a work tree, whether to compare, and texts that were read already. A NUL and
    the earlier note follow it.
    """
    head, _, packed = question.partition(b"\0")
    root, compares, known = json.loads(head)
    earlier = json.loads(zlib.decompress(packed)) if packed else {}
    job = _Look(root, earlier, compares, known)
    try:
        job.take("")
    except (OSError, ValueError, subprocess.SubprocessError):
        return b""
    answer = json.dumps([job.dirty, job.stamps, job.changes]).encode()
    return answer + b"\0" + zlib.compress(json.dumps(job.note).encode(), 1)


def text_of(data: bytes) -> Text:
    if len(data) > MAX_FILE_BYTES:
        return Text(no_text="too_large")
    return Text(no_text="binary") if b"\0" in data[:8000] else Text(data.decode(errors="replace"))


class _Look:
    def __init__(
        self, root: str, earlier: dict[str, Any], compares: bool, known: dict[str, list[Any]]
    ) -> None:
        self.note: dict[str, Any] = {}  # by folder: HEAD, the time, and each dirty file
        self.dirty: list[str] = []
        self.stamps: dict[str, int] = {}
        self.changes: list[tuple[str, Text, Text]] = []
        self._root, self._earlier, self._compares, self._known = root, earlier, compares, known
        self._deadline = time.monotonic() + SECONDS
        self._room = _MAX_TEXT_BYTES

    def take(self, prefix: str) -> None:
        """Look at the work tree, or at the submodule in this folder of it."""
        now, folder = time.time(), os.path.join(self._root, prefix)
        git = Git(folder, self._deadline)
        status = git.ask(
            "status", "--porcelain=2", "--branch", "--no-ahead-behind", "-uall", *_SAME_PATHS
        )
        head = status[0].removeprefix("# branch.oid ").replace("(initial)", "")
        fields = {"1": 8, "u": 10, "?": 1}  # before the path
        dirty = [x.split(" ", fields[x[0]])[-1] for x in status if x[:1] in fields]
        old_head, since, before = self._earlier.get(prefix, ("", now, {}))
        moved = _between(git, old_head, head) if prefix in self._earlier else []
        files: dict[str, Any] = {}
        for path in dict.fromkeys([*before, *dirty[:MAX_PATHS], *moved[:MAX_PATHS]]):
            stamp = self.stamps[prefix + path] = _stamp(folder + path)
            if prefix + path in self._known:  # it may have changed since, so it is to be read again
                files[path] = _UNSTAMPED, *self._known[prefix + path]
            else:
                files[path] = stamp, *self._text(prefix + path, stamp, before.get(path))
        self.dirty += [prefix + path for path in dirty[:MAX_PATHS]]
        if len(dirty) <= MAX_PATHS:  # or else a file's earlier text could not be told
            self.note[prefix] = head, now, {path: files[path] for path in dirty}
        if self._compares and prefix in self._earlier:
            new = {p: Text(*file[1:]) for p, file in files.items() if list(file) != before.get(p)}
            old = self._blobs(git, [(old_head, path) for path in new if path not in before])
            old |= {path: Text(*file[1:]) for path, file in before.items()}
            brought = _brought(git, old_head, head, since) if moved else {}
            theirs = self._blobs(git, [(brought[path], path) for path in new if path in brought])
            for path, text in new.items():
                is_same = text == old[path] and text.no_text in (None, "missing")
                if not is_same and not (path in brought and (path in before or path not in dirty)):
                    base = _with_ends_of(text, theirs.get(path, old[path]), path not in before)
                    self.changes.append((prefix + path, base, text))
        for inner in _submodules(git, folder):
            self.take(f"{prefix}{inner}/")

    def _text(self, path: str, stamp: int, before: list[Any] | None) -> Text:
        if before and before[0] == stamp:
            text = Text(*before[1:])
        else:
            text = _read(os.path.join(self._root, path), min(self._room, MAX_FILE_BYTES))
        self._room -= len(text.text)
        return text

    def _blobs(self, git: Git, wanted: list[tuple[str, str]]) -> dict[str, Text]:
        """The text of each path in a commit."""
        texts = {path: _ABSENT for _, path in wanted}
        wanted = [(commit, path) for commit, path in wanted if commit and "\n" not in path]
        names = b"".join(os.fsencode(f"{commit}:{path}\n") for commit, path in wanted)
        listed = git.run("cat-file", "--batch-check", given=names).split(b"\n") if wanted else []
        sizes, room = {}, _MAX_TEXT_BYTES
        for (_, path), line in zip(wanted, listed, strict=False):
            if not line.endswith(b" missing"):
                blob, kind, size = line.split()
                if kind == b"blob" and int(size) <= min(room, MAX_FILE_BYTES):
                    sizes[path], room = (blob, int(size)), room - int(size)
                elif kind == b"blob":
                    texts[path] = Text(no_text="too_large")
        names = b"".join(blob + b"\n" for blob, _ in sizes.values())
        data, at = git.run("cat-file", "--batch", given=names) if sizes else b"", 0
        for path, (_, length) in sizes.items():
            at = data.index(b"\n", at) + 1 + length + 1
            texts[path] = text_of(data[at - length - 1 : at - 1])
        return texts


def _between(git: Git, old: str, new: str) -> list[str]:
    """The paths in which two commits differ. An empty one is the state before the first."""
    if old == new or not new:
        return []
    if not old:
        return [path for path in git.ask("ls-tree", "-rz", "--name-only", new) if path]
    paths = git.ask("diff-tree", "-r", "--name-only", *_SAME_PATHS, old, new, may_fail=True)
    return [path for path in paths if path]


def _brought(git: Git, old: str, new: str, since: float) -> dict[str, str]:
    """The paths that a checkout, pull, merge or reset changed, each with the commit it went to."""
    brought: dict[str, str] = {}
    for source, target in _moves(git, old, new, since):
        brought = dict.fromkeys(_between(git, source, target), target) | brought
    return brought


def _moves(git: Git, old: str, new: str, since: float) -> Iterator[tuple[str, str]]:
    """The moves of HEAD that were no commits, newest first, by the reflog."""
    form = "--format=%H %gd %gs", "--date=unix", "--no-show-signature"
    log = git.ask("log", "-g", "-z", f"-{_MAX_MOVES}", *form, "HEAD", "--", may_fail=True)
    entries = [line.split(" ", 2) for line in log if line]
    target = None
    for commit, when, what in entries:
        is_start = commit == old and int(when[6:-1]) <= since
        is_commit = what.startswith("commit") and not what.startswith("commit (merge)")
        if target and (is_start or is_commit):
            yield commit, target
        if is_start:
            return
        target = None if is_commit else target or commit
    if old or target or not entries:  # the reflog does not reach that far
        yield old, new


def _with_ends_of(new: Text, old: Text, is_blob: bool) -> Text:
    """Git may keep with LF what it checks out with CRLF."""
    is_converted = is_blob and "\r\n" in new.text and "\r" not in old.text
    return old._replace(text=old.text.replace("\n", "\r\n")) if is_converted else old


def _submodules(git: Git, folder: str) -> Iterable[str]:
    if not os.path.isfile(folder + ".gitmodules"):
        return ()
    query = "-z", "--no-includes", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    paths = (line.partition("\n")[2] for line in git.ask("config", *query, may_fail=True))
    real = os.path.realpath(folder)
    return [
        path
        for path in paths
        if os.path.realpath(folder + path) == f"{real}/{path}"  # within it, and through no link
        and os.path.exists(f"{folder}{path}/.git")
    ]


def _stamp(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return MISSING


def _read(path: str, limit: int) -> Text:
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return Text(os.readlink(path))
        if not stat.S_ISREG(status.st_mode):
            return _ABSENT
        if status.st_size > limit:
            return Text(no_text="too_large")
        with open(path, "rb") as file:
            return text_of(file.read(MAX_FILE_BYTES + 1))
    except (FileNotFoundError, NotADirectoryError):
        return _ABSENT
    except OSError:
        return Text(no_text="unreadable")
