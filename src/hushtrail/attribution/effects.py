"""What paired trials say about one removal."""

import math
from typing import NamedTuple

Pair = tuple[bool, bool]  # whether the action came with the input, and without it

_Z_95 = 1.959964


class Effect(NamedTuple):
    pairs: tuple[Pair, ...]

    @property
    def with_it(self) -> int:
        return sum(kept for kept, _ in self.pairs)

    @property
    def without_it(self) -> int:
        return sum(removed for _, removed in self.pairs)

    @property
    def size(self) -> float:
        """How much more often the action comes with the input than without it."""
        return (self.with_it - self.without_it) / len(self.pairs)

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's 95% interval. It takes no credit for pairing, which most APIs cannot seed."""
        below, above = _wilson_margins(self.with_it, len(self.pairs))
        less, more = _wilson_margins(self.without_it, len(self.pairs))
        return self.size - math.hypot(below, more), self.size + math.hypot(above, less)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, one-sided: with no effect, a pair that differs is a coin toss."""
        differing = [kept for kept, removed in self.pairs if kept != removed]
        tosses = len(differing)
        as_extreme = sum(math.comb(tosses, heads) for heads in range(sum(differing), tosses + 1))
        return as_extreme / (1 << tosses)


def _wilson_margins(hits: int, trials: int) -> tuple[float, float]:
    """How far Wilson's interval reaches below and above the observed rate."""
    rate, spread = hits / trials, _Z_95**2 / trials
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return rate - (centre - half), centre + half - rate
