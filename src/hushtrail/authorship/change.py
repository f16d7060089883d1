"""The change that a range of commits makes, with a digest that a clean rebase leaves alone."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from hushtrail.authorship.repository import Repository
from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import DIGEST_PREFIX, digest_of

# A receipt that travels with its branch cannot be part of what it describes.
_RECEIPT = re.compile(r"\.hushtrail/[^/]+\.trail")
_RANGE = re.compile(r"(.*?)\.\.\.?(.*)")
_HUNK = re.compile(rb"@@ -\S+ \+(\d+)")
_NO_FILE, _PLAIN_FILE, _SUBMODULE = "000000", "100644", "160000"
# One line of context: git merges cleanly only where the neighbours of a change are untouched.
_DIFF = (
    *("-c", "diff.suppressBlankEmpty=false", "diff", "--unified=1", "--inter-hunk-context=0"),
    *("--diff-algorithm=myers", "--no-indent-heuristic", "--text", "--no-color"),
    *("--no-ext-diff", "--no-textconv"),
)


class FileChange(NamedTuple):
    path: str
    digest: str
    added: list[int]  # the numbers of the lines that it adds


class Change(NamedTuple):
    base: str
    head: str
    files: list[FileChange]

    @property
    def digest(self) -> str:
        return _hex(canonical(sorted(each.digest for each in self.files)))


def change_of(repository: Repository, commits: str) -> Change:
    """From where the two sides of a range such as main..topic part, to its end."""
    sides = _RANGE.fullmatch(commits.strip())
    if sides is None:
        raise HushtrailError("name the commits as a range, such as main..topic.", "usage")
    deepen = " This clone is shallow: run `git fetch --unshallow`." * repository.is_shallow
    ends = []
    for name in (sides[1] or "HEAD", sides[2] or "HEAD"):
        if (commit := repository.commit(name)) is None:
            advice = deepen or " Check the name, or fetch it."
            raise HushtrailError(f"this repository has no commit {name}.{advice}", "not_found")
        ends.append(commit)
    base = next(iter(repository.words("merge-base", *ends)), None)
    if base is None:
        advice = deepen or " Name a branch and the one that it came from."
        raise HushtrailError(f"the two sides of {commits} share no commit.{advice}", "not_found")
    return Change(base, ends[1], list(_files(repository, base, ends[1])))


def _files(repository: Repository, base: str, head: str) -> Iterator[FileChange]:
    options = "-r", "-z", "--raw", "--no-abbrev", "-M50%", "-l1000", "--ignore-submodules=none"
    words = iter(repository.run("diff-tree", *options, base, head).split(b"\0")[:-1])
    for entry in words:
        old_mode, mode, old, new, status = entry[1:].decode().split()
        names = [next(words) for _ in range(2 if status[0] == "R" else 1)]
        paths = [*map(os.fsdecode, names)]
        if all(map(_RECEIPT.fullmatch, paths)) and {old_mode, mode} <= {_NO_FILE, _PLAIN_FILE}:
            continue
        if _SUBMODULE in (old_mode, mode):
            body, added = new.encode(), list[int]()
        else:
            body, added = _body(
                repository, *(blob if blob.strip("0") else "" for blob in (old, new))
            )
        modes = b"" if old_mode == mode else f"{old_mode} {mode}".encode()
        yield FileChange(paths[-1], _hex(b"\0".join([names[0], names[-1], modes, body])), added)


def _body(repository: Repository, old: str, new: str) -> tuple[bytes, list[int]]:
    """The changed lines and their neighbours, without line numbers."""
    if old == new or not new:
        return b"", []
    data = repository.run("cat-file", "blob", new)
    if b"\0" in data[:8000]:
        return b"=" + data, []
    if not old:
        count = data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
        return b"=" + data, list(range(1, count + 1))
    body, added, number = [], [], None
    for line in repository.run(*_DIFF, old, new).split(b"\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif number is not None and line:
            body.append(line)
            added += [number] * line.startswith(b"+")
            number += line.startswith((b"+", b" "))
    return b"\n".join(body), added


def _hex(data: bytes) -> str:
    return digest_of(data).removeprefix(DIGEST_PREFIX)
