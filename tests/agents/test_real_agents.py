"""The real Codex, Gemini CLI and opencode. Only the model is a mock."""

import json
import subprocess
import sys

import pytest

from tests.agents.support import NO_TOUCHING, of, outcomes, vault
from tests.support.programs import ROOT, agents_prefix

RIG = ROOT / "tests" / "rig"
AFTER = "hushtrail export last -o ../run.trail && hushtrail down"
# A person who approves the one call that is held. It waits for a signer, so as to start none.
APPROVER = """
import json, subprocess, time
held = ""
while not held:
    time.sleep(0.3)
    held = subprocess.getoutput("test -e started && hushtrail approvals list --json")
subprocess.run(["hushtrail", "approvals", "approve", json.loads(held)["id"]])
"""

every_agent = pytest.mark.parametrize("agent", ["codex", "gemini", "opencode"])


def play(box, agent, script, *options, env=None, before="true"):
    """Return the rig's report and the events of a run whose bundle verifies with exit 0."""
    if isinstance(script, dict):
        text = json.dumps({"prompt": "Work.", "final": "Done.", **script})
        (script := box.folder / "script.json").write_text(text)
    env = {"HUSHTRAIL_HOME": box.home.root, **(env or {})}
    command = [sys.executable, RIG / "rig.py", agent, "--npm-prefix", agents_prefix(agent)]
    command += ["--home", box.user_home, "--cwd", box.project, "--script", script, *options]
    command += ["--before", f"hushtrail setup --agent {agent}; {before}", "--after", AFTER]
    command += [f"--env={name}={value}" for name, value in env.items()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    box.cli("verify", box.folder / "run.trail")
    events = box.events()
    odd = {"error", "capture.gap", "trace.tamper", "input.opaque"}
    assert events[0]["data"]["agent"] == agent and not odd & {event["type"] for event in events}
    ids = [sorted(d["call_id"] for d in of(events, kind)) for kind in ("tool.call", "tool.result")]
    assert ids[0] == ids[1] == sorted(set(ids[0]))
    return json.loads(done.stdout), events


@every_agent
def test_the_basic_script_leaves_a_complete_and_private_run(box, agent):
    _, events = play(box, agent, RIG / "scripts" / "basic.json")
    files = ["edit", "shell"] if agent == "codex" else ["write", "read"]
    assert [call["kind"] for call in of(events, "tool.call")] == ["shell"] * 2 + files + ["shell"]
    assert outcomes(events) == ["ok", "failed", "ok", "ok", "ok"]
    assert [result.get("exit_code") for result in of(events, "tool.result")][:2] == [0, 3]
    assert len(of(events, "user.prompt")) == 1 and len(of(events, "policy.decision")) == 5
    box.cli("match", "last", "notes.txt")
    (used,) = box.json("usage")
    assert used["responses"] >= 5 and used["output_tokens"] == 20 * used["responses"]

    said = json.dumps(vault(box, events, "model.message"))
    assert said.count("A harmless command") == said.count("The note is written") == 1
    assert "canary-7f3k" not in json.dumps(vault(box, events))
    written = box.written(box.folder / "run.trail")
    for private in (b"canary-7f3k", b"db.example", b"second line", b"Check this", b"A harmless"):
        assert private not in written
    assert "is hooked" in box.cli("doctor").stdout


@every_agent
def test_a_subagents_calls_and_words_are_its_own(box, agent):
    _, events = play(box, agent, RIG / "scripts" / "subagent.json")
    calls = [call for call in of(events, "tool.call") if call["kind"] != "other"]
    (child,) = [r["child_agent_id"] for r in of(events, "tool.result") if "child_agent_id" in r]
    assert [call.get("agent_id") for call in calls] == [None, None, child, child, None]
    assert (calls[1]["kind"], calls[2]["command"]) == ("subagent", "wc -l colours.txt")
    assert set(outcomes(events)) == {"ok"} and len(of(events, "user.prompt")) == 1
    own = [event for event in events if event["data"].get("agent_id") == child]
    assert "One colour a line" in json.dumps(vault(box, own, "model.message"))


@every_agent
def test_only_what_is_allowed_or_approved_runs(box, agent):
    (box.folder / "approver.py").write_text(APPROVER)
    commands = ["touch denied", "touch started", "touch asked"]
    report, events = play(
        box,
        agent,
        {"steps": [{"shell": command} for command in commands]},
        env=box.policy(NO_TOUCHING),
        before="python ../approver.py >/dev/null 2>&1 &",
    )
    assert sorted(path.name for path in box.project.iterdir()) == ["asked", "started"]
    assert outcomes(events) == ["denied", "ok", "ok"]
    assert [data["decision"] for data in of(events, "policy.decision")] == ["deny", "allow", "ask"]
    assert "Hushtrail denied this call" in report["steps"][0]["result"]


@pytest.mark.parametrize("model", [[], ["--model", "gpt-5.5"]], ids=["code mode", "direct"])
def test_codex_rollout_fills_in_what_its_hooks_leave_out(box, model):
    steps = [
        {"tool": {"name": "exec_command", "input": {"cmd": "pwd", "workdir": "sub"}}},
        {"write": {"path": ".env", "content": "COLOUR=plum-tree\nSHADE=fig-leaf\n"}},
        {"shell": "cat >> .env <<EOF\nTINT=lime-stone\nEOF"},
        {"write": {"path": "sub/a.txt/b.txt", "content": "a file is in the way\n"}},
        {"shell": "touch asked"},
    ]
    policy = box.policy(NO_TOUCHING + "approvals: {timeout_s: 1}\n")
    script = {"files": {"sub/a.txt": ""}, "steps": steps}
    _, events = play(box, "codex", script, *model, env=policy)
    assert outcomes(events) == ["ok", "ok", "ok", "failed", "denied"]
    assert not (box.project / "asked").exists()
    assert vault(box, events, "policy.decision")[0] == {"command": "pwd", "workdir": "sub"}
    kept = json.dumps(vault(box, events))
    assert not any(value in kept for value in ("plum-tree", "fig-leaf", "lime-stone"))


def test_a_resumed_gemini_session_repeats_nothing(box):
    invalid = {"tool": {"name": "read_file", "input": {"file_path": ""}}}
    _, first = play(box, "gemini", {"steps": [invalid]})
    assert outcomes(first) == ["failed"]  # though it fired no hook
    (box.folder / "run.trail").unlink()
    again = {"prompt": "Again.", "steps": [{"shell": "true"}]}
    _, events = play(box, "gemini", again, "--arg=--resume", "--arg=latest")
    assert events[0]["data"]["continues"] == first[0]["run_id"]
    assert len(of(events, "model.message")) == 2 and outcomes(events) == ["ok"]
