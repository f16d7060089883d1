"""A run's records, with each call joined to its decision and its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.models.api import Json

Content = Callable[[Sequence[int]], Mapping[int, Json]]

_ITEMS_A_READ = 50  # each may be 1 MiB
_WHY_MISSING = {
    "not_retained": "the vault was off for this run, so there is no text to replay. "
    "Set `content: {retain: true}` in signer.yaml, and record the run again.",
    "erased": "this run's content has been erased, so there is no text to replay.",
    "too_large": "the request was too large for the vault. "
    "Raise content.max_record_bytes in signer.yaml, and record the run again.",
}


@dataclass
class Event:
    seq: int
    type: str
    data: Json
    sequels: dict[str, "Event"] = field(default_factory=dict)  # a call's later records, by type

    @property
    def speaker(self) -> str | None:
        return self.data.get("agent_id")

    @property
    def decision(self) -> str:
        decided = self.sequels.get("policy.decision")
        return str(decided.data["decision"]) if decided else ""


class History:
    def __init__(self, records: Iterable[Json], content: Content) -> None:
        self.events: list[Event] = []
        self.call_of: dict[int, Event] = {}  # by the run_seq of any of the call's records
        self._content = content
        latest: dict[str, Event] = {}  # an id can be used again
        for record in records:
            event = Event(*(record["event"][key] for key in ("run_seq", "type", "data")))
            self.events.append(event)
            if event.type == "tool.call":
                latest[event.data["call_id"]] = event
            if call := latest.get(event.data.get("call_id", "")):
                self.call_of[event.seq] = call
                if call is not event:
                    call.sequels.setdefault(event.type, event)

    def of(self, event_type: str) -> list[Event]:
        return [event for event in self.events if event.type == event_type]

    def items(self, events: Iterable[Event]) -> dict[int, Json]:
        seqs, items = [event.seq for event in events], dict[int, Json]()
        for start in range(0, len(seqs), _ITEMS_A_READ):
            items |= self._content(seqs[start : start + _ITEMS_A_READ])
        return items

    def content(self, event: Event) -> Any:
        item = self.items([event])[event.seq]
        if "content" not in item:
            raise missing(item["state"])
        return item["content"]


def missing(state: str) -> HushtrailError:
    return HushtrailError(_WHY_MISSING[state], state)
