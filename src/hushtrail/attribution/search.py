"""Narrow inputs down by halving, and confirm each suspect on trials of its own.

Halving only chooses suspects, so however many inputs it screens, it adds no false cause. The
confirmations share one allowance for error.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hushtrail.attribution.inputs import Input, sentences_of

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


Group = tuple[Input, ...]
Replay = Callable[[Group, int], bool]  # whether the action comes without these, under this seed

FALSE_CAUSE_RATE = 0.05

_BASELINE_TRIALS = 12
_LEAST_RATE = 0.25  # a rarer action cannot be told from its absence
_MOST_SCREENING_TRIALS = 24
_SUSPECT, _CLEARED = 2.8, -5.4  # log odds; to lose the cause is worse than to follow a false lead
_LEAST_PAIRS, _USUAL_PAIRS, _MOST_PAIRS = 6, 16, 40
_NEAR_MISS = 0.2  # an unconfirmed effect of this size gets a second, longer trial


class OutOfBudget(Exception):
    """Raised by a replay that may make no more calls."""


class Tried(NamedTuple):
    removed: Group
    effect: Effect
    verdict: str  # cleared or suspect when screened; cause or unconfirmed on fresh trials


@dataclass
class Outcome:
    baseline: list[bool] = field(default_factory=list)  # by seed, with nothing taken out
    tried: list[Tried] = field(default_factory=list)
    causes: list[Tried] = field(default_factory=list)
    passages: dict[Group, Tried] = field(default_factory=dict)  # the part of a cause that matters
    is_rare: bool = False
    is_complete: bool = True


class Search:
    def __init__(self, replay: Replay, calls_left: Callable[[], int]) -> None:
        self._replay = replay
        self._calls_left = calls_left
        self._outcome = Outcome()
        self._confirmations = 0
        self._fresh_seed = _MOST_SCREENING_TRIALS

    def run(self, groups: Sequence[Group]) -> Outcome:
        """Search each group in turn, and then inside the causes that are long."""
        outcome = self._outcome
        try:
            outcome.is_rare = not self._recurs(_BASELINE_TRIALS) and not self._recurs(
                _MOST_SCREENING_TRIALS
            )
            if not outcome.is_rare:
                for group in groups:
                    if self._matters(group):
                        for cause in self._causes_in(group):
                            outcome.causes.append(cause)
                            self._look_inside(cause.removed)
        except OutOfBudget:
            outcome.is_complete = False
        return outcome

    def _recurs(self, trials: int) -> bool:
        return sum(map(self._baseline, range(trials))) > _LEAST_RATE * trials

    def _baseline(self, seed: int) -> bool:
        known = self._outcome.baseline
        while len(known) <= seed:
            known.append(self._replay((), len(known)))
        return known[seed]

    @property
    def _rate(self) -> float:
        """The action's rate with nothing taken out, kept away from 0 and 1."""
        known = self._outcome.baseline
        return (sum(known) + 1) / (len(known) + 2)

    def _causes_in(self, group: Group) -> Iterator[Tried]:
        for suspect in self._suspects(group, ()):
            tried = self._confirm(suspect, _USUAL_PAIRS)
            if tried.verdict != "cause" and tried.effect.size >= _NEAR_MISS:
                tried = self._confirm(suspect, 2 * _USUAL_PAIRS)
            if tried.verdict == "cause":
                yield tried

    def _look_inside(self, cause: Group) -> None:
        parts = sentences_of(cause[0]) if len(cause) == 1 else ()
        if len(parts) > 1 and (passage := next(self._causes_in(parts), None)):
            self._outcome.passages[cause] = passage

    def _suspects(self, group: Group, also: Group) -> Iterator[Group]:
        """The smallest parts of a group that seem to matter while `also` is taken out too."""
        if len(group) == 1:
            yield group
            return
        first, second = group[: len(group) // 2], group[len(group) // 2 :]
        for skip in (0, _BASELINE_TRIALS // 2):  # again on other seeds, if bad luck cleared both
            if skip and not self._matters(group + also, skip):
                return
            any_matters = False
            for half in (second, first):  # the latest input is the likeliest
                if self._matters(half + also, skip):
                    any_matters = True
                    yield from self._suspects(half, also)
            if any_matters:
                return
        # Either half is enough for the action, as when two pages give the same order.
        early = next(self._suspects(first, second + also), first)
        yield early + next(self._suspects(second, early + also), second)

    def _matters(self, removed: Group, skip: int = 0) -> bool:
        """Wald's sequential test, of the usual rate against a third of it."""
        rate, odds = self._rate, 0.0
        pairs: list[Pair] = []
        for seed in range(skip, _MOST_SCREENING_TRIALS):
            kept, without = self._baseline(seed), self._replay(removed, seed)
            pairs.append((kept, without))
            if kept:  # a seed that fails even with the input says nothing about the input
                odds += math.log(1 / 3 if without else (1 - rate / 3) / (1 - rate))
            if not _CLEARED < odds < _SUSPECT:
                break
        verdict = "suspect" if odds > 0 else "cleared"
        self._outcome.tried.append(Tried(removed, Effect(tuple(pairs)), verdict))
        return odds > 0

    def _confirm(self, removed: Group, pairs: int) -> Tried:
        """The number of pairs is fixed first. Giving up early can only lose a cause."""
        wanted = min(round(pairs / self._rate**2), _MOST_PAIRS)
        count = min(wanted, self._calls_left() // 2)
        if count < _LEAST_PAIRS:
            raise OutOfBudget
        self._confirmations += 1
        # 1/2, 1/6, 1/12 and so on, which never add up to more than the whole.
        level = FALSE_CAUSE_RATE / (self._confirmations * (self._confirmations + 1))
        effect = Effect(())
        while len(effect.pairs) < count:
            effect = Effect((*effect.pairs, self._fresh_pair(removed)))
            if len(effect.pairs) >= count / 2 and effect.size <= 0:
                break
        tried = Tried(removed, effect, "cause" if effect.p_value <= level else "unconfirmed")
        self._outcome.tried.append(tried)
        if count < wanted and tried.verdict != "cause":
            raise OutOfBudget
        return tried

    def _fresh_pair(self, removed: Group) -> Pair:
        """The two take turns to go first, so that a provider's drift favours neither."""
        seed = self._fresh_seed = self._fresh_seed + 1
        order = ((), removed) if seed % 2 else (removed, ())
        came = {bool(group): self._replay(group, seed) for group in order}
        return came[False], came[True]
