"""Look at what a call is about to throw away or overwrite. It changes nothing."""

import itertools
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress

from .git import SECONDS, Git

_MAX_FILE = 1 << 20
_MAX_NEIGHBOURS = 200
_CACHE = re.compile(r"(?:^|/)(?:__pycache__|node_modules|\.\w+_cache|\.DS_Store)(?:/|$)|\.pyc$")


def look(questions: bytes) -> bytes:
    """Answer whether each discard loses work (null: no repository), and give the files' texts."""
    discards, files = json.loads(questions)
    deadline = time.monotonic() + SECONDS
    texts: dict[str, str | None] = {}
    for path in files:
        with suppress(OSError, ValueError):
            texts[path] = _text(path) if os.path.lexists(path) else None
    return json.dumps([[_is_lost(deadline, *each) for each in discards], texts]).encode()


def _text(path: str) -> str:
    """Of a folder, the names in it and the text of the settings among them."""
    if os.path.isdir(path):
        names = [entry.path for entry in itertools.islice(os.scandir(path), _MAX_NEIGHBOURS)]
        settings = [name for name in names if name.endswith(".json") and os.path.isfile(name)]
        below = [" ".join(os.listdir(name)) for name in names if os.path.isdir(name)]
        return "\n".join([*names, *below, *map(_text, settings)])
    if not os.path.isfile(path) or os.path.getsize(path) > _MAX_FILE:  # a pipe would block
        raise ValueError
    with open(path, encoding="utf-8-sig") as file:
        return file.read()


def _is_lost(
    deadline: float, folder: str, work: str, names: list[str], flags: list[str]
) -> bool | None:
    try:
        git = Git(folder, deadline)
        if work == "stash":
            return _stash_is_lost(git, names)
        if work == "untracked":
            return any(_cleaned(git, folder, names, flags))
        status = "status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=all"
        # A file that is only missing comes back, and nothing is lost by that.
        states = [line[:2] for line in git.ask(*status, "--", *names) if line]
        return any(state[work == "unstaged" :].strip(" D") for state in states)
    except subprocess.TimeoutExpired:  # there is a repository, and it may hold anything
        return True
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def _cleaned(git: Git, folder: str, names: list[str], flags: list[str]) -> Iterator[bool]:
    """For each thing that would go, whether it is more than a cache or an empty folder."""
    for line in git.ask("clean", "--dry-run", *flags, "--", *names)[0].splitlines():
        name = line.removeprefix("Would remove ")
        if name != line and not _CACHE.search(name):
            walk = os.walk(os.path.join(folder, name))
            yield not name.endswith("/") or any(files for _, _, files in walk)


def _stash_is_lost(git: Git, names: list[str]) -> bool:
    """An entry is no loss once each of its files stands in the working tree, as after `apply`."""
    root = git.ask("rev-parse", "--show-toplevel")[0].rstrip("\n")
    entries = [f"stash@{{{name}}}" if name.isdigit() else name for name in names]
    if not entries:
        count = git.ask("rev-list", "--walk-reflogs", "--count", "refs/stash", may_fail=True)[0]
        entries = [f"stash@{{{number}}}" for number in range(int(count or 0))]
    for entry in (each for each in entries if not each.startswith("-")):
        for commits in ((f"{entry}^1", entry), ("--root", f"{entry}^3")):  # ^3: untracked files
            words = git.ask(
                "diff-tree", "-r", "-z", "--no-commit-id", *commits, "--", may_fail=True
            )
            kept = {
                os.path.join(root, path): change.split()[3]
                for change, path in zip(words[::2], words[1::2], strict=False)
                if not change.endswith("D")
            }
            if not all(map(os.path.isfile, kept)):
                return True
            if kept and git.ask("hash-object", "--", *kept)[0].split() != list(kept.values()):
                return True
    return False
