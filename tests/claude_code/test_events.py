"""Claude Code's events, through the real hook."""

import json
import shutil
import socket
import subprocess

import pytest

from hushtrail.agents.claude_code.events import HOOKED
from tests.support.local import of, password, secret, types
from tests.support.programs import ROOT, need
from tests.support.session import DENIED, decision_of, got

CAPTURES = ROOT / "tests" / "rig" / "captures" / "claude-code"
LS = {"command": "ls"}


def replay(session, script):
    """Send a captured session's payloads. Its transcripts appear when the turn ends."""
    (transcript,) = (CAPTURES / script).glob("*.jsonl")
    text = (CAPTURES / "hooks.jsonl").read_text()
    text = text.replace("/home/dev/.claude/projects/-home-dev-project", str(session.folder))
    for payload in map(json.loads, text.strip().split("\n")):
        if payload["session_id"] == transcript.stem:
            if payload["hook_event_name"].endswith("Stop") and "agent_id" not in payload:
                shutil.copy(transcript, session.folder)
            if payload["hook_event_name"] == "SubagentStop":
                shutil.copytree(transcript.with_suffix(""), session.folder / transcript.stem)
            assert session.raw(payload) is None
    assert session.reader.verify(session.run_id).exit_code == 0
    return session.events()


def test_the_captured_basic_session(session):
    events = replay(session, "basic")
    results = of(events, "tool.result")
    assert [result["ok"] for result in results] == [True, False, True, True, True]
    assert (results[1]["exit_code"], results[0]["duration_ms"]) == (3, 23)
    assert of(events, "tool.call")[0]["command"] == "echo hello from the rig"
    assert {tuple(m["parts"]) for m in of(events, "model.message")} == {
        ("reasoning",),
        ("text",),
        ("tool_use",),
    }
    assert "canary-7f3k" not in session.everything()
    found = session.reader.match(session.run_id, b"first line\nsecond line\n").matches
    assert [hit.type for hit in found] == ["tool.call", "tool.result", "tool.result"]


def test_the_captured_subagent_session(session):
    events = replay(session, "subagent")
    (start,), (stop,) = of(events, "subagent.start"), of(events, "subagent.stop")
    child = start["agent_id"]
    assert (start["parent_call_id"], stop["agent_id"]) == ("toolu_rige95402_2", child)
    results = of(events, "tool.result")
    assert [result.get("agent_id") for result in results] == [None, child, child, None, None]
    assert results[3]["child_agent_id"] == child
    assert {message.get("agent_id") for message in of(events, "model.message")} == {None, child}


