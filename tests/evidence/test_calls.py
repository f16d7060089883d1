from hushtrail.evidence.calls import RECENTLY_CLOSED, CallJoin
from hushtrail.evidence.events import (
    ApprovalUsed,
    Event,
    PolicyDecision,
    ToolCall,
    ToolResult,
    TurnEnd,
)


def call(call_id, **flags):
    return ToolCall(call_id, "Bash", "shell", [], **flags)


def result(call_id, outcome="ok", **flags):
    return ToolResult(call_id, outcome, None, **flags)


def others(count):
    return [data for n in range(count) for data in (call(f"o{n}"), result(f"o{n}"))]


def join_of(run, complete):
    join = CallJoin(complete.append)
    for seq, data in enumerate(run):
        join.add(Event(data.TYPE, "r", seq, "", "", data))
    return join


def joined(*run):
    """The calls in order, each with the run_seqs of its records and its outcome."""
    complete = []
    join_of(run, complete).finish()
    return sorted(([e.run_seq for e in each.events], each.outcome) for each in complete)


def test_interleaved_records_find_their_calls():
    decision = PolicyDecision("a", "ask", [], [], "")
    run = call("a"), decision, call("b"), TurnEnd(), ApprovalUsed("a", "x"), result("a", "failed")
    assert joined(*run) == [([0, 1, 4, 5], "failed"), ([2], "")]


def test_an_id_that_is_used_again_is_another_call():
    run = call("a"), result("a"), call("a"), call("a", late=True), result("a", "failed")
    assert joined(*run) == [([0, 1], "ok"), ([2], ""), ([3, 4], "failed")]


def test_the_last_result_counts():
    assert joined(call("a"), result("a"), result("a", "failed")) == [([0, 1, 2], "failed")]


def test_a_result_with_no_call_stands_alone():
    assert joined(result("a"), call("a")) == [([0], "ok"), ([1], "")]


def test_a_late_call_takes_the_result_that_came_first():
    run = result("a"), call("a", late=True), result("a", "no_result")
    assert joined(*run) == [([0, 1, 2], "ok")]


def test_a_denied_call_hears_that_it_ran_however_late():
    run = [call("a"), result("a", "denied"), *others(2 * RECENTLY_CLOSED)]
    run += result("a", despite_denial=True), result("a")
    found = join_of(run, []).get("a")
    assert (found.request.run_seq, found.outcome, found.despite_denial) == (0, "ok", True)


def test_closed_calls_are_let_go():
    complete = []
    join = join_of([call("slow"), *others(500)], complete)
    assert len(complete) == 500 - RECENTLY_CLOSED
    assert join.end_run() and len(complete) == 500 and join.get("slow")
