"""A run's records, with each call joined to its decision and its result."""

from collections.abc import Iterable
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import AnyEvent, Event, Wanted, holds
from hushtrail.reports.pages import ReadContent, VaultItem

_ITEMS_A_READ = 50  # each may be 1 MiB
_WHY_MISSING = {
    "not_retained": "the vault was off for this run, so there is no text to replay. "
    "Set `content: {retain: true}` in signer.yaml, and record the run again.",
    "erased": "this run's content has been erased, so there is no text to replay.",
    "too_large": "the request was too large for the vault. "
    "Raise content.max_record_bytes in signer.yaml, and record the run again.",
}


class History:
    def __init__(self, events: Iterable[AnyEvent], content: ReadContent) -> None:
        self.events = list(events)
        self._content = content
        join = CallJoin()
        # By the run_seq of any of the call's records.
        self.call_of: dict[int, JoinedCall] = {
            event.run_seq: call for event in self.events if (call := join.add(event))
        }

    def of(self, kind: type[Wanted]) -> list[Event[Wanted]]:
        return [event for event in self.events if holds(event, kind)]

    def verdict_on(self, event: AnyEvent) -> str:
        call = self.call_of.get(event.run_seq)
        return call.verdict if call else ""

    def result_of(self, event: AnyEvent) -> AnyEvent | None:
        call = self.call_of.get(event.run_seq)
        return call.result if call else None

    def items(self, events: Iterable[AnyEvent]) -> dict[int, VaultItem]:
        seqs, items = [event.run_seq for event in events], dict[int, VaultItem]()
        for start in range(0, len(seqs), _ITEMS_A_READ):
            items |= self._content(seqs[start : start + _ITEMS_A_READ])
        return items

    def content(self, event: AnyEvent) -> Any:
        item = self.items([event])[event.run_seq]
        if "content" not in item:
            raise missing(item["state"])
        return item["content"]


def missing(state: str) -> HushtrailError:
    return HushtrailError(_WHY_MISSING[state], state)
