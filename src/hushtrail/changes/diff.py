"""Compare two lists of lines in about linear time, and write the difference as a patch."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

CONTEXT = 3
_MAX_PAIRS = 10_000  # difflib is quadratic, so it gets only the small gaps
_MAX_DEPTH = 8

Lines = Sequence[Hashable]
Gap = tuple[int, int, int, int]  # old[a:b] became new[c:d]


def lines_of(text: str) -> list[str]:
    """With their ends. As for git, only a line feed ends a line."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + [rest] * bool(rest)


def differences(old: Lines, new: Lines) -> list[Gap]:
    return list(_within(old, new, (0, len(old), 0, len(new)), 0))


def _within(old: Lines, new: Lines, gap: Gap, depth: int) -> Iterator[Gap]:
    a, b, c, d = gap
    while a < b and c < d and old[a] == new[c]:
        a, c = a + 1, c + 1
    while a < b and c < d and old[b - 1] == new[d - 1]:
        b, d = b - 1, d - 1
    if a == b and c == d:
        return
    if a == b or c == d or set(old[a:b]).isdisjoint(new[c:d]):
        yield a, b, c, d
    elif depth < _MAX_DEPTH and (anchors := _anchors(old[a:b], new[c:d])):
        x, y = a, c
        for i, j in [*anchors, (b - a, d - c)]:
            if (x, y) != (a + i, c + j):
                yield from _within(old, new, (x, a + i, y, c + j), depth + 1)
            x, y = a + i + 1, c + j + 1
    elif (b - a) * (d - c) <= _MAX_PAIRS:
        steps = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False).get_opcodes()
        yield from ((a + i, a + j, c + k, c + m) for tag, i, j, k, m in steps if tag != "equal")
    else:
        yield a, b, c, d


def _anchors(old: Lines, new: Lines) -> list[tuple[int, int]]:
    """Patience diff: of the lines that each side has once, the most that keep their order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    tops: list[int] = []
    before: dict[int, tuple[int, int]] = {}  # by place in new: the place in old, and the one before
    for i, line in enumerate(old):
        if (j := places.get(line)) is not None:
            pile = bisect_left(tops, j)
            before[j] = i, tops[pile - 1] if pile else -1
            tops[pile : pile + 1] = [j]
    pairs, j = [], tops[-1] if tops else -1
    while j >= 0:
        pairs.append((before[j][0], j))
        j = before[j][1]
    return pairs[::-1]


def hunks(gaps: list[Gap], old_length: int) -> Iterator[tuple[Gap, list[Gap]]]:
    """Each hunk's extent with its context, and the gaps in it."""
    groups: list[list[Gap]] = []
    for gap in gaps:
        if groups and gap[0] - groups[-1][-1][1] <= 2 * CONTEXT:
            groups[-1].append(gap)
        else:
            groups.append([gap])
    for group in groups:
        (a, _, c, _), (_, b, _, d) = group[0], group[-1]
        above, below = min(CONTEXT, a), min(CONTEXT, old_length - b)
        yield (a - above, b + below, c - above, d + below), group


def patch_of(old: list[str], new: list[str], gaps: list[Gap]) -> str:
    """The hunks of a unified diff, without a file's header."""
    out: list[str] = []
    for (start, end, new_start, new_end), group in hunks(gaps, len(old)):
        out.append(f"@@ -{_span(start, end)} +{_span(new_start, new_end)} @@\n")
        for a, b, c, d in group:
            for sign, lines in ((" ", old[start:a]), ("-", old[a:b]), ("+", new[c:d])):
                out += (sign + line for line in lines)
            start = b
        out += (" " + line for line in old[start:end])
    return "".join(x if x[-1] == "\n" else x + "\n\\ No newline at end of file\n" for x in out)


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
