"""What the live page may ask. Each question takes a JSON object and gives JSON."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.repository import Repository
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.decoder import decode_line
from hushtrail.evidence.events import EventData, ModelMessage, ToolCall
from hushtrail.models.messages import arguments_in
from hushtrail.protocol import requests
from hushtrail.reports import exposure
from hushtrail.reports.exposure.sightings import Place
from hushtrail.reports.history import filter_of, find_runs
from hushtrail.reports.pages import all_runs, find_run, has_ledger
from hushtrail.reports.readable import arguments, readable

PURPOSE = "viewer"

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class _Question(msgspec.Struct, tag_field="ask", tag=str.lower, forbid_unknown_fields=True):
    def answer(self, channel: Channel) -> object:
        raise NotImplementedError


class Runs(_Question):
    analyzes: str | None = None

    def answer(self, channel: Channel) -> object:
        return [run for run in all_runs(channel) if self.analyzes in (None, run.analyzes)]


class Find(_Question):
    """The ids of the runs that `hushtrail runs` would list with these options."""

    file: str | None = None
    command: str | None = None
    grep: str | None = None
    rule: str | None = None
    principal: str | None = None
    here: bool = False
    denied: bool = False
    flagged: bool = False

    def answer(self, channel: Channel) -> object:
        return [run.run_id for run in find_runs(channel, filter_of(msgspec.structs.asdict(self)))]


class Titles(_Question):
    runs: Annotated[list[str], msgspec.Meta(max_length=requests.MAX_RUNS)]

    def answer(self, channel: Channel) -> object:
        return channel.call(requests.Titles(self.runs))


class Run(_Question):
    run: str

    def answer(self, channel: Channel) -> object:
        return find_run(channel, self.run)


class Records(_Question):
    """One page. The lines are JSON already, and pass through unparsed."""

    run: str
    start: _Count

    def answer(self, channel: Channel) -> object:
        lines = channel.call(requests.ReadRun(self.run, self.start))
        return [msgspec.Raw(line.text) for line in lines]


class Content(_Question):
    """A record's content as `show --content` reads it. With `call`, that call's arguments in it."""

    run: str
    seq: _Count
    call: _Count | None = None

    def answer(self, channel: Channel) -> object:
        [item] = channel.call(requests.ContentGet(self.run, [self.seq], PURPOSE))
        if "content" not in item:
            return {"state": item["state"]}
        data, content = self._data_at(channel, self.seq), item["content"]
        call = None if self.call is None else self._data_at(channel, self.call)
        if not isinstance(call, ToolCall):
            return {"sections": readable(data, content)}
        if isinstance(data, ModelMessage):
            content = arguments_in(content).get(call.call_id)
        return {"sections": arguments(content, call)}

    def _data_at(self, channel: Channel, seq: int) -> EventData:
        if lines := channel.call(requests.ReadRun(self.run, seq)):
            return decode_line(lines[0].text).data
        raise HushtrailError("the run has no such record. Reload the page.", "not_found")


class Held(_Question):
    def answer(self, channel: Channel) -> object:
        return channel.call(requests.ListApprovals()) if has_ledger(channel) else []


class Answer(_Question):
    id: str
    approve: bool
    note: str = ""

    def answer(self, channel: Channel) -> object:
        note = self.note.strip() or None
        return channel.call(requests.AnswerApproval(self.id, self.approve, "viewer", note)).id


class Exposure(_Question):
    def answer(self, channel: Channel) -> object:
        runs = list(all_runs(channel))
        found = exposure.entries(channel, exposure.worth_reading(runs))
        due = [entry.as_json() | {"records": _records(entry)} for entry in found if entry.is_due]
        return {"runs": len(runs), "entries": due}


def _records(entry: exposure.Entry) -> list[list[dict[str, object]]]:
    """For each of its places, the latest record there of each run, the newest first."""
    latest: defaultdict[Place, dict[str, dict[str, object]]] = defaultdict(dict)
    for each in reversed(entry.sightings):
        if not each.is_echo:
            record = {"run_id": each.run_id, "run_seq": each.position[0], "time": each.time}
            latest[each.place].setdefault(each.run_id, record)
    return [list(latest[visits.place].values()) for visits in entry.places]


class Blame(_Question):
    """Only of the project's own files: the page is no way to read the rest of the disk."""

    path: str

    def answer(self, channel: Channel) -> object:
        repository = Repository(Path.cwd())
        return Blamer(channel, repository).file(repository.own_file(self.path))


_decode: Callable[[bytes], Any] = msgspec.json.Decoder(
    Runs | Find | Titles | Run | Records | Content | Held | Answer | Exposure | Blame
).decode


def answer(channel: Channel, body: bytes) -> bytes:
    try:
        question: _Question = _decode(body)
    except (ValueError, RecursionError):
        message = "the viewer does not understand that request. Reload the page."
        raise HushtrailError(message, "bad_request") from None
    return msgspec.json.encode(question.answer(channel))
