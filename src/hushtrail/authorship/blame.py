"""Give each line of a file to the run that wrote it.

The signer finds the edits whose lines stand in the file. Git says what the file was called, and
by when each line must have been written.
"""

import functools
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct

from hushtrail.authorship.repository import Repository, place_of
from hushtrail.changes.diff import differences, lines_of
from hushtrail.changes.fingerprints import bare
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.hook.tree import MAX_FILE_BYTES, text_of
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import FoundEdit, Writer
from hushtrail.reports.pages import has_ledger

_FIRM = 60  # characters in a row; such a match is no coincidence
_SHORTLY = 86400  # seconds
_MIN_REPEATS = 3
_MAX_GONE = 50
_NO_TEXT = {"binary": "is binary", "too_large": f"is over {MAX_FILE_BYTES >> 20} MiB"}


class Line(Struct):
    """A person's line, or one that no recorded run wrote, has only its number and text."""

    line: int
    text: str  # scrubbed
    run_id: str | None = None
    agent: str | None = None
    model: str | None = None
    time: str | None = None
    run_seq: int | None = None
    prompt_seq: int | None = None
    inferred: bool = False  # the run wrote an equal line in this file, shortly before the commit


class _Commit(NamedTuple):
    """A line was written before its commit. An amend or a rebase keeps only the author's time."""

    authored: float = math.inf
    committed: float = math.inf
    respaced: float = math.inf  # its blanks alone have changed since then, and are not committed

    def admits(self, moment: float) -> bool:
        return moment < self.committed + 1 or moment >= self.respaced


class _History(NamedTuple):
    paths: list[str]
    commits: dict[int, _Commit]  # by line, from 0


