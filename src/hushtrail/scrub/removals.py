"""What one reading of a text took out, value by value, for a run's manifests."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hushtrail.scrub.certainty import secret_in
from hushtrail.scrub.spans import Scan, Span, covers, rank


@dataclass(frozen=True, slots=True)
class Removal:
    kind: str
    name: str | None
    secret: bytes | None = field(repr=False)  # None for a doubtful removal


Found = tuple[str, bytes, bytes | None]  # a removal whose name has not been scrubbed yet


def removals_in(scan: Scan, merged: list[Span]) -> Iterator[Found]:
    """Several rules can take one value, and one marker can stand for several secrets."""
    spans, at = sorted(scan.spans), 0
    for whole in merged:
        first = at
        while at < len(spans) and spans[at].start < whole.end:
            at += 1
        if inside := [span for span in spans[first:at] if span.end > whole.start]:
            yield from _under_one_marker(scan, inside, whole, merged)


def _under_one_marker(
    scan: Scan, spans: list[Span], whole: Span, merged: list[Span]
) -> Iterator[Found]:
    name_at, name = scan.names.get(spans[0].start, (0, b""))
    if name and covers(merged, name_at + len(name) - 1):  # then it is a piece of another value
        name = b""
    sure: list[tuple[Span, bytes]] = []
    for span in spans:
        if secret := scan.learned.get(span[:2]) or secret_in(scan, span):
            if not sure or span.start >= sure[-1][0].end:
                sure.append((span, secret))
            elif _says_more(span, sure[-1][0]):
                sure[-1] = span, secret
    for span, secret in sure:
        yield span.kind, name or scan.settings.get(spans[0].start, b""), secret
    if not sure:
        yield whole.kind, name, None


def _says_more(span: Span, other: Span) -> bool:
    return (rank(span.kind), span.start - span.end) < (rank(other.kind), other.start - other.end)
