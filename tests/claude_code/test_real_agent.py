"""The real Claude Code, with Hushtrail installed from a wheel. Only the model is a mock."""

import json
import subprocess
import sys

import pytest

from tests.support import wheel
from tests.support.local import of, password, types
from tests.support.programs import ROOT, agents_prefix

RIG = ROOT / "tests" / "rig"
AFTER = (
    "hushtrail show last --json > ../records.jsonl && hushtrail export last -o ../run.trail"
    " && hushtrail show last --content --json > ../vault.jsonl"
    " && hushtrail key > ../log.vkey && hushtrail down"
)


@pytest.fixture
def play(box, tmp_path_factory):
    """Play a script, and return the rig's report and the run's events."""
    prefix = agents_prefix("claude-code")
    tools = wheel.installed(wheel.wheel_folder(tmp_path_factory))
    path = f"export PATH={tools}:$PATH; "

    def play(script, *options, env=None):
        if isinstance(script, dict):
            (box.folder / "script.json").write_text(json.dumps({"final": "Done.", **script}))
            script = box.folder / "script.json"
        env = {"HUSHTRAIL_HOME": box.home.root, **(env or {})}
        command = [sys.executable, RIG / "rig.py", "claude-code", "--npm-prefix", prefix]
        command += ["--home", box.user_home, "--cwd", box.project, "--script", script]
        command += ["--before", path + "hushtrail setup", "--after", path + AFTER, *options]
        command += [f"--env={name}={value}" for name, value in env.items()]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        lines = (box.folder / "records.jsonl").read_bytes().splitlines()
        verify = [tools / "hushtrail", "verify", "run.trail", "--key", "log.vkey"]
        stranger = {"HOME": str(tmp_path_factory.mktemp("stranger"))}
        verdict = subprocess.run(verify, cwd=box.folder, env=stranger, capture_output=True)
        assert verdict.returncode == 0, verdict.stdout + verdict.stderr
        return json.loads(done.stdout), [json.loads(line)["event"] for line in lines]

    return play


def outcomes(events):
    return [result["outcome"] for result in of(events, "tool.result")]


def assert_complete(report, events):
    made = sorted(step["call_id"] for step in report["steps"])
    for event_type in ("tool.call", "policy.decision", "tool.result"):
        assert sorted(data["call_id"] for data in of(events, event_type)) == made
    assert (types(events)[0], types(events)[-1]) == ("run.start", "run.final")
    assert not {"error", "capture.gap", "trace.tamper", "input.opaque"} & set(types(events))


def test_the_basic_script_leaves_a_complete_and_private_run(box, play):
    report, events = play(RIG / "scripts" / "basic.json")
    assert_complete(report, events)
    assert outcomes(events) == ["ok", "failed", "ok", "ok", "ok"]
    written = box.written(box.folder / "run.trail")
    for private in (b"canary-7f3k", b"db.example", b"second line", b"Check this project"):
        assert private not in written
    vault = (box.folder / "vault.jsonl").read_text()
    assert "The note is written" in vault and "A harmless command" in vault
    assert "second line" in vault and "canary-7f3k" not in vault


def test_the_subagent_script_attributes_the_subagent(box, play):
    report, events = play(RIG / "scripts" / "subagent.json")
    assert_complete(report, events)
    (started,) = of(events, "subagent.start")
    calls = of(events, "tool.call")
    assert started["parent_call_id"] == calls[1]["call_id"]
    child = started["agent_id"]
    assert [call.get("agent_id") for call in calls] == [None, None, child, child, None]
    assert b"There are 3 colours" not in box.written(box.folder / "run.trail")


def test_a_denied_call_does_not_run_and_the_model_hears_why(box, play):
    env = box.policy("rules: [{id: no-touch, decision: deny, command: touch, reason: Hands off.}]")
    report, events = play({"prompt": "Touch.", "steps": [{"shell": "touch made"}]}, env=env)
    assert_complete(report, events)
    assert not (box.project / "made").exists()
    assert "Hands off." in report["steps"][0]["result"]
    assert outcomes(events) == ["denied"]


def test_the_agents_own_permissions_still_refuse(box, play):
    write = {"write": {"path": "made", "content": "x"}}
    report, events = play({"prompt": "Write.", "steps": [write]}, "--no-approve")
    assert_complete(report, events)
    assert not (box.project / "made").exists()
    assert outcomes(events) == ["rejected"]


def test_a_resumed_session_continues_its_run(play):
    script = {"prompt": "Look.", "steps": [{"shell": "echo one"}]}
    _, first = play(script)
    _, second = play({"prompt": "Again.", "steps": [{"shell": "echo two"}]}, "--arg=--continue")
    assert second[0]["data"]["continues"] == first[0]["run_id"]
    assert second[0]["data"]["session"] == first[0]["data"]["session"]
    assert [call["command"] for call in of(second, "tool.call")] == ["echo two"]
    assert not {"trace.tamper", "scrub.forgot"} & set(types(second))


def test_an_mcp_calls_arguments_are_content(box, play):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py")]}
    config = box.folder / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"notes": server}}))
    step = {"tool": {"name": "mcp__notes__echo", "input": {"query": "private words"}}}
    options = f"--arg=--mcp-config={config}", "--arg=--allowedTools=mcp__notes__echo"
    report, events = play({"prompt": "Ask.", "steps": [step]}, *options)
    assert_complete(report, events)
    assert "PRIVATE WORDS" in report["steps"][0]["result"]
    assert of(events, "tool.call")[0]["kind"] == "mcp" and outcomes(events) == ["ok"]
    assert b"private words" not in box.written(box.folder / "run.trail").lower()


def test_a_printed_secret_and_one_in_utf16_reach_no_record(box, play):
    printed, in_file = password(), password()
    (box.project / "app.conf").write_bytes(f"DB_PASSWORD={in_file}\r\n".encode("utf-16"))
    commands = ["cat app.conf", "echo $REDIS_PASSWORD", f"echo admin {printed} {in_file}"]
    script = {"prompt": "Log in.", "steps": [{"shell": command} for command in commands]}
    _, events = play(script, env={"REDIS_PASSWORD": printed})
    assert of(events, "tool.call")[-1]["command"] == "echo admin" + " [REDACTED:learned]" * 2
    vault = (box.folder / "vault.jsonl").read_text().replace("\\u0000", "").replace(" ", "")
    assert printed not in vault and in_file not in vault
