"""Follow one transcript: hash what is new, hand over its lines, notice when old bytes change."""

import hashlib
import io
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from hushtrail.agents.dialect import Dialect, Follower, Json, TranscriptFile
from hushtrail.agents.lines import objects_in
from hushtrail.evidence.commitments import DIGEST_PREFIX
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import AnyStep, Complete, Mark, Note, NoteType
from hushtrail.relay.hook import Hook, HookGone, SignerCall
from hushtrail.transport.link import MAX_FRAME

_REHASH_CHUNK = 512 * 1024
_LARGEST_TEMPLATE = 256 * 1024


@dataclass
class Unreported:
    """What has been read and not yet reported."""

    steps: list[AnyStep] = field(default_factory=list)
    text: list[str] = field(default_factory=list)  # to learn secrets from


class Transcript:
    def __init__(
        self,
        dialect: Dialect,
        follower: Follower,
        file: TranscriptFile,
        file_id: str,
        marked: requests.MarkRef | None,
        resumed: bool,
    ) -> None:
        """`marked` is what the ledger last said of it, which the first reading will check."""
        self.file = file
        self.size = 0
        self.exists = False
        self.may_be_rewritten = False
        self._dialect = dialect
        self._follower = follower
        self._id = file_id
        self._start_over(max(marked.length, marked.history) if marked else 0)
        self._unchecked = marked if marked and marked.length else None
        self._all_is_history = resumed and marked is None

    def _start_over(self, history: int) -> None:
        self.length = 0
        self.compactions = 0
        self.history = history  # lines that end within these bytes are not to be reported
        self._hash = hashlib.sha256()
        self._unfinished_line = bytearray()  # read, but not hashed: the agent may yet drop it
        self._torn = 0  # the bytes of half a line at the file's end, to be read again
        self._unchecked = None

    @property
    def _read_to(self) -> int:
        return self.length + len(self._unfinished_line)

    @property
    def behind(self) -> int:
        return max(0, self.size - self._torn - self._read_to)

    @property
    def has_unreported_lines(self) -> bool:
        return self.size - self._torn > max(self.length, self.history)

    def mark(self) -> Mark:
        path = plain_text(self.file.path)
        return Mark(self._id, path, self.length, self._digest(), self.behind, self.history)

    def _digest(self) -> str:
        return DIGEST_PREFIX + self._hash.hexdigest()

    async def read(self, hook: Hook, call: SignerCall, limit: int, into: Unreported) -> None:
        """Read up to `limit` new bytes."""
        unchecked = self._unchecked
        marked = unchecked.length if unchecked else self.length
        if unchecked:
            limit = min(limit, marked - self._read_to)
        part = await hook.read(plain_text(self.file.path), self._read_to, limit)
        self.exists = part is not None
        if part is None and self.file.is_guess:
            return
        self.size, data = part or (0, b"")
        if self._all_is_history:
            self.history, self._all_is_history = self.size, False
        if self.size < marked:
            into.steps.append(self._changed(marked))
            return
        if limit:
            self._take(
                data, into, is_at_mark=bool(unchecked) and self._read_to + len(data) == marked
            )
            await self._follower.fill_in(into.steps, partial(_template, hook))
        if unchecked and self.length == marked:
            self._unchecked = None
            question = requests.ConfirmMark(unchecked.run_id, unchecked.run_seq, self._digest())
            if await call(question) is False:
                into.steps.append(self._changed(marked))

    def _take(self, data: bytes, into: Unreported, *, is_at_mark: bool) -> None:
        tail, self._torn = self._unfinished_line, 0
        whole, newline, rest = data.rpartition(b"\n")
        if newline:
            self._take_lines(bytes(tail) + whole + newline, into)
            tail.clear()
        tail += rest
        is_at_end = self._read_to >= self.size
        if len(tail) > MAX_FRAME:  # its end will not parse, and so is passed over
            self._hash.update(tail)
            self.length += len(tail)
            into.steps.append(Note("capture.gap", {"reason": "too_large", "missed": 1}))
        elif tail and (is_at_mark or (is_at_end and _is_json(tail))):
            self._take_lines(bytes(tail), into)
        elif is_at_end:
            self._torn = len(tail)
        else:
            return
        tail.clear()

    def _take_lines(self, lines: bytes, into: Unreported) -> None:
        self._hash.update(lines)
        start, self.length = self.length, self.length + len(lines)
        if self._dialect.compaction_line:
            self.compactions += len(self._dialect.compaction_line.findall(lines))
        into.text.append(lines.decode(errors="replace"))
        if self.length > self.history or self._follower.recalls:
            into.steps += self._steps_of(lines, start)

    def _steps_of(self, lines: bytes, end: int) -> list[AnyStep]:
        old: list[Json] = []
        new: list[Json] = []
        for whole in io.BytesIO(lines):
            if end + len(whole) <= self.history and not self._follower.recalls:
                end += len(whole)
                continue
            for raw, line in objects_in(whole):
                is_new = end + len(raw.rstrip()) > self.history
                end += len(raw)
                if line is not None:  # a broken line is still covered by the mark
                    (new if is_new else old).append(line)
        self._follower.recall(old, self.file)
        steps = self._follower.read(new, self.file)
        for step in steps:
            step.agent_id = step.agent_id or self.file.agent_id
        # With the last line goes the mark from which a restarted relay knows what was reported.
        for step in [step for step in steps if not isinstance(step, Complete)][-1:]:
            step.mark = self.mark()
        return steps

    async def rehash(self, hook: Hook, pause: Callable[[], Awaitable[None]]) -> Note | None:
        """Read again all that has been hashed. Return a note if any of it has changed."""
        running, length, expected = self._hash, self.length, self._hash.digest()
        again, offset = hashlib.sha256(), 0
        while offset < length:
            limit = min(_REHASH_CHUNK, length - offset)
            _, data = await hook.read(plain_text(self.file.path), offset, limit) or (0, b"")
            if not data:
                break
            again.update(data)
            offset += len(data)
            await pause()
        # If the hash is no longer the same object, the change has been noticed meanwhile.
        note = (
            self._changed(length) if again.digest() != expected and running is self._hash else None
        )
        self.may_be_rewritten = False
        return note

    def _changed(self, length: int) -> Note:
        is_normal = self._dialect.rewrites_transcript or self.may_be_rewritten
        kind: NoteType = "transcript.rewritten" if is_normal else "trace.tamper"
        # What lies past the marked bytes is new, unless the agent has written the whole file anew.
        self._start_over(self.size if is_normal else min(self.size, max(length, self.history)))
        path = plain_text(self.file.path)
        fields: dict[str, str | int | None] = {"file": self._id, "path": path, "length": length}
        return Note(kind, fields | {"size": self.size}, agent_id=self.file.agent_id)


async def _template(hook: Hook, path: str) -> str | None:
    with suppress(HookGone):
        part = await hook.read(plain_text(path), 0, _LARGEST_TEMPLATE)
        if part and part[0] <= _LARGEST_TEMPLATE:
            return part[1].decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return None


def _is_json(line: bytearray) -> bool:
    return all(found is not None for _, found in objects_in(bytes(line)))
