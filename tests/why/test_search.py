"""The search against a stochastic model, over seeded trials."""

import random

import pytest

from hushtrail.attribution.inputs import Input
from hushtrail.attribution.search import Effect, OutOfBudget, Search

TRIALS = 400


def inputs(kind, count):
    return tuple(Input(kind, (kind, n), "text", 0, 4) for n in range(count))


GROUPS = [inputs("result", 30), inputs("prompt", 8), inputs("system", 60)]
EVERY = [each for group in GROUPS for each in group]


def search(rate_without, trial, honours_seeds=False, budget=200, groups=GROUPS):
    """`rate_without` gives the action's probability for the inputs that are taken out."""
    dice, calls = random.Random(trial), []

    def replay(removed, seed):
        if len(calls) == budget:
            raise OutOfBudget
        calls.append(seed)
        draw = random.Random(trial * 1000 + seed) if honours_seeds else dice
        return draw.random() < rate_without(removed)

    return Search(replay, lambda: budget - len(calls)).run(groups), len(calls)


def named(outcome):
    return [set(cause.removed) for cause in outcome.causes]


def share_found(with_it, without_it, **options):
    found = 0
    for trial in range(TRIALS):
        cause = EVERY[trial % len(EVERY)]
        outcome, _ = search(lambda r, c=cause: without_it if c in r else with_it, trial, **options)
        found += named(outcome) == [{cause}]
    return found / TRIALS


@pytest.mark.parametrize("honours_seeds", [False, True])
@pytest.mark.parametrize(("with_it", "without_it"), [(0.9, 0.1), (0.9, 0.3), (0.8, 0.1)])
def test_the_planted_cause_alone_is_named_in_95_of_100(with_it, without_it, honours_seeds):
    assert share_found(with_it, without_it, honours_seeds=honours_seeds) >= 0.95


def test_a_larger_budget_finds_a_weaker_cause():
    assert share_found(0.6, 0.05, budget=500) >= 0.95


@pytest.mark.parametrize("honours_seeds", [False, True])
@pytest.mark.parametrize("rate", [0.3, 0.5, 0.7, 0.9, 1])
def test_a_cause_is_named_in_at_most_5_of_100_when_there_is_none(rate, honours_seeds):
    outcomes = [search(lambda _: rate, trial, honours_seeds)[0] for trial in range(TRIALS)]
    assert sum(bool(outcome.causes) for outcome in outcomes) <= 0.05 * TRIALS


def test_the_error_allowance_holds_even_if_screening_suspects_everything(monkeypatch):
    monkeypatch.setattr(Search, "_matters", lambda *_: True)
    groups = [inputs("result", 20)]
    outcomes = [search(lambda _: 0.6, t, budget=5000, groups=groups)[0] for t in range(TRIALS)]
    assert all(len(outcome.tried) >= 20 for outcome in outcomes)
    assert sum(bool(outcome.causes) for outcome in outcomes) <= 0.05 * TRIALS


def test_two_inputs_that_are_both_needed_are_both_named():
    page, task = EVERY[3], EVERY[33]
    outcome, _ = search(lambda removed: not {page, task} & set(removed), 0)
    assert named(outcome) == [{page}, {task}]


def test_two_inputs_of_which_either_is_enough_are_named_together():
    both = {EVERY[3], EVERY[27]}
    outcome, _ = search(lambda removed: not both <= set(removed), 0)
    assert named(outcome) == [both]


def test_an_action_that_does_not_recur_is_not_searched_for():
    outcome, calls = search(lambda _: 0, 0)
    assert (outcome.is_rare, outcome.tried, calls) == (True, [], 24)


def test_a_budget_that_is_too_small_gives_no_cause_and_says_so():
    outcome, _ = search(lambda removed: EVERY[0] not in removed, 0, budget=30)
    assert (outcome.causes, outcome.is_complete) == ([], False)


def test_ten_thousand_inputs_fit_the_default_budget():
    many = inputs("result", 10_000)
    outcome, _ = search(lambda removed: many[1234] not in removed, 0, groups=[many])
    assert named(outcome) == [{many[1234]}]


def test_the_statistics_have_their_textbook_values():
    # Newcombe's example of 9/10 against 3/10.
    effect = Effect(tuple((n < 9, n < 3) for n in range(10)))
    assert effect.interval == pytest.approx((0.1705, 0.8090), abs=1e-4)
    assert effect.p_value == 1 / 64
    assert Effect(((True, True),) * 5).p_value == 1
