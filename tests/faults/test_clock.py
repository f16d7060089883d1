"""The wall clock jumps back a day, inside this process only."""

import time

import pytest

from hushtrail.evidence.times import stamp
from tests.support.local import types

DAY = 86400
HOLDING = """
approvals: {timeout_s: 1}
rules: [{id: held, decision: ask, tool: Deploy}]
"""


@pytest.fixture
def jump(monkeypatch):
    def move(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return move


def test_records_keep_their_order_and_verify(local, jump):
    with local.run() as run:
        run.decide("c1", "Bash", {"command": "ls"})
        jump(-DAY)
        local.restart()
        local.do(lambda dispatcher: dispatcher.end_what_is_overdue())
        run.complete("c1", "kept", ok=True)
    events = local.events(run.id)
    assert types(events)[-2:] == ["tool.result", "run.final"]
    assert events[-1]["time"] < events[0]["time"]
    assert "kept" in [item.get("content") for item in local.vault(run.id)]
    assert local.verify(run.id).exit_code == 0


@pytest.mark.parametrize("wrong_by", [365 * DAY, -365 * DAY])
def test_a_run_under_a_wrong_clock_takes_no_other_out_of_its_period(local, jump, wrong_by):
    since, before = stamp(time.time() - 1), local.run().id
    jump(wrong_by)
    local.run()
    jump(-wrong_by)
    after = [local.run().id for _ in range(2)]
    jump(1)
    report = local.period(since, stamp(time.time()))
    assert [run.run_id for run in report.runs] == [before, *after] and report.period.runs == 3


def test_a_held_call_is_still_denied_in_time(local, jump):
    """Or the agent would give up on its hook, and run the call unanswered."""
    with local.run(HOLDING) as run:
        held = run.decide("c1", "Deploy", {})
        assert held.decision == "ask"
        jump(-DAY)
        assert run.wait(held, timeout=5).decision == "deny"
    assert local.verify(run.id).exit_code == 0
