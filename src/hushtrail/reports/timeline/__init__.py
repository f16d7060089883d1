"""The timeline of `hushtrail show`.

`order` nests records, `calls` and `events` word them as entries, `layout` makes an entry
into lines, and `summary` closes the run.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat

from rich.text import Text

from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    InputObserved,
    ModelMessage,
    PolicyDecision,
    RunStart,
    ToolResult,
    UserPrompt,
    holds,
)
from hushtrail.reports.pages import ReadContent, VaultItem
from hushtrail.reports.timeline.calls import call_entry
from hushtrail.reports.timeline.entry import Items
from hushtrail.reports.timeline.events import event_entry, header
from hushtrail.reports.timeline.layout import Layout
from hushtrail.reports.timeline.order import Placed, arrange
from hushtrail.reports.timeline.summary import Summary
from hushtrail.reports.values import local_time

__all__ = ["timeline"]

CONTENT_BATCH = 1000
_WITH_CONTENT = (UserPrompt, PolicyDecision, ToolResult, InputObserved, ModelMessage)


def timeline(events: Iterable[AnyEvent], content: ReadContent | None = None) -> Iterator[Text]:
    """Yield the lines of one run, given its events in order. Times are local.

    `content` looks up vault items by run_seq, at most 1000 at a time.
    """
    layout, summary = Layout(), Summary()
    first_hand = True
    placed = arrange(summary.watch(events), CallJoin(summary.count_call))
    for place, items in _with_content(placed, content) if content else ((p, {}) for p in placed):
        item = place.item
        if isinstance(item, JoinedCall):
            entry = call_entry(item, place.earlier, items, first_hand)
        elif holds(item, RunStart):
            first_hand = item.data.origin not in ("import", "router")
            yield from layout.heading(header(item), local_time(item.happened_at))
            continue
        elif shown := event_entry(item, items):
            entry = shown
        else:
            continue
        summary.count_scrubbed(place.events)
        yield from layout.lines(entry, place)
    yield from summary.lines()


def _with_content(placed: Iterable[Placed], content: ReadContent) -> Iterator[tuple[Placed, Items]]:
    """Pass entries on with their vault items. Each look-up adds to the ledger, so make few."""
    held: list[Placed] = []
    wanted: list[int] = []
    for place in placed:
        more = [event.run_seq for event in place.events if isinstance(event.data, _WITH_CONTENT)]
        if len(wanted) + len(more) > CONTENT_BATCH or len(held) == CONTENT_BATCH:
            yield from zip(held, repeat(_fetch(wanted, content)))
            held, wanted = [], []
        held.append(place)
        wanted += more
    yield from zip(held, repeat(_fetch(wanted, content)))


def _fetch(wanted: list[int], content: ReadContent) -> Items:
    seqs, items = sorted(wanted), dict[int, VaultItem]()
    for start in range(0, len(seqs), CONTENT_BATCH):
        items |= content(seqs[start : start + CONTENT_BATCH])
    return items
