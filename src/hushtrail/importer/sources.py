"""Find transcripts, and sort them into sessions."""

import errno
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path

from hushtrail.agents import databases, lines, modules_named
from hushtrail.agents.history import History, Source
from hushtrail.importer.forks import link_forks
from hushtrail.importer.outcome import Outcome

HISTORIES: dict[str, History] = {
    module.HISTORY.dialect.name: module.HISTORY for module in modules_named("history")
}
*_OTHERS, _LAST = (history.dialect.title for history in HISTORIES.values())
TITLES = f"{', '.join(_OTHERS)} or {_LAST}"

_HEAD_LINES = 200
_TRANSCRIPT_NAME = re.compile(
    "|".join([r".*\.jsonl(?:\.zst|\.gz)?", *(n for h in HISTORIES.values() for n in h.file_names)]),
    re.I | re.S,
)


class Finder:
    def __init__(self, agent: str | None) -> None:
        self.sources: list[Source] = []
        self.skipped: list[Outcome] = []
        self._agent = agent
        self._seen: set[str] = set()
        self._neighbours: dict[Path, Source | Outcome] = {}

    def usual_folders(self) -> list[Path]:
        chosen = (h for h in HISTORIES.values() if self._agent in (None, h.dialect.name))
        return [folder for history in chosen for folder in history.folders()]

    def add(self, path: Path) -> Iterator[None]:
        """Take a file or a folder, pausing after each file. Raises OSError if there is neither."""
        is_folder = stat.S_ISDIR(path.stat().st_mode)
        files = self._files_under(path) if is_folder else [path]
        for file in chain.from_iterable(map(self._transcripts_in, files)):
            found = _examine(file)
            self._keep(found)
            if isinstance(found, Source) and not is_folder:
                self._add_subagents(found)
            yield

    def _transcripts_in(self, file: Path) -> list[Path]:
        try:
            return databases.sessions_in(file) or [file]
        except OSError as error:
            self.skipped.append(
                Outcome(str(file.absolute()), skipped="unreadable", error=error.strerror)
            )
            return []

    def _files_under(self, folder: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.skipped.append(Outcome(error.filename, skipped="unreadable", error=error.strerror))

        walked: set[str] = set()  # links can lead in a circle
        for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
            if (real_path := os.path.realpath(parent)) in walked:
                folders.clear()
                continue
            walked.add(real_path)
            folders.sort()
            yield from (Path(parent, name) for name in sorted(names) if _is_tried(parent, name))

    def _add_subagents(self, parent: Source) -> None:
        session = parent.thread.session
        if parent.thread.agent_id or session is None:
            return
        for path in sorted(parent.history.beside(parent.path, session)):
            found = self._neighbours[path] = self._neighbours.get(path) or _examine(path)
            if isinstance(found, Source) and found.thread.session == session:
                self._keep(found)

    def _keep(self, found: Source | Outcome) -> None:
        real_path = os.path.realpath(found.path)
        if real_path in self._seen:
            return
        self._seen.add(real_path)
        if isinstance(found, Outcome):
            self.skipped.append(found)
        elif self._agent not in (None, found.agent):
            self._skip(found, "other_agent")
        elif found.thread.session is None:
            self._skip(found, "no_parent")
        else:
            self.sources.append(found)

    def _skip(self, source: Source, reason: str) -> None:
        self.skipped.append(Outcome(str(source.path), source.agent, skipped=reason))

    def sessions(self) -> list[Sequence[Source]]:
        """The files that go into one run together, the session that ended last coming last."""
        threads: defaultdict[object, list[Source]] = defaultdict(list)
        for source in sorted(self.sources, key=lambda s: (s.started, -s.ended, -s.size)):
            earlier = threads[source.agent, source.thread.session, source.thread.agent_id]
            if earlier and earlier[-1].started == source.started:
                self._skip(source, "copy")
            else:
                earlier.append(source)
        # A thread that went on in a second file is imported in a second run.
        runs: defaultdict[object, list[Source]] = defaultdict(list)
        for files in threads.values():
            for turn, source in enumerate(files):
                runs[source.agent, source.thread.session, turn].append(source)
        for run in runs.values():
            subagents = frozenset(filter(None, (source.thread.agent_id for source in run)))
            for source in run:
                source.thread.subagents = subagents
        link_forks([source for run in runs.values() for source in run])
        return sorted(map(_main_first, runs.values()), key=lambda run: max(s.ended for s in run))


def _main_first(sources: Iterable[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: source.thread.agent_id is not None)


def _is_tried(folder: str, name: str) -> bool:
    """By its name, or since it is a link that leads nowhere, perhaps to a folder that is gone."""
    path = os.path.join(folder, name)
    return _TRANSCRIPT_NAME.fullmatch(name) is not None or not os.path.exists(path)


def _examine(path: Path) -> Source | Outcome:
    path = path.absolute()
    try:
        return _recognise(path)
    except OSError as error:
        return Outcome(str(path), skipped="unreadable", error=error.strerror)


def _recognise(path: Path) -> Source | Outcome:
    status = (path.parent if databases.is_session(path) else path).stat()
    if not stat.S_ISREG(status.st_mode):  # a pipe could not be read twice, and may never end
        raise OSError(errno.EINVAL, "Not a regular file")
    size, last_time = lines.extent(path)
    with lines.opened(path) as file:
        pieces = (p for p in islice(lines.pieces(file, size), _HEAD_LINES) if p.is_whole)
        head = (line for piece in pieces for _, line in lines.objects_in(piece.raw) if line)
        for_times, *heads = tee(head, len(HISTORIES) + 1)
        for history, own_head in zip(HISTORIES.values(), heads, strict=True):
            if thread := history.recognise(path, own_head):
                started = next(filter(None, map(lines.time_of, for_times)), status.st_mtime)
                ended = lines.seconds(thread.ended) or last_time or status.st_mtime
                return Source(path, history, thread, size, started, ended)
    return Outcome(str(path), skipped="not_a_transcript" if size else "nothing_to_record")
