"""Work out, from the ledger's marks, how much of a transcript has been imported."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hushtrail.agents.dialect import TranscriptFile, file_id
from hushtrail.agents.history import Source
from hushtrail.agents.lines import COMPRESSED, opened, seconds
from hushtrail.client.channel import Channel
from hushtrail.evidence.commitments import DIGEST_PREFIX
from hushtrail.evidence.decoder import decode_line
from hushtrail.evidence.events import EventData
from hushtrail.protocol.requests import ConfirmMark, MarkRef, ReadRun

_CHUNK = 1024 * 1024


@dataclass(frozen=True)
class Place:
    """Where in a transcript the new part begins."""

    file_id: str
    mark: MarkRef | None = None
    after: float | None = (
        None  # if the marked bytes cannot be confirmed: the time of the last record
    )
    has_changed: bool = False  # if not, but `after` is set, the mark's salt has been erased

    @property
    def offset(self) -> int:
        return self.mark.length if self.mark and self.after is None else 0


class Marks:
    """One session's marks."""

    def __init__(
        self,
        channel: Channel,
        session: str,
        sources: Sequence[Source],
        marks: Mapping[str, MarkRef],
    ) -> None:
        self._channel = channel
        self._session = session
        self._sources = sources
        self._marks = marks

    def place_in(self, source: Source) -> Place:
        key = self._id_of(source)
        if key not in self._marks:  # a copy goes on under the id of the file that came first
            key = self._unclaimed.get(source.thread.agent_id, key)
        mark = self._marks.get(key)
        if mark is None or (is_intact := self._is_intact(source, mark)):
            return Place(key, mark)
        after = seconds(self._record(mark).occurred_at) or source.ended
        return Place(key, mark, after, has_changed=is_intact is False)

    def _id_of(self, source: Source) -> str:
        return file_id(self._session, TranscriptFile(str(source.path).removesuffix(COMPRESSED)))

    @cached_property
    def _unclaimed(self) -> dict[str | None, str]:
        """The marks that are named after none of these files, by the subagent that they are of."""
        keys = self._marks.keys() - map(self._id_of, self._sources)
        return {self._record(self._marks[key]).agent_id: key for key in sorted(keys)}

    def _record(self, mark: MarkRef) -> EventData:
        line = self._channel.call(ReadRun(mark.run_id, mark.run_seq))[0]
        return decode_line(line.text).data

    def _is_intact(self, source: Source, mark: MarkRef) -> bool | None:
        if source.size < mark.length:
            return False
        digest = hashlib.sha256()
        for chunk in _chunks(source, mark.length):
            digest.update(chunk)
        question = ConfirmMark(mark.run_id, mark.run_seq, DIGEST_PREFIX + digest.hexdigest())
        return self._channel.call(question)


def _chunks(source: Source, length: int) -> Iterator[bytes]:
    with opened(source.path) as file:
        while chunk := file.read(min(_CHUNK, length)):
            length -= len(chunk)
            yield chunk
