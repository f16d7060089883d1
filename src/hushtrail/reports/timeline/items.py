"""Look up the content of a timeline's entries. Each look-up adds to the ledger, so make few."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.events import AnyEvent, EventData
from hushtrail.models.messages import arguments_in, speech
from hushtrail.protocol.requests import MAX_SEQS
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.reports.pages import ReadContent, VaultItem
from hushtrail.reports.readable import failure_reason
from hushtrail.reports.timeline.entry import Items
from hushtrail.reports.timeline.order import Placed

_WITH_CONTENT = (
    *(events.UserPrompt, events.PolicyDecision, events.ToolResult, events.InputObserved),
    *(events.ModelMessage, events.ModelExchange, events.StateWrite),
)


def with_content(placed: Iterable[Placed], read: ReadContent) -> Iterator[tuple[Placed, Items]]:
    prompts: set[int] = set()
    asked: dict[str, Any] = {}
    for place, found in _batched(placed, read, lambda data: isinstance(data, _WITH_CONTENT)):
        items = {}
        for event in place.events:
            data, item = event.data, found.get(event.run_seq, {})
            content = item.get("content")
            if isinstance(data, events.UserPrompt):
                prompts.add(hash(speech(content).strip()))
            elif isinstance(data, events.ModelMessage):
                asked |= arguments_in(content)
            elif isinstance(data, events.ToolCall):  # only the message has an imported call's
                item = {"content": asked.pop(data.call_id, None)}
            elif _is_from_transcript(event) and hash(speech(content).strip()) in prompts:
                continue
            items[event.run_seq] = item
        while len(asked) > MAX_SEQS:  # of calls that hooks had reported before
            del asked[next(iter(asked))]
        yield place, items


def with_reasons(placed: Iterable[Placed], read: ReadContent) -> Iterator[tuple[Placed, Items]]:
    """Nobody asked for content, so a vault that is closed to them is no error."""

    def reasons(seqs: Iterable[int]) -> Items:
        try:
            found = read(list(seqs)).items()
        except HushtrailError:
            return {}
        return {seq: {"reason": failure_reason(item.get("content", ""))} for seq, item in found}

    return _batched(placed, reasons, _has_failed)


def _is_from_transcript(event: AnyEvent) -> bool:
    return isinstance(event.data, events.InputObserved) and event.data.source == TRANSCRIPT_SOURCE


def _has_failed(data: EventData) -> bool:
    return isinstance(data, events.ToolResult) and data.outcome == "failed"


def _batched(
    placed: Iterable[Placed], read: ReadContent, is_wanted: Callable[[EventData], bool]
) -> Iterator[tuple[Placed, Items]]:
    held: list[Placed] = []
    wanted: list[int] = []
    for place in placed:
        more = [event.run_seq for event in place.events if is_wanted(event.data)]
        if len(wanted) + len(more) > MAX_SEQS or len(held) == MAX_SEQS:
            yield from zip(held, repeat(_fetch(wanted, read)))
            held, wanted = [], []
        held.append(place)
        wanted += more
    yield from zip(held, repeat(_fetch(wanted, read)))


def _fetch(wanted: list[int], read: ReadContent) -> Items:
    seqs, items = sorted(wanted), dict[int, VaultItem]()
    for start in range(0, len(seqs), MAX_SEQS):
        items |= read(seqs[start : start + MAX_SEQS])
    return items
