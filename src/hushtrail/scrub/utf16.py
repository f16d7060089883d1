"""Text in UTF-16 that was read as UTF-8, so that a pad stands between its letters.

The pad is a NUL, a written \\u0000, or the blank that some agents put in a NUL's place.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator

from hushtrail.scrub.spans import Rule, Scan, Span

_BOM = rb"(?:\xef\xbf\xbd\xef\xbf\xbd|\xc3\xbf\xc3\xbe|\xc3\xbe\xc3\xbf)"  # as UTF-8 or as Latin-1
_LETTER = rb"""(?:\\{1,4}[rnt"\\]|[\t\n\r -~]|[\xc2-\xef][\x80-\xbf]{1,2})"""
_PADS = (rb"\x00", rb"\\{1,4}u0000", rb" ")
_PAIRS = [re.compile(rb"%b(%b)" % (_LETTER, pad)) for pad in _PADS]
_RUN = re.compile(
    b"|".join(
        rb"(?:%b(?:%b)?|\x00)?(?=[!-~\t\n\r](?! {5}))((?:%b%b){5,}+)" % (_BOM, pad, _LETTER, pad)
        for pad in _PADS
    )
    + rb"|%b()(?=[!-~])" % _BOM  # an agent that drops NULs leaves only this
)
_NEAR = 64


def _runs(scan: Scan) -> Iterator[re.Match[bytes]]:
    """Only near the triggers: this search is far too slow for a whole text."""
    end = 0
    for at in scan.pads:
        while at + _NEAR > end and (
            near := _RUN.search(scan.data, max(end, at - _NEAR), at + _NEAR)
        ):
            run = _RUN.match(scan.data, near.start()) or near
            end = run.end()
            yield run


class Narrowed:
    """A text without its pads, and the way back to places in the original."""

    def __init__(self, scan: Scan) -> None:
        data, kept = scan.data, bytearray()
        self._cuts, self._resumes = array("q", [0]), array("q", [0])
        places = []
        for run in _runs(scan):
            start = len(kept) + run.start() - self._resumes[-1]
            group = run.lastindex or 0
            pairs = (
                pair
                for p in _PAIRS[group - 1 : group]
                for pair in p.finditer(data, *run.span(group))
            )
            self._drop(data, kept, run.start(), run.start(group))
            for pair in pairs:
                self._drop(data, kept, *pair.span(1))
            places.append((max(0, start - _NEAR), len(kept) + 4 * _NEAR))
        self.data = bytes(kept) + data[self._resumes[-1] :]
        self.changed = b"\n".join(self.data[start:end] for start, end in places)  # with its context

    def _drop(self, data: bytes, kept: bytearray, start: int, end: int) -> None:
        kept += data[self._resumes[-1] : start]
        self._cuts.append(len(kept))
        self._resumes.append(end)

    def original(self, span: Span) -> Span:
        return span._replace(start=self._place(span.start), end=self._place(span.end))

    def _place(self, offset: int) -> int:
        cut = bisect_right(self._cuts, offset) - 1
        return self._resumes[cut] + offset - self._cuts[cut]


def _notice(scan: Scan, start: int, end: int) -> None:
    scan.pads.append(start)


# Each fires where a run begins, and not at each of its letters.
RULES = (
    Rule(rb"(?:\A\x00?|[^\x00]|\x00\x00)(?:[^\x00]\x00){5}", _notice),
    Rule(rb"(?:\A|[^0])(?:[ -\xff]\\{1,4}u0000){3}", _notice),
    Rule(rb"(?:\A ?|[^ ]|[ \n\x80-\xff] )(?:[!-~] ){6}", _notice),
    Rule(_BOM + rb"[A-Za-z]", _notice),
)
