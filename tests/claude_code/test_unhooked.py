"""What transcripts show of permission prompts, Escape, and commands that fire no tool hook."""

import json

import pytest

from hushtrail.agents.codex.rollout import Rollout
from hushtrail.agents.dialect import TranscriptFile
from hushtrail.agents.opencode import commands as opencode
from hushtrail.protocol.steps import Called, Complete, Note
from tests.agents.support import append, of, token
from tests.support.sandbox import eventually
from tests.support.session import got

ASK = "rules: [{id: ask-touch, decision: ask, reason: Ask first., command: touch}]"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
QUESTION = "Hushtrail asks for approval (ask-touch). Ask first."
TOUCH = {"command": "touch a"}


def typed(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def calls(events):
    results = {result["call_id"]: result["outcome"] for result in of(events, "tool.result")}
    made = of(events, "tool.call")
    return [(c["tool"], c["command"], c.get("late"), results.get(c["call_id"])) for c in made]


@pytest.mark.parametrize(
    ("batch", "line", "signed"),
    [
        (QUESTION, None, ("deny", "unasked", False, "rejected")),
        (None, got("c", QUESTION, is_error=True), ("deny", "unasked", False, "rejected")),
        ("Some new words.", None, ("unknown", "agent_prompt", False, "no_result")),
        (
            None,
            got("c", REFUSAL, is_error=True) | {"toolDenialByPerson": True},
            ("deny", "agent_prompt", True, "rejected"),
        ),
        (
            None,
            got("c", REFUSAL, is_error=True) | {"toolCallEnded": "stopped_during_run"},
            ("approve", "agent_prompt", False, "interrupted"),
        ),
        (None, got("c", REFUSAL, is_error=True), ("unknown", "agent_prompt", False, "rejected")),
        (
            None,
            {"type": "call-started", "toolUseId": "c"},
            ("approve", "agent_prompt", False, "no_result"),
        ),
        (None, None, ("unknown", "agent_prompt", False, "no_result")),
    ],
)
def test_an_answer_is_signed_only_on_evidence(session, batch, line, signed):
    session.use_policy(ASK)
    session.pre("c", "Bash", TOUCH)
    if batch:
        use = {"tool_use_id": "c", "tool_name": "Bash", "tool_input": TOUCH}
        session.send("PostToolBatch", tool_calls=[use | {"tool_response": batch}])
    session.write(*filter(None, [line]))
    session.end()
    (answer,), (result,) = session.events("approval"), session.events("tool.result")
    assert (
        answer["decision"],
        answer["channel"],
        "approver" in answer,
        result["outcome"],
    ) == signed


def test_a_typed_command_is_late_and_what_it_prints_is_scrubbed(session):
    secret = token()
    session.prompt()
    session.write(
        typed(f"<bash-input>cat .env # {secret}</bash-input>", uuid="1"),
        typed("<bash-stdout>SHADE=plum-tree</bash-stdout><bash-stderr></bash-stderr>", uuid="2"),
    )
    session.end()
    ((tool, command, *rest),) = calls(session.events())
    assert (tool, command[:8], rest) == ("user_shell", "cat .env", [True, "done"])
    assert secret not in (kept := session.everything()) and "plum-tree" not in kept


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_skills_commands_are_read_from_its_file(session, tmp_path, saved):
    text = "---\nname: s\n---\nNot x!`this`.\nOne: !`cat .env`\nTwo $1:\n```!\ndate\n```\nEnd\n"
    (tmp_path / "SKILL.md").write_bytes(saved(text).encode())
    made = "Not x!`this`.\nOne: SHADE=plum-tree\nTwo b:\nMonday\nEnd\n"
    session.prompt()
    session.write(typed(f"Base directory for this skill: {tmp_path}\n\n{made}", isMeta=True))
    session.end()
    assert calls(session.events()) == [
        ("inline_shell", command, True, "done") for command in ("cat .env", "date")
    ]
    assert "Monday" in (kept := session.everything()) and "plum-tree" not in kept


@pytest.mark.parametrize(
    ("template", "commands", "gaps"),
    [("Say !`echo $ARGUMENTS`.", ["echo hi"], 0), ("Now !`ls` differs", [], 1), (None, [], 1)],
)
def test_a_slash_command_without_its_template_is_a_gap(session, tmp_path, template, commands, gaps):
    if template:
        (folder := tmp_path / ".claude" / "commands").mkdir(parents=True)
        (folder / "greet.md").write_text(template)
    marks = [{"author": "other", "block": 0, "from": 4, "to": 6}]
    session.prompt("/greet hi")
    session.write(
        typed("<command-name>/greet</command-name>\n<command-args>hi</command-args>"),
        typed("Say hi.", isMeta=True, commandAuthors=marks, cwd=str(tmp_path / "sub")),
    )
    session.end()
    assert [call["command"] for call in session.events("tool.call")] == commands
    assert [gap["reason"] for gap in session.events("capture.gap")] == ["unhooked_commands"] * gaps


def test_an_inline_command_that_fails_is_recorded(session):
    said = 'Shell command failed for pattern "!`ls nowhere`": [stderr]\nNo such file'
    content = f"<local-command-stderr>{said}</local-command-stderr>"
    session.prompt("/bad")
    session.write(typed(said), typed("<command-name>/bad</command-name>"))  # the first is pasted
    session.write({"type": "system", "subtype": "local_command", "content": content})
    session.end()
    assert calls(session.events()) == [("inline_shell", "ls nowhere", True, "failed")]


@pytest.mark.parametrize(("had_begun", "outcome"), [(True, "interrupted"), (False, "rejected")])
def test_gemini_escape_leaves_one_call(hooked, had_begun, outcome):
    chat = hooked.folder / "chat.jsonl"
    use = {"tool_name": "run_shell_command", "tool_input": {"command": "sleep 9"}}
    call = {"id": "c", "name": use["tool_name"], "args": use["tool_input"], "status": "scheduled"}
    error = {"error": "[Operation Cancelled] Reason: User cancelled operation"}
    cancelled = {"status": "cancelled", "result": [{"functionResponse": {"response": error}}]}

    def send(event, **fields):
        hooked.hook(hooked.claude(event, transcript_path=str(chat), **fields), "gemini")

    append(chat, {"id": "m", "type": "gemini", "toolCalls": [call]})
    send("BeforeTool", **use)
    append(chat, {"id": "m", "type": "gemini", "toolCalls": [call | cancelled]})
    if had_begun:
        send("AfterTool", **use, tool_response={"llmContent": "Command was cancelled by user"})
    send("BeforeAgent", prompt="Next.")
    assert calls(hooked.events()) == [("run_shell_command", "sleep 9", None, outcome)]


def test_a_hold_shows_in_status_and_runs_until_the_agent_goes(hooked):
    hooked.cli("up")
    payload = hooked.claude("PreToolUse", tool_name="Bash", tool_input=TOUCH, tool_use_id="c")
    with hooked.start_hook(payload, "codex", hooked.policy(ASK)) as hook:
        (held,) = eventually(lambda: hooked.json("approvals", "list"))
        assert held["id"] in hooked.cli("status").stdout
        assert "1 held for approval" in hooked.cli("runs").stdout
        assert hooked.json("status")[0]["held"] == hooked.json("runs")[-1]["held"] == 1
        hook.stdout.close()
        (result,) = eventually(lambda: hooked.events(of="tool.result"))
    assert result["outcome"] == "denied" and "abandoned" in json.dumps(hooked.events(of="approval"))
    assert hooked.json("status")[0]["held"] == 0


@pytest.mark.parametrize(
    ("name", "args", "tools", "gaps"),
    [
        ("write_stdin", '{"session_id": 1, "chars": "ls\\n"}', ["write_stdin"], 0),
        ("write_stdin", '{"session_id": 1, "chars": ""}', [], 0),
        ("exec", 'await tools.write_stdin({session_id: 1, chars: "ls"})', [], 1),
        ("exec", 'await tools.write_stdin({session_id: 1, chars: ""})', [], 0),
    ],
)
def test_what_codex_types_into_a_running_command_is_recorded_or_a_gap(name, args, tools, gaps):
    items = [
        {"type": "function_call", "call_id": "c", "name": name, "arguments": args},
        {"type": "function_call_output", "call_id": "c", "output": "a.txt"},
    ]
    lines = [{"type": "response_item", "payload": item} for item in items]
    steps = Rollout().read(lines, TranscriptFile("rollout.jsonl"))
    for kind in (Called, Complete):
        assert [step.call.tool for step in steps if isinstance(step, kind)] == tools
    assert sum(isinstance(step, Note) for step in steps) == gaps


def test_opencode_runs_a_command_in_the_arguments_too():
    payload = {
        "input": {"arguments": "!`date`"},
        "output": {"parts": [{"type": "text", "text": "Files a.txt on Monday"}]},
        "template": "Files !`ls` on $ARGUMENTS",
    }
    ran = [step for step in opencode.expanded(payload) if isinstance(step, Complete)]
    printed = {step.call.args["command"]: step.result for step in ran}
    assert printed == {"ls": "a.txt", "date": "Monday"}
    assert [step.type for step in opencode.expanded(payload | {"template": None})] == [
        "capture.gap"
    ]
