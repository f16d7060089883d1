"""Turn what is new in one transcript into steps."""

import codecs
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

import msgspec

from hushtrail.agents import lines
from hushtrail.agents.dialect import opaque
from hushtrail.agents.history import Source
from hushtrail.evidence.canonical import texts_if_plain
from hushtrail.evidence.commitments import DIGEST_PREFIX
from hushtrail.evidence.times import stamp
from hushtrail.importer.marks import Place
from hushtrail.importer.outcome import Outcome
from hushtrail.protocol.plain import MAX_DEPTH, plain, plain_text
from hushtrail.protocol.steps import AnyStep, Called, Mark, Note, NoteType, too_large
from hushtrail.transport.link import MAX_FRAME

MAX_REQUEST = MAX_FRAME - 1024 * 1024  # room for marks, and for the request around the steps

IsNew = Callable[[AnyStep, str, int], bool]  # given its file's id, and where its line ends

_encode = msgspec.msgpack.Encoder().encode


def pack(steps: list[AnyStep], *, may_be_deep: bool) -> int | None:
    """Return the steps' size in a request, or None if one of them can never be sent."""
    try:
        is_deep = may_be_deep and texts_if_plain(msgspec.to_builtins(steps), MAX_DEPTH) is None
        sizes = None if is_deep else _sizes(steps)
    except (UnicodeError, OverflowError, RecursionError):  # as for a lone surrogate, or 2**64
        sizes = None
    if sizes is None:
        for index, step in enumerate(steps):
            odd: set[str] = set()
            steps[index] = _make_plain(step, odd)
            steps[index].odd = tuple(odd)
        sizes = _sizes(steps)
    return sum(sizes) if max(sizes) <= MAX_REQUEST else None


def _sizes(steps: list[AnyStep]) -> list[int]:
    return [len(_encode(step)) for step in steps]


