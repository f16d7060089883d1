"""What the real Hermes and Copilot CLI cannot be made to show in a short run."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from hushtrail.agents import unhooked
from hushtrail.agents.registry import DIALECTS
from tests.importing.transcripts import CAPTURES


def related(dialect, payload, config=b""):
    async def read(path, offset, limit):
        return len(config), config

    hook_event = dialect.parse_event(payload)
    hook_event.payload = payload
    asyncio.run(dialect.relate(hook_event, SimpleNamespace(home="/home/dev", read=read)))
    return hook_event


def new(name):
    return type(DIALECTS[name])()


@pytest.mark.parametrize(
    ("args", "result", "directory"),
    [
        ({"command": "cd a && make"}, {"exit_code": 2}, "/work/a"),
        ({"command": "cd ~/b; cd c"}, {}, "/home/dev/b/c"),
        ({"command": "ls", "workdir": "/srv"}, {}, "/srv"),
        ({"command": "(cd a; make)"}, {}, None),
        ({"command": "cd a", "background": True}, {}, None),
        ({"command": "cd a"}, {"exit_code": 1, "output": "bash: line 3: cd: a: No such"}, None),
        ({"command": "cd a"}, {"exit_code": -1, "status": "blocked"}, None),
        ({"command": "cd $(mktemp -d)"}, {}, None),
    ],
)
def test_hermes_goes_on_where_its_last_command_ended(args, result, directory):
    hermes, call = new("hermes"), {"session_id": "s1", "cwd": "/work", "tool_name": "terminal"}
    extra = {"result": json.dumps({"output": "", "exit_code": 0} | result)}
    for _ in ("first", "retry"):
        related(
            hermes, call | {"hook_event_name": "post_tool_call", "tool_input": args, "extra": extra}
        )
    after = related(
        hermes, call | {"hook_event_name": "pre_tool_call", "tool_input": {"command": "ls"}}
    )
    assert after.steps[0].call.args.get("workdir") == directory


@pytest.mark.parametrize(
    ("config", "has_gap"),
    [
        (b"quick_commands: {up: {type: exec, command: uptime}}", True),
        (b"\xef\xbb\xbfskills:\r\n  inline_shell: true\r\n", True),
        (b"quick_commands: {m: {type: alias}}\nskills: {inline_shell: false}", False),
        (b"quick_commands: [", False),
    ],
)
def test_hermes_signs_a_gap_if_it_can_run_commands_unseen(config, has_gap):
    extra = {"user_message": "Go."}
    payload = {"hook_event_name": "pre_llm_call", "session_id": "s1", "extra": extra}
    gap = unhooked.gap(None, None)
    hermes = new("hermes")
    assert [gap in related(hermes, payload, config).steps for _ in range(2)] == [has_gap, False]


def test_a_hermes_subagent_starts_where_its_parent_is():
    hermes = new("hermes")

    def send(session, event, tool=None, args=None, **extra):
        names = {"session_id": session, "hook_event_name": event, "tool_name": tool}
        return related(hermes, names | {"cwd": "/work", "tool_input": args, "extra": extra})

    send(
        "s1",
        "post_tool_call",
        "terminal",
        {"command": "cd a"},
        result={"output": "", "exit_code": 0},
    )
    send("s1", "pre_tool_call", "delegate_task", {"tasks": [{"goal": "Read."}]})
    send("s2", "pre_llm_call", user_message="Read.", platform="subagent")
    (step,) = send("s2", "pre_tool_call", "read_file", {"path": "b.txt"}).steps
    assert step.call.args == {"file_path": "/work/a/b.txt"}


def test_a_copilot_subagents_subagent_is_in_the_same_session():
    copilot = new("copilot")
    for agent, parent in (("a1", "s1"), ("a2", "a1")):
        names = {"session_id": agent, "agent_id": agent, "parent_agent_id": parent}
        assert related(copilot, {"hook_event_name": "UserPromptSubmit", **names}).session == "s1"


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_copilot_claims_no_other_agents_payload(agent):
    lines = (CAPTURES / agent / "hooks.jsonl").read_bytes().split(b"\n")
    assert not any(DIALECTS["copilot"].claims(json.loads(line)) for line in lines if line)


def test_copilots_transcript_tells_what_fires_no_hook():
    """The lines have the form that its screen wrote."""
    follower = new("copilot").follower()

    def ask(second):
        payload = {"hook_event_name": "PreToolUse", "timestamp": f"2026-01-01T00:00:0{second}Z"}
        payload |= {"tool_name": "Bash", "tool_input": {"command": "make"}}
        follower.settle(hook_event := related(new("copilot"), payload))
        return hook_event.steps[0].call.call_id

    first, _ = ask(1), ask(3)
    typed = {"toolCallId": "u1", "toolName": "local_shell", "arguments": {"command": "false"}}
    asked = {"toolCallId": "c1", "toolName": "bash", "arguments": {"command": "make"}}
    lines = [
        ("tool.user_requested", typed),
        ("tool.execution_complete", {"toolCallId": "u1", "shellExecution": {"exitCode": 1}}),
        ("user.message", {"content": "Hooked.", "delivery": "idle"}),
        ("user.message", {"content": "Also this.", "delivery": "steering"}),
        ("tool.execution_start", asked),
        ("permission.completed", {"toolCallId": "c1", "result": {"kind": "cancelled"}}),
        ("tool.execution_start", asked | {"toolCallId": "c2"}),
        ("tool.execution_complete", {"toolCallId": "c2", "error": {"code": "denied"}}),
    ]
    lines = [{"type": t, "data": data, "timestamp": "2026-01-01T00:00:02Z"} for t, data in lines]
    call, result, prompt, refusal = follower.read(lines, None)
    assert (call.call.args, result.outcome, result.exit_code) == ({"command": "false"}, "failed", 1)
    assert (prompt.text, refusal.call_id, refusal.outcome) == ("Also this.", first, "rejected")
