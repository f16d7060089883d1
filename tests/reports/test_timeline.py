from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushtrail.evidence.decoder import event_from
from hushtrail.evidence.events import DATA_TYPES
from hushtrail.reports.timeline import order, timeline
from tests.reports.records import typed
from tests.support.clock import zone  # noqa: F401
from tests.support.lengths import sized

pytestmark = pytest.mark.usefixtures("zone")

START = ("run.start", {"agent": "claude-code", "origin": "hook"})
FINAL = ("run.final", {"reason": "ended"})


def shown(*events, content=None):
    return [line.plain for line in timeline(typed(events), content)]


def body(*events, content=None):
    """The lines between the header and the summary, without their times."""
    lines = shown(START, *events, FINAL, content=content)[2:]
    end = next(i for i, line in enumerate(lines) if line.startswith("Ended"))
    return [line[10:] for line in lines[: end - 1]]


def ask(call_id, command=None, **data):
    return "tool.call", {"call_id": call_id, "tool": "Bash", "command": command, **data}


def decide(call_id, decision="allow", **data):
    return "policy.decision", {"call_id": call_id, "decision": decision, **data}


def answer(call_id, outcome="ok", **data):
    return "tool.result", {"call_id": call_id, "outcome": outcome, **data}


def call(call_id, command, **data):
    return ask(call_id, command, **data), decide(call_id, **data), answer(call_id, **data)


def subagent(what, agent_id, **data):
    return f"subagent.{what}", {"agent_id": agent_id, "agent_type": "Explore", **data}


SCRUBBED = {"rules": [{"kind": "dotenv", "count": 2}], "count": 2, "names": ["DB_PASSWORD", "PIN"]}
FACTS = {
    "model": "m-1",
    "cwd": "/srv/shop",
    "repo": "shop",
    "commit": "c" * 40,
    "policy": "default",
}
STORY = [
    ("run.start", START[1] | FACTS | {"content_capture": "hashed", "reasoning_capture": False}),
    ("user.prompt", {"content": {"size": 47}}),
    ask("1", "pytest -q"),
    decide("1"),
    answer("1", "failed", exit_code=3, duration_ms=1520),
    ("model.message", {"content": {"size": 9}}),
    ("input.observed", {"content": {"size": 9}, "source": "transcript"}),
    ask("2", "cat .env"),
    decide("2", "flag", rule_ids=["env"], reasons=["Reads secrets"]),
    answer("2", exit_code=0, duration_ms=8, redaction=SCRUBBED),
    ask("3", "git push --force"),
    decide("3", "deny", rule_ids=["force"], reasons=["Rewrites history"]),
    answer("3", "denied"),
    ask("4", tool="Agent", subagent_type="Explore", description="Find the total"),
    decide("4"),
    subagent("start", "a1", parent_call_id="4"),
    ask("5", tool="Grep", pattern="total", path="src", agent_id="a1"),
    decide("5", agent_id="a1"),
    answer("5", agent_id="a1"),
    subagent("stop", "a1"),
    answer("4", duration_ms=65_000),
    ("turn.end", {}),
    ("context.compacted", {"trigger": "auto"}),
    subagent("stop", "never-started"),
    ("capture.gap", {"reason": "signer_down", "missed": 2, "since": "2026-03-01T10:00:23Z"}),
    ("user.prompt", {"content": {"size": 2100}}),
    ("trace.tamper", {"path": "/t.jsonl"}),
    ("error", {"code": "disk", "message": "The disk is full"}),
    ("approval.future", {"x": 1}),
    FINAL,
]
TOLD = """\
Run abababababab  claude-code  Sun 2026-03-01 10:00:00 UTC
  model      m-1
  directory  /srv/shop
  repo       shop at cccccccccccc
  policy     default

10:00:01  > Prompt  47 bytes  #1
10:00:02  ✗ Bash   pytest -q  → failed, exit 3, 1.5 s  #2-4
10:00:07  ✓ Bash   cat .env  → ok, 8 ms  #7-9
            flagged: Reads secrets [env]
            scrubbed from the result: dotenv x2 (DB_PASSWORD, PIN)
10:00:10  ⊘ Bash   git push --force  → denied  #10-12
            denied: Rewrites history [force]
10:00:13  ✓ Agent  Explore: Find the total  → ok, 1 min 5 s  #13-14,20
10:00:15  │ · Subagent started: Explore, a1  #15
10:00:16  │ ✓ Grep   total in src  → ok  #16-18
10:00:19  │ · Subagent finished  #19
10:00:22  · Context compacted: auto  #22
10:00:24  ! GAP  2 events not recorded from 10:00:23 [signer_down]  #24

10:00:25  > Prompt  2.1 kB  #25
10:00:26  ! TAMPERING  the transcript changed after it was marked: /t.jsonl  #26
10:00:27  ! ERROR  The disk is full [disk]  #27
10:00:28  · approval.future  #28

Ended at 10:00:29 after 29.0 s, 30 records
5 calls: 3 ok, 1 failed, 1 denied
1 tampering alert, 1 error, 1 gap, 1 call flagged, 2 values scrubbed"""


