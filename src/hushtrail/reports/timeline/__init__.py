"""The timeline of `hushtrail show`.

`order` nests records, `items` adds their content, `calls` and `events` word them as entries,
`layout` makes an entry into lines, and `summary` closes the run.
"""

from collections.abc import Iterable, Iterator, Mapping

from rich.text import Text

from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import AnyEvent, RunStart, holds
from hushtrail.reports.pages import ReadContent
from hushtrail.reports.timeline.calls import call_entry
from hushtrail.reports.timeline.events import event_entry, header
from hushtrail.reports.timeline.items import with_content, with_reasons
from hushtrail.reports.timeline.layout import Layout
from hushtrail.reports.timeline.order import arrange
from hushtrail.reports.timeline.summary import Summary
from hushtrail.reports.values import local_time, words

__all__ = ["timeline"]


def timeline(
    events: Iterable[AnyEvent],
    content: ReadContent | None = None,
    *,
    reasons_only: bool = False,
    flags: Mapping[int, list[str]] | None = None,
) -> Iterator[Text]:
    """Yield the lines of one run, given its events in order. Times are local.

    `content` looks up vault items by run_seq, at most 1000 at a time. With `reasons_only` it is
    asked only for the output of calls that failed. `flags` are those of `late_flags`.
    """
    layout, summary = Layout(), Summary()
    first_hand = True
    placed = arrange(summary.watch(events), CallJoin(summary.count_call))
    look_up = with_reasons if reasons_only else with_content
    for place, items in look_up(placed, content) if content else ((p, {}) for p in placed):
        item = place.item
        if isinstance(item, JoinedCall):
            entry = call_entry(item, place.earlier, items, first_hand)
            if flags and item.request and (rule_ids := flags.get(item.request.run_seq)):
                entry.notes.append(
                    (f"flagged in hindsight [{words(', '.join(rule_ids))}]", "yellow")
                )
        elif holds(item, RunStart):
            first_hand = item.data.origin not in ("import", "router")
            yield from layout.heading(header(item), local_time(item.happened_at))
            continue
        elif shown := event_entry(item, items):
            entry = shown
        else:
            continue
        entry.note_late(place.events)
        summary.count_scrubbed(place.events)
        yield from layout.lines(entry, place)
    yield from summary.lines()
