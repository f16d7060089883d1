"""Make entries into lines: the time, a bar for each level of subagent, a mark, then the words."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime

from rich.text import Span, Text

from hushtrail.reports.escaping import safe
from hushtrail.reports.terminal import IndentedText
from hushtrail.reports.timeline.entry import Entry, Styled
from hushtrail.reports.timeline.order import Placed
from hushtrail.reports.values import local_time, words

_NO_TIME = " " * len("00:00:00  ")
_DEEPEST_INDENT = 8
_WIDEST_LEAD = 20
_DIFF_STYLES = {"+": "green", "-": "red"}


class Layout:
    def __init__(self) -> None:
        self._day: date | None = None
        self._after_blank = True

    def heading(self, lines: Iterable[Text], time: datetime | None) -> Iterator[Text]:
        yield from lines
        yield Text()
        self._day = time.date() if time else None

    def lines(self, entry: Entry, place: Placed) -> Iterator[Text]:
        time = local_time(place.events[0].happened_at)
        if entry.spaced and not self._after_blank:
            yield Text()
        self._after_blank = False
        if time and time.date() != self._day:
            self._day = time.date()
            yield Text(f"{time:%a %Y-%m-%d}", "bold")

        bars = "│ " * min(place.depth, _DEEPEST_INDENT)
        margin = f"{_NO_TIME}{bars}  "
        clock = f"{time.time().isoformat('seconds')}  " if time else _NO_TIME
        start = [(clock + bars, "dim"), entry.mark, (" ", "")]
        headline = [(place.label and f"[{place.label}]", "cyan"), *entry.headline]
        said, style = entry.outcome
        end = [(said and f"→ {said}", style), (_numbers(place), "dim")]
        lead = sum(len(text) + 2 for text, _ in headline[:-1] if text)
        indent = margin + " " * min(lead, _WIDEST_LEAD)  # lines go on under the command
        if entry.continued:  # the outcome follows the whole command
            yield _line(indent, *start, *_spaced(headline))
            yield from (_line(indent, (indent, "dim"), (text, "")) for text in entry.continued)
            yield _line(margin, (margin, "dim"), *_spaced(end))
        else:
            yield _line(indent, *start, *_spaced(headline + end))

        for note in entry.notes:
            yield _line(margin + "  ", (margin, "dim"), note)
        quoted = margin + "┆ "
        for body in entry.bodies:
            if body.title:
                yield _line(margin, (f"{margin}{words(body.title)}:", "dim"))
            for text in body.text.split("\n"):
                style = _DIFF_STYLES.get(text[:1], "") if body.form == "diff" else ""
                yield _line(quoted, (quoted, "dim"), (safe(text.expandtabs(4)), style))


def _line(hang: str, *parts: Styled) -> Text:
    """Like `Text.assemble`, which is several times slower."""
    spans, at = [], 0
    for text, style in parts:
        if style:
            spans.append(Span(at, at + len(text), style))
        at += len(text)
    line = IndentedText("".join(text for text, _ in parts), spans=spans)
    line.hang = hang
    return line


def _spaced(parts: list[Styled]) -> list[Styled]:
    return [each for part in parts if part[0] for each in (("  ", ""), part)][1:]


def _numbers(place: Placed) -> str:
    """Give the entry's run_seq numbers, as in "#5-7" or "#5-6,12"."""
    ranges: list[list[int]] = []
    for seq in sorted(event.run_seq for event in place.events):
        if ranges and seq == ranges[-1][1] + 1:
            ranges[-1][1] = seq
        else:
            ranges.append([seq, seq])
    listed = ",".join(f"{first}-{last}" if last > first else str(first) for first, last in ranges)
    return listed and f"#{listed}"