def test_a_whole_run():
    assert "\n".join(shown(*STORY)) == TOLD


def test_times_are_local_and_a_new_day_is_named(zone):  # noqa: F811
    zone("JST-9")
    lines = shown(START, ("user.prompt", {"occurred_at": "2026-03-01T15:30:00Z"}))
    assert lines[0].endswith("2026-03-01 19:00:00 JST")
    assert lines[2:4] == ["Mon 2026-03-02", "00:30:00  > Prompt  #1"]


def test_unusual_settings_are_in_the_header():
    data = {"content_capture": "full", "reasoning_capture": True, "digests": "plain"}
    text = "\n".join(shown(("run.start", data | {"origin": "import", "continues": "f" * 32})))
    for part in ("content_capture: full", "reasoning_capture", "digests: plain", "not witness"):
        assert part in text
    assert "continues  ffffffffffff\n" in text


def test_an_open_run_says_so():
    assert shown(START, ask("1", "sleep 9"), decide("1", "ask"))[2:] == [
        "10:00:01  … Bash   sleep 9  → no result yet  #1-2",
        "            held for approval",
        "",
        "Still open: 3 records, the latest at 10:00:02",
        "1 call: 1 no result yet",
        "1 call held for approval",
    ]


def test_results_find_their_calls_in_any_order():
    events = (
        answer("c"),
        ask("a", "one"),
        ask("b", "two"),
        answer("b", "failed"),
        ask("c", "three", late=True),
    )
    assert body(*events, answer("a", "interrupted"), *call("a", "again"), answer("z")) == [
        "✓ Bash   three  → ok  #1,5",
        "  first seen afterwards, so policy did not decide on it",
        "✗ Bash   one  → interrupted  #2,6",
        "✗ Bash   two  → failed  #3-4",
        "✓ Bash   again  → ok  #7-9",
        "✓ Result of  call z  → ok  #10",
    ]


def test_a_denied_call_that_ran_stands_out():
    events = ask("1", "x"), decide("1", "deny"), answer("1", "denied")
    assert "RAN DESPITE THE DENIAL  #1-4" in body(*events, answer("1", despite_denial=True))[0]


def test_a_command_of_several_lines_stays_together():
    assert body(*call("1", "cd src &&\n  make\n")) == [
        "✓ Bash   cd src &&",
        "           make",
        "  → ok  #1-3",
    ]


def test_a_tool_without_clear_fields_shows_its_argument_names():
    request = ask("1", tool="mcp__db__query", inputs=[{"name": "sql", "size": 30}], late=True)
    assert body(request, answer("1", "done")) == [
        "• mcp__db__query  (sql: 30 bytes)  → done  #1-2",
        "  first seen afterwards, so policy did not decide on it",
    ]


def test_parallel_subagents_are_labelled_under_the_calls_that_their_results_name():
    lines = body(
        ask("p", tool="Agent", description="P"),
        ask("q", tool="Agent", description="Q"),
        subagent("start", "b"),
        subagent("start", "a"),
        *call("1", "by b", agent_id="b"),
        *call("2", "by main"),
        *call("3", "by a", agent_id="a"),
        answer("p", child_agent_id="a"),
        answer("q", child_agent_id="b"),
    )
    assert [line.split("  →")[0].split("  #")[0] for line in lines] == [
        "✓ Agent  P",
        "│ · [Explore 2]  Subagent started: Explore, a",
        "│ ✓ [Explore 2]  Bash   by a",
        "✓ Agent  Q",
        "│ · [Explore 1]  Subagent started: Explore, b",
        "│ ✓ [Explore 1]  Bash   by b",
        "✓ Bash   by main",
    ]


def test_a_subagents_subagent_is_indented_twice():
    lines = body(
        ask("p", tool="Agent"),
        subagent("start", "a", parent_call_id="p"),
        ask("q", tool="Agent", agent_id="a"),
        subagent("start", "b", parent_call_id="q"),
        *call("1", "deep", agent_id="b"),
    )
    assert lines[-1] == "│ │ ✓ Bash   deep  → ok  #5-7"


