"""Keyed fingerprints of the lines that an edit added, and finding them again in a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import accumulate, compress

from msgspec import Struct

from hushtrail.changes.diff import Gap, differences, hunks

_SIZE = 6
_COMMON = 6  # a line that a file has more often says little about where it belongs
_TELLING = 10  # characters, without blanks; fewer could be anyone's
_MAX_REPEATS = 200
_WINDOW = 40  # how far from its neighbours a line that says little is looked for


class Hunk(Struct, array_like=True):
    """Neighbouring lines as an edit left them."""

    prints: bytes
    added: bytes  # for each line, 1 if the edit added it, and 0 if it is context

    def lines(self) -> list[bytes]:
        return [self.prints[at : at + _SIZE] for at in range(0, len(self.prints), _SIZE)]


def bare(line: str) -> str:
    """Without what formatters and editors change: blanks, line ends and a byte order mark."""
    return "".join(line.split()).lstrip("\ufeff")


def prints_of(lines: Iterable[str], key: bytes) -> list[bytes]:
    keyed, prints = blake2b(key=key, digest_size=_SIZE), []
    for line in lines:
        (state := keyed.copy()).update(bare(line).encode())
        prints.append(state.digest())
    return prints


def hunks_of(new: list[str], gaps: list[Gap], old_length: int, key: bytes) -> Iterator[Hunk]:
    for (_, _, start, end), group in hunks(gaps, old_length):
        added = bytearray(end - start)
        for _, _, c, d in group:
            added[c - start : d - start] = b"\1" * (d - c)
        if any(added):
            yield Hunk(b"".join(prints_of(new[start:end], key)), bytes(added))


def added_lines(old: str, new: str, key: bytes) -> Iterator[Hunk]:
    """For texts that a tool gave, which may have lost their carriage returns or last line end."""
    before, after = (
        text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
        for text in (old, new)
    )
    return hunks_of(after, differences(before, after), len(before), key)


class FileLines:
    """A file in which to look for hunks."""

    def __init__(self, lines: list[str], key: bytes) -> None:
        self._prints = prints_of(lines, key)
        self._weights = [0, *accumulate(len(bare(line)) for line in lines)]
        self._places: defaultdict[bytes, list[int]] = defaultdict(list)
        for place, each in enumerate(self._prints):
            self._places[each].append(place)

    def find(self, hunk: Hunk) -> dict[int, int]:
        """The places of the lines that it added, each with the characters that bear it out.

        A line is found at one place at most, so a person's copy of it is not the edit's too.
        """
        prints = hunk.lines()
        blocks = sorted(self._blocks(prints), reverse=True)
        is_mostly_there = 2 * sum(each in self._places for each in prints) > len(prints)
        places: dict[int, int] = {}
        weights: dict[int, int] = {}
        for weight, start, place, length in blocks:
            if weight >= _TELLING or (is_mostly_there and not places):
                for i, j in enumerate(range(place, place + length), start):
                    if i not in places and j not in weights:
                        places[i], weights[j] = j, weight
        self._fill_in(prints, places, weights)
        return {j: weights[j] for i, j in places.items() if hunk.added[i]}

    def repeats(self, hunk: Hunk) -> Iterator[int]:
        """Every place that has one of the lines that it added."""
        for each in set(compress(hunk.lines(), hunk.added)) & self._places.keys():
            first = self._places[each][0]
            if self._weights[first + 1] - self._weights[first] >= _TELLING:
                yield from self._places[each][:_MAX_REPEATS]

    def _blocks(self, prints: list[bytes]) -> Iterator[tuple[int, int, int, int]]:
        """Each stretch that both have: its weight, its start in each, and its length."""
        ours, reached = self._prints, dict[int, int]()
        known = [(i, self._places[each]) for i, each in enumerate(prints) if each in self._places]
        rare = [(i, places) for i, places in known if len(places) <= _COMMON]
        for i, places in rare or sorted(known, key=lambda pair: len(pair[1]))[:1]:
            for shift in (j - i for j in places[:_WINDOW] if reached.get(j - i, 0) <= i):
                start, end, stop = i, i + 1, min(len(prints), len(ours) - shift)
                while start > max(0, -shift) and prints[start - 1] == ours[start - 1 + shift]:
                    start -= 1
                while end < stop and prints[end] == ours[end + shift]:
                    end += 1
                reached[shift] = end
                weight = self._weights[end + shift] - self._weights[start + shift]
                yield weight, start, start + shift, end - start

    def _fill_in(
        self, prints: list[bytes], places: dict[int, int], weights: dict[int, int]
    ) -> None:
        """Take the other lines where they follow or precede a found one, in their order."""
        for step, order in ((1, range(len(prints))), (-1, range(len(prints) - 1, -1, -1))):
            last = None
            for i in order:
                if i not in places and last is not None and prints[i] in self._places:
                    for j in range(last + step, last + step * _WINDOW, step):
                        if j in weights or not 0 <= j < len(self._prints):
                            break
                        weight = self._weights[j + 1] - self._weights[j]
                        if self._prints[j] == prints[i] and (weight > 2 or abs(j - last) <= 2):
                            places[i], weights[j] = j, weight
                            break
                last = places.get(i, last)
