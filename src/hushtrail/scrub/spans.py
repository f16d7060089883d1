"""What rules find, and how it is merged and replaced."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

MARKER = rb"\[REDACTED:[a-z0-9_]{1,32}\]"
_MARKER = re.compile(MARKER)

# Trust: how much a rule's finding says, before certainty.py looks at the value itself.
NEVER = 0
DOUBTFUL = 1  # primary_key=...
POSSIBLE = 2  # TOKEN_URL=..., or any line of a .env file
LIKELY = 3  # api_key=...
PASSWORD = 4  # likely too, and a person may have chosen it
CERTAIN = 5  # a vendor's shape
DECLARED = 6  # a user's own pattern

# Where spans overlap, the most telling kind names the marker. Shapes and users' kinds rank 0.
_RANKS = {
    kind: rank
    for rank, kind in enumerate(
        (
            *("connection_string", "bearer", "cookie", "dotenv", "assignment", "learned"),
            *("trace_bridge", "environment", "email", "account", "host"),
        ),
        start=1,
    )
}


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    trust: int = NEVER


class Scan:
    """One reading of one text, as UTF-8. Rules look at `data` and call `take`."""

    __slots__ = (
        "data",
        "learned",
        "ledger",
        "names",
        "pads",
        "read_to",
        "settings",
        "settled",
        "spans",
        "taken_to",
    )

    def __init__(self, data: bytes, ledger: bool) -> None:
        self.data = data
        self.ledger = ledger
        self.spans: list[Span] = []
        self.names: dict[int, tuple[int, bytes]] = {}  # a value's start -> its name's start, text
        self.settings: dict[int, bytes] = {}  # a value's start -> its name, in a .env file
        self.learned: dict[tuple[int, int], bytes] = {}  # a span -> the secret that it is a form of
        self.pads: list[int] = []  # where text in UTF-16 seems to begin
        self.taken_to = 0
        self.read_to: dict[str, int] = {}  # how far a rule has looked, so that it never looks twice
        self.settled = 0  # spans whose removal cannot change how the text around them reads

    def take(self, start: int, end: int, kind: str, trust: int = NEVER) -> None:
        if start < end:
            self.spans.append(Span(start, end, kind, trust))
            if end > self.taken_to:
                self.taken_to = end

    def is_taken(self, position: int) -> bool:
        """Whether this lies deep in a value that already goes. Near its end, another may begin."""
        return position < self.taken_to - 128


class Rule(NamedTuple):
    """`read(scan, start, end)` is called wherever `trigger` matches.

    A trigger is RE2 syntax and matches a bounded length (blanks aside): otherwise a search could
    run to the end of the text once for each candidate.
    """

    trigger: bytes
    read: Callable[[Scan, int, int], None]


def merge(data: bytes, spans: list[Span]) -> list[Span]:
    """Disjoint spans in order, that cut no character and no earlier scrub's marker."""
    if b"[REDACTED:" in data:
        spans = list(_around_markers(data, spans))
    if not data.isascii():
        spans = [_whole_characters(data, span) for span in spans]
    merged: list[Span] = []
    reach = 0
    for span in sorted(spans):
        if span.start >= reach:
            merged.append(span)
            reach = span.end
            continue
        last, reach = merged[-1], max(reach, span.end)
        better = rank(span.kind) < rank(last.kind)
        merged[-1] = Span(last.start, reach, span.kind if better else last.kind)
    return merged


def rank(kind: str) -> int:
    return _RANKS.get(kind, 0)


def covers(merged: list[Span], position: int) -> bool:
    index = bisect_right(merged, (position + 1,))
    return index > 0 and position < merged[index - 1].end


def replace(data: bytes, merged: list[Span], counts: dict[str, int]) -> bytes:
    pieces: list[bytes] = []
    position = 0
    for start, end, kind, _ in merged:
        pieces += (data[position:start], marker(kind).encode())
        counts[kind] = counts.get(kind, 0) + 1
        position = end
    pieces.append(data[position:])
    return b"".join(pieces)


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def _around_markers(data: bytes, spans: list[Span]) -> Iterable[Span]:
    markers = [Span(*found.span(), "") for found in _MARKER.finditer(data)]
    for span in spans:
        start, end = span.start, span.end
        if covers(markers, start):
            start = markers[bisect_right(markers, (start + 1,)) - 1].start
        if covers(markers, end - 1):
            end = markers[bisect_right(markers, (end,)) - 1].end
        if not _MARKER.fullmatch(data, start, end):
            yield span._replace(start=start, end=end)


def _whole_characters(data: bytes, span: Span) -> Span:
    start, end = span.start, span.end
    while 0x80 <= data[start] < 0xC0:
        start -= 1
    while end < len(data) and 0x80 <= data[end] < 0xC0:
        end += 1
    return Span(start, end, span.kind, span.trust)