def test_run_start_says_where_the_run_took_place(session):
    git = [need("git"), "-C", session.folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    word = password()
    remote = ["remote", "add", "origin", f"https://{word}@example.com/r.git"]
    for args in (["init"], ["commit", "--allow-empty", "-m", "m"], remote, ["rev-parse", "HEAD"]):
        head = subprocess.check_output([*git, *args], env=session.box.env, text=True)
    session.env |= {"USER": "dev", "SOME_VARIABLE": word}
    session.send("SessionStart", source="startup", cwd=str(session.folder), model="m1")
    (start,) = session.events("run.start")
    expected = {
        "agent": "claude-code",
        "origin": "hook",
        "model": "m1",
        "commit": head.strip(),
        "host": socket.gethostname(),
        "os_user": "dev",
        "cwd": str(session.folder),
        "policy": "default",
        "fail_mode": "open",
        "content_capture": "hashed",
    }
    assert {name: start[name] for name in expected} == expected
    assert start["repo"].endswith("@example.com/r.git") and "sandbox" in start
    assert word not in session.everything() and session.id not in session.everything()


@pytest.mark.parametrize(
    ("decision", "reply"), [("flag", None), ("ask", "ask"), ("deny", "deny"), (None, None)]
)
def test_only_ask_and_deny_get_a_reply(session, decision, reply):
    session.use_policy(f"rules: [{{id: r, decision: {decision}, tool: Bash}}]" if decision else "")
    assert decision_of(session.pre("c1", "Bash", LS)) == reply
    assert session.events("policy.decision")[0]["decision"] == (decision or "allow")


def test_interrupted_calls(session):
    for call_id in ("c1", "c2", "c3"):
        session.pre(call_id, "Bash", LS)
    session.post("c1", "Bash", LS, {"stdout": "", "stderr": "", "interrupted": True})
    session.send("PostToolUseFailure", tool_use_id="c2", error="Stopped", is_interrupt=True)
    session.write(got("c3", "[Request interrupted by user for tool use]", is_error=True))
    session.prompt()
    assert session.outcomes() == [(call_id, "interrupted") for call_id in ("c1", "c2", "c3")]


def test_denied_rejected_and_unanswered_calls(session):
    session.pre("denied", "Bash", {"command": DENIED})
    for call_id in ("rejected", "refused", "lost"):
        session.pre(call_id, "Bash", LS)
    session.write(
        got("denied", "Hushtrail denied this call", is_error=True),
        got("rejected", "The user doesn't want to proceed with this tool use.", is_error=True),
    )
    session.send("PermissionDenied", tool_use_id="refused", tool_name="Bash", reason="No")
    session.end()
    assert dict(session.outcomes()) == {
        "denied": "denied",
        "rejected": "rejected",
        "refused": "rejected",
        "lost": "no_result",
    }


def test_a_call_that_fired_no_tool_hook_is_recorded_late(session):
    call = {"tool_use_id": "c1", "tool_name": "Edit", "tool_input": {"file_path": "a"}}
    session.send("PostToolBatch", tool_calls=[call | {"tool_response": "<tool_use_error>No"}])
    assert session.events("tool.call")[0]["late"] is True
    assert session.outcomes() == [("c1", "failed")] and not session.events("policy.decision")


def test_parallel_calls_are_paired_by_their_ids(session):
    session.pre("c1", "Read", {"file_path": ".env"})
    session.pre("c2", "Read", {"file_path": "Makefile"})
    session.post("c2", "Read", {}, {"file": {"content": "REGION=south-by-east"}})
    session.post("c1", "Read", {}, {"file": {"content": "REGION=north-by-west"}})
    assert session.outcomes() == [("c2", "ok"), ("c1", "ok")]
    assert "south-by-east" in session.everything() and "north-by" not in session.everything()


def test_parallel_subagents_get_their_parents_from_the_results(session):
    for call_id in ("c1", "c2"):
        session.pre(call_id, "Agent", {"prompt": call_id})
    session.send("SubagentStart", agent_id="b")
    session.post("c2", "Agent", {}, {"agentId": "b", "content": []})
    assert "parent_call_id" not in session.events("subagent.start")[0]
    assert session.events("tool.result")[0]["child_agent_id"] == "b"


def test_an_mcp_result_is_its_text(session):
    session.pre("c1", "mcp__db__ask", {"query": "select 1"})
    session.post("c1", "mcp__db__ask", {}, [{"type": "text", "text": "one row"}])
    session.post("c2", "mcp__db__ask", {}, {"isError": True, "content": []})
    assert session.outcomes() == [("c1", "ok"), ("c2", "failed")]
    assert session.reader.match(session.run_id, b"one row").matches


def test_a_compaction_is_one_record_in_the_same_run(session):
    for _ in range(2):
        session.prompt()
        session.send("PreCompact", trigger="auto")
        session.send("SubagentStop", agent_id="summary")
        session.send("SessionStart", source="compact")
        session.send("PostCompact", trigger="auto")
    assert [data["trigger"] for data in session.events("context.compacted")] == ["auto"] * 2
    assert len(session.run_ids()) == 1


def test_a_second_session_end_starts_no_run(session):
    session.prompt()
    session.end()
    session.end()
    assert types(session.events()) == ["run.start", "user.prompt", "run.final"]


def test_no_field_of_any_event_lets_a_secret_through(session):
    planted = []

    def new():
        planted.append(secret())
        return planted[-1]

    session.use_policy("content_capture: full\nreasoning_capture: true")
    session.id, session.transcript = new(), session.folder / f"{new()}.jsonl"
    session.write(got(new(), new()), {"type": "assistant", "message": {"model": new()}})
    names = ("cwd", "model", "prompt", "source", "trigger", "reason", "error", "agent_id")
    names += ("agent_type", "agent_transcript_path", "tool_use_id", "tool_name")
    for event in (new(), *HOOKED):
        fields = {name: new() for name in names}
        call = {"tool_input": {"command": new(), new(): 1}, "tool_response": {"agentId": new()}}
        session.send(event, **fields, **call, tool_calls=[call | {"tool_use_id": new()}])
    session.raw(json.dumps(session.payload("Stop", cut=new())).encode()[:-1])
    session.raw(new().encode())
    everything = session.everything()
    assert [number for number, value in enumerate(planted) if value in everything] == []
    assert not session.events("error") and not session.events("capture.gap")


def test_a_command_that_went_to_the_background_is_marked(session):
    for call_id, task in (("c1", {"backgroundTaskId": "b1"}), ("c2", {})):
        call = {"tool_name": "Bash", "tool_use_id": call_id, "tool_input": LS}
        session.send("PostToolUse", **call, tool_response={"stdout": "", **task})
    results = of(session.events(), "tool.result")
    assert [(r["outcome"], r.get("background")) for r in results] == [("ok", True), ("ok", None)]
