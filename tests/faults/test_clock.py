"""The wall clock jumps back a day, inside this process only."""

import time

import pytest

from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests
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


def test_a_run_cannot_slip_into_a_period_that_is_closed(local, jump):
    since = stamp(time.time() - 2 * DAY)
    first = local.run().id
    jump(1)
    until = stamp(time.time())
    jump(1)
    local.run()
    jump(-DAY)
    local.run()
    jump(DAY)
    assert local.call(requests.PeriodRuns(since, until)).run_ids == [first]


def test_a_held_call_is_still_denied_in_time(local, jump):
    """Or the agent would give up on its hook, and run the call unanswered."""
    with local.run(HOLDING) as run:
        held = run.decide("c1", "Deploy", {})
        assert held.decision == "ask"
        jump(-DAY)
        assert run.wait(held, timeout=5).decision == "deny"
    assert local.verify(run.id).exit_code == 0