def test_what_comes_after_the_window_says_what_it_belongs_to(monkeypatch):
    monkeypatch.setattr(order, "WINDOW", 12)
    filler = [event for i in range(9) for event in call(str(i), "ls", agent_id="a")]
    opening = ask("slow", "make all"), subagent("start", "a", parent_call_id="slow")
    lines = shown(START, *opening, *filler, answer("slow", "failed"), FINAL)
    assert lines[-5][10:] == "│ ✓ [Explore 1]  Bash   ls  → ok  #27-29"
    assert lines[-4][10:] == "✗ Result of  Bash make all (#1)  → failed  #30"
    assert lines[-1] == "10 calls: 9 ok, 1 failed"


def test_lines_come_before_the_records_end(monkeypatch):
    monkeypatch.setattr(order, "WINDOW", 100)
    endless = (ask(str(i), "never answered") for i in count())
    assert len(list(islice(timeline(typed(endless), lambda seqs: {}), 1500))) == 1500


def test_captured_text_is_shown():
    assert body(
        ("user.prompt", {"content": {"size": 15, "text": "Fix it.\r\n\tNow.\n"}}),
        ("model.message", {"content": {"text": "On it."}}),
        ask("1", tool="Write", file_path="a.txt", inputs=[{"name": "content", "text": "hi"}]),
        answer("1", output={"text": "written"}),
    ) == [
        "> Prompt  15 bytes  #1",
        "  ┆ Fix it.",
        "  ┆     Now.",
        "< Model  #2",
        "  ┆ On it.",
        "✓ Write  a.txt  → ok  #3-4",
        "  content:",
        "  ┆ hi",
        "  result:",
        "  ┆ written",
    ]


def test_vault_content_is_shown_or_its_absence_explained():
    items = {
        1: {"state": "erased"},
        2: {"state": "not_retained"},
        4: {"content": {"command": "ls", "body": "a\nb", "n": 1}},
        5: {"state": "too_large"},
        6: {"content": "Done.", "salt": "5a17"},
    }
    events = ("user.prompt", {}), ("model.message", {}), *call("1", "ls"), ("model.message", {})
    assert body(*events, content=lambda seqs: {seq: items[seq] for seq in seqs}) == [
        "> Prompt  #1",
        "  content: erased",
        "✓ Bash   ls  → ok  #3-5",
        "  result: too large to keep",
        "  arguments:",
        "  ┆ n: 1",
        "  body:",
        "  ┆ a",
        "  ┆ b",
        "< Model  #6",
        "  ┆ Done.",
    ]


def test_content_is_asked_for_once_in_full_batches():
    batches = []
    events = [event for i in range(1200) for event in call(str(i), "ls")]
    shown(START, ("user.prompt", {}), *events, content=lambda seqs: batches.append(seqs) or {})
    assert [len(batch) for batch in batches] == [999, 1000, 402]
    assert len({seq for batch in batches for seq in batch}) == 2401


FIELDS = sorted(
    {name for kind in DATA_TYPES.values() for name in kind.__struct_fields__}
    | {"text", "size", "rules", "names", "client", "user", "state"}
)
NAMES = st.sampled_from(FIELDS)
HOSTILE = "\x1b[2J\x9b\u202e\u2028\ud800\r\n"
ODD = st.recursive(
    st.sampled_from([None, True, -1, 3, 10**400, 1.5, "", "a", HOSTILE, "0001-01-01T00:00:00Z"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)
TYPES = [HOSTILE, *DATA_TYPES]


@pytest.mark.faults
@settings(derandomize=True, max_examples=sized(25, 100), deadline=None)
@given(st.dictionaries(NAMES, ODD, max_size=12), ODD)
def test_odd_fields_neither_crash_nor_reach_the_terminal(data, odd):
    everywhere = dict.fromkeys(FIELDS, odd)
    run = [*typed((kind, each) for each in (data, everywhere) for kind in TYPES)]
    run += map(event_from, [{}, odd, dict.fromkeys(["type", "run_seq", "time", "data"], odd)])
    for content in (None, lambda seqs: dict.fromkeys(seqs, data)):
        assert all(line.plain.isprintable() for line in timeline(run, content))


def test_a_field_of_the_wrong_type_is_named_and_not_guessed_at():
    assert body(
        ask("1", "ls"), answer("1", ["ok"], exit_code="7"), ("turn.end", {"status": 1})
    ) == [
        "? Bash   ls  → no result  #1-2",
        "  malformed, and not shown: outcome, exit_code",
        "· turn.end  #3",
        "  malformed, and not shown: status",
    ]


def test_a_command_that_was_only_started_is_not_shown_as_having_succeeded():
    (line,) = body(ask("c", "make test"), decide("c"), answer("c", background=True))
    assert "started in the background" in line and "✓" not in line