def _make_plain(value: Any, odd: set[str]) -> Any:
    """A copy, since steps share their calls, and each step must say what was odd in it."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        return type(value)(**{name: _make_plain(item, odd) for name, item in fields.items()})
    if isinstance(value, tuple):
        return tuple(_make_plain(item, odd) for item in value)
    return plain(value, odd)


_EVENT = "transcript_line"


@dataclass(slots=True)
class Entry:
    """Steps that are recorded together, and the mark that then holds."""

    time: float
    steps: list[AnyStep]
    size: int  # in a request
    mark: Mark


class Transcript:
    def __init__(self, source: Source, place: Place, outcome: Outcome, is_new: IsNew) -> None:
        self.length = 0  # of what has been read
        self._source = source
        self._place = place
        self._outcome = outcome
        self._is_new = is_new
        self._path = plain_text(str(source.path))
        self._reader = source.history.reader(source.path, source.thread)
        self._hash = hashlib.sha256()
        self._time = source.started
        self._after = place.after
        self._is_mid_line = False

    def entries(self) -> Iterator[Entry]:
        """In the file's order. Those without steps only say how far in time the reading is."""
        # The file stays closed until its turn comes: a session can have hundreds of subagents.
        yield self._entry([])
        last = None
        for entry in self._new_entries():
            if last:
                yield last
            else:
                entry.steps[:0] = self._opening(entry)
            last = entry
        if last:
            last.steps += self._subagent_note("subagent.stop", last.time)
            last.mark = self._mark()  # past the lines that follow, so they are not read again
            yield last

    def _opening(self, first: Entry) -> list[AnyStep]:
        mark, source = self._place.mark, self._source
        if mark is None:
            return self._subagent_note("subagent.start", first.time)
        if not self._place.has_changed:
            return []
        # This also makes the signer drop the old mark, which may be further on than the new ones.
        fields: dict[str, str | int | None] = {"file": self._place.file_id, "path": self._path}
        note = Note("transcript.rewritten", fields | {"length": mark.length, "size": source.size})
        note.agent_id, note.occurred_at = source.thread.agent_id, stamp(first.time)
        return [note]

    def _subagent_note(self, kind: NoteType, time: float) -> list[AnyStep]:
        thread = self._source.thread
        fields: dict[str, str | int | None] = {"agent_type": thread.agent_type}
        note = Note(kind, fields, agent_id=thread.agent_id, occurred_at=stamp(time))
        return self._new([note]) if thread.agent_id else []

    def _new_entries(self) -> Iterator[Entry]:
        number = 1
        try:
            with lines.opened(self._source.path) as file:
                for piece in lines.pieces(file, self._source.size):
                    yield from filter(None, self._take(piece, number))
                    number += piece.raw.endswith(b"\n")
        except OSError as error:  # what was read until then is still recorded
            self._outcome.error = error.strerror
        for step in self._new(self._later(self._reader.finish())):
            size = pack(steps := [step], may_be_deep=True)
            yield self._entry(steps, size) if size else self._too_large(number, 0)

    def _take(self, piece: lines.Piece, number: int) -> Iterator[Entry | None]:
        if not piece.is_whole:
            starts_line = not self._is_mid_line
            if self._pass(piece.raw) and starts_line and self._after is None:
                yield self._too_large(number, len(piece.raw))
            return
        for raw, line in lines.objects_in(piece.raw):
            if line is not None:
                is_new = self._pass(raw)
                self._time = lines.time_of(line) or self._time
                steps = self._later(self._reader.read(line))  # old lines, too, tell the reader
                if is_new and (steps or self._after is None):
                    yield self._recorded(steps, raw, number)
            elif not raw.removeprefix(codecs.BOM_UTF8).strip():
                self._pass(raw)
            elif not raw.endswith(b"\n"):
                self._outcome.cut_last_line = True  # left unmarked: the agent may yet finish it
            elif self._pass(raw) and self._after is None:
                yield self._broken(raw, number)

    def _pass(self, raw: bytes) -> bool:
        """Return whether these bytes lie past the mark."""
        is_new = self.length >= self._place.offset
        self._hash.update(raw)
        self.length += len(raw)
        self._is_mid_line = not raw.endswith(b"\n")
        return is_new

    def _date(self, steps: list[AnyStep]) -> None:
        for step in steps:
            step.agent_id = step.agent_id or self._source.thread.agent_id
            step.occurred_at = step.occurred_at or stamp(self._time)

    def _new(self, steps: list[AnyStep]) -> list[AnyStep]:
        self._date(steps)
        return [step for step in steps if self._is_new(step, self._place.file_id, self.length)]

    def _later(self, steps: list[AnyStep]) -> list[AnyStep]:
        if self._after is not None:
            steps = list(dropwhile(self._is_old, steps))
            self._after = None if steps else self._after
        return steps

    def _is_old(self, step: AnyStep) -> bool:
        # Records keep times to the millisecond.
        return stamp(lines.seconds(step.occurred_at) or self._time) <= stamp(self._after or 0)

    def _recorded(self, steps: list[AnyStep], raw: bytes, number: int) -> Entry | None:
        if not steps:
            self._outcome.other_lines += 1
            return None
        if not (steps := self._new(steps)):
            return None
        size = pack(steps, may_be_deep=raw.count(b"{") + raw.count(b"[") > MAX_DEPTH)
        if size is None:
            return self._too_large(number, len(raw))
        self._outcome.lines += 1
        self._outcome.calls += sum(isinstance(step, Called) for step in steps)
        return self._entry(steps, size)

    def _broken(self, raw: bytes, number: int) -> Entry | None:
        note = opaque(_EVENT, "unparsable", raw.decode("utf-8-sig", "replace").strip())
        steps: list[AnyStep] = [note, Note("capture.gap", {"reason": "broken_line", "missed": 1})]
        if not self._new(steps):
            return None
        size = pack(steps, may_be_deep=False)
        if size is None:
            return self._too_large(number, len(raw))
        self._outcome.broken_lines += 1
        self._outcome.point_at(number)
        return self._entry(steps, size)

    def _too_large(self, number: int, size: int) -> Entry:
        self._outcome.too_large_lines += 1
        self._outcome.point_at(number)
        return self._entry(too_large(_EVENT, size))

    def _entry(self, steps: list[AnyStep], size: int = 0) -> Entry:
        self._date(steps)
        time = lines.seconds(steps[-1].occurred_at) if steps else None
        return Entry(time or self._time, steps, size, self._mark())

    def _mark(self) -> Mark:
        digest = DIGEST_PREFIX + self._hash.hexdigest()
        return Mark(self._place.file_id, self._path, self.length, digest)