class Blamer:
    def __init__(
        self,
        channel: Channel,
        repository: Repository,
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`progress` is told how many older runs are still to be fingerprinted."""
        self.damaged: dict[str, int] = {}  # by run, a record whose edit had to be passed over
        self._channel = channel
        self._repository = repository
        self._progress = progress
        self._is_this_project = functools.cache(self._is_this_project_at)
        self._has_commit = functools.cache(repository.commit)

    def file(self, file: Path) -> list[Line]:
        """As it stands in the working tree."""
        path = self._repository.path_of(file)
        if not file.is_file():
            raise HushtrailError(f"{path} is not a file. Name one that exists.", "not_found")
        with file.open("rb") as opened:
            return self._blame(path, opened.read(MAX_FILE_BYTES + 1), None)

    def committed(self, path: str, commit: str) -> list[Line]:
        return self._blame(
            path, self._repository.run("cat-file", "blob", f"{commit}:{path}"), commit
        )

    def _blame(self, path: str, data: bytes, commit: str | None) -> list[Line]:
        text, no_text = text_of(data)
        if no_text:
            problem = f"{path} {_NO_TEXT[no_text]}, so it has no lines to blame."
            raise HushtrailError(f"{problem} `hushtrail diff` says if a run changed it.", no_text)
        history = self._history(path, commit)
        if commit is None and _Commit() in history.commits.values():
            history.commits.update(self._respaced(path, text, history.commits))
        born = min((each.authored for each in history.commits.values()), default=math.inf)
        found = self._find([*map(plain_text, history.paths)], text, min(born + 1, time.time()))
        self.damaged |= found.damaged
        writers = {writer.run_id: writer for writer in found.writers}
        renamed = {
            each
            for each in found.earlier
            if not (os.path.exists(each) or self._has_file_like(each, "", commit))
        }
        edits = [
            edit
            for edit in found.edits
            if self._is_this_file(edit, writers[edit.run_id], history.paths, renamed, commit)
        ]
        lines = [
            Line(number + 1, found.scrubbed.get(number, own).rstrip("\r\n"))
            for number, own in enumerate(lines_of(text))
        ]
        written = _written(edits, history.commits)
        for number, edit in (_inferred(edits, history.commits, written, lines) | written).items():
            line, writing = lines[number], edit.writing
            line.run_id, line.agent = edit.run_id, writers[edit.run_id].agent
            line.model, line.time = writing.model, stamp(writing.at)
            line.run_seq, line.prompt_seq = writing.run_seq, writing.prompt_seq
            line.inferred = number not in written
        return lines

    def _find(self, paths: list[str], text: str, born: float) -> requests.FoundEdits:
        if not has_ledger(self._channel):
            message = "there are no runs yet. Run `hushtrail setup` or `hushtrail import`."
            raise HushtrailError(message, "not_found")
        while left := self._channel.call(requests.FingerprintOlderRuns()):
            self._progress(left)
        return self._channel.call(requests.FindEdits(paths, text, max(0, born)))

    def _history(self, path: str, commit: str | None) -> _History:
        options = "--incremental", "--no-textconv", "--no-ignore-revs-file", "--encoding=none"
        query = "-c", "core.quotePath=false", "blame", *options, *filter(None, [commit]), "--", path
        paths, commits = {path: None}, dict[int, _Commit]()
        times: dict[str, dict[str, float]] = {}
        header = None
        for line in "".join(self._repository.words(*query)).split("\n"):
            key, _, value = line.partition(" ")
            if header is None:
                header = line.split()
            elif key in ("author-time", "committer-time") and header[0].strip("0"):
                times.setdefault(header[0], {})[key] = float(value)
            elif key == "previous":
                paths[value.partition(" ")[2]] = None
            elif key == "filename":
                paths[value], start = None, int(header[2]) - 1
                when = _Commit(*times.get(header[0], {}).values())
                commits |= dict.fromkeys(range(start, start + int(header[3])), when)
                header = None
        if commit is None and all(each == _Commit() for each in commits.values()):
            gone = "diff-index", "-z", "--name-only", "--diff-filter=D", "HEAD", "--"
            paths |= dict.fromkeys(self._repository.words(*gone)[:_MAX_GONE])  # a rename, perhaps
        return _History(list(paths), commits)

    def _respaced(self, path: str, text: str, commits: dict[int, _Commit]) -> dict[int, _Commit]:
        """Saving a file with other line ends must not make its old lines pass for new."""
        committed = "".join(self._repository.words("cat-file", "blob", f"HEAD:{path}"))
        old, new = ([*map(bare, lines_of(each))] for each in (committed, text))
        pairs, i, j = dict[int, int](), 0, 0
        for a, b, _, d in [*differences(old, new), (len(old), 0, 0, 0)]:
            pairs |= {j + n: i + n for n in range(a - i) if commits.get(j + n) == _Commit()}
            i, j = b, d
        before = self._history(path, "HEAD").commits if pairs else {}
        last = max((each.committed for each in before.values()), default=0)
        return {j: before[i]._replace(respaced=last) for j, i in pairs.items() if i in before}

    def _is_this_file(
        self, edit: FoundEdit, writer: Writer, paths: list[str], renamed: set[str], at: str | None
    ) -> bool:
        """The checkout may have lain anywhere, so an edit's path need only end in the file's."""
        written, root = edit.writing.path, f"{self._repository.root}/"
        path = max((path for path in paths if written.endswith(f"/{path}")), key=len, default="")
        if not path and written not in renamed:
            return False
        if written == root + path or (not path and written.startswith(root)):
            return True
        if path and self._has_file_like(written, path, at):
            return False
        folder = written.removesuffix(path).rpartition("/")[0]
        return self._is_this_project(folder, writer.cwd, writer.repo, writer.commit)

    def _has_file_like(self, written: str, path: str, commit: str | None) -> bool:
        """Whether a longer ending of `written` than `path` is a file here."""
        parts = written.strip("/").split("/")
        endings = ["/".join(parts[n:]) for n in range(len(parts) - len(PurePosixPath(path).parts))]
        root = self._repository.root
        there = [each for each in endings if os.path.isfile(root / each)]
        # A linked worktree may lie within this one.
        there = [e for e in there if not (path and (root / e.removesuffix(path) / ".git").exists())]
        if there and commit:
            return bool(
                self._repository.words("ls-tree", "-z", "--name-only", commit, "--", *there)
            )
        return bool(there)

    def _is_this_project_at(
        self, folder: str, cwd: str | None, remote: str | None, commit: str | None
    ) -> bool:
        """Yes, unless the folder or the run's start shows another repository."""
        ours = self._repository
        if os.path.exists(f"{folder}/.git"):
            with suppress(HushtrailError):
                other = Repository(Path(folder))
                head, own_head = other.commit("HEAD"), ours.commit("HEAD")
                return bool(
                    ours.places & other.places
                    or (head and ours.commit(head))
                    or (own_head and other.commit(own_head))
                    or (commit and self._has_commit(commit))
                )
        if not (remote and commit and cwd and f"{cwd}/".startswith(f"{folder}/")):
            return True
        return place_of(remote) in ours.places or ours.is_shallow or bool(self._has_commit(commit))


def _written(edits: list[FoundEdit], commits: dict[int, _Commit]) -> dict[int, FoundEdit]:
    """For each line, the last firm claim from before its commit.

    A tree's edit dates from its turn's start, so any call in that time that wrote the line wins.
    """
    seen: defaultdict[tuple[str, int | None], list[FoundEdit]] = defaultdict(list)
    for edit in edits:
        if edit.writing.how == "tree":
            seen[edit.run_id, edit.writing.prompt_seq].append(edit)
    ranks: dict[int, tuple[float, ...]] = {}
    best = {}
    for edit in edits:
        writing = edit.writing
        # A call that writes a whole file may repeat lines. The tree, if it was seen, says which.
        trees = seen[edit.run_id, writing.prompt_seq] if writing.how == "write" else []
        trees = [each for each in trees if each.writing.run_seq > writing.run_seq]
        for line, weight in edit.lines.items():
            commit = commits.get(line, _Commit())
            if commit.admits(writing.since) and (not trees or line in trees[0].lines):
                is_early = not commit.authored + 1 <= writing.since < commit.respaced
                rank = weight >= _FIRM, is_early, min(weight, _FIRM), writing.since, writing.run_seq
                if rank > ranks.get(line, ()):
                    ranks[line], best[line] = rank, edit
    return best


def _inferred(
    edits: list[FoundEdit],
    commits: dict[int, _Commit],
    written: dict[int, FoundEdit],
    lines: list[Line],
) -> dict[int, FoundEdit]:
    """A transcript does not show what scripts and copies wrote, and may lack whole stretches.

    So where a commit repeats several lines that an imported run had just written in the same file,
    they are taken for that run's too.
    """
    by_commit: defaultdict[_Commit, dict[int, FoundEdit]] = defaultdict(dict)
    for edit in sorted(edits, key=lambda edit: edit.writing.since):
        for line in edit.repeats - written.keys():
            commit = commits.get(line, _Commit())
            if -1 < commit.authored - edit.writing.since < _SHORTLY:
                by_commit[commit][line] = edit
    return {
        line: edit
        for repeats in by_commit.values()
        if len({lines[line].text.strip() for line in repeats}) >= _MIN_REPEATS
        for line, edit in repeats.items()
    }
