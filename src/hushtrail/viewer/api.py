"""What the live page may ask. Each question takes a JSON object and gives JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.repository import Repository
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.reports import exposure
from hushtrail.reports.pages import all_runs, find_run, has_ledger

PURPOSE = "viewer"

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class _Question(msgspec.Struct, tag_field="ask", tag=str.lower, forbid_unknown_fields=True):
    def answer(self, channel: Channel) -> object:
        raise NotImplementedError


class Runs(_Question):
    analyzes: str | None = None

    def answer(self, channel: Channel) -> object:
        return [run for run in all_runs(channel) if self.analyzes in (None, run.analyzes)]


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
    run: str
    seq: _Count

    def answer(self, channel: Channel) -> object:
        [item] = channel.call(requests.ContentGet(self.run, [self.seq], PURPOSE))
        item.pop("salt", None)  # the page has no use for it
        return item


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
        return {"runs": len(runs), "entries": [entry.as_json() for entry in found if entry.is_due]}


class Blame(_Question):
    """Only of the project's own files: the page is no way to read the rest of the disk."""

    path: str

    def answer(self, channel: Channel) -> object:
        repository = Repository(Path.cwd())
        return Blamer(channel, repository).file(repository.own_file(self.path))


_decode: Callable[[bytes], Any] = msgspec.json.Decoder(
    Runs | Run | Records | Content | Held | Answer | Exposure | Blame
).decode


def answer(channel: Channel, body: bytes) -> bytes:
    try:
        question: _Question = _decode(body)
    except (ValueError, RecursionError):
        message = "the viewer does not understand that request. Reload the page."
        raise HushtrailError(message, "bad_request") from None
    return msgspec.json.encode(question.answer(channel))
