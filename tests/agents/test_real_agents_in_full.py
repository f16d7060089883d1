"""Each real agent's row in the docs, and what is particular to Hermes, Pi and Copilot CLI."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from tests.agents import table
from tests.agents.support import of, outcomes, token, vault
from tests.support.lengths import sized
from tests.support.programs import ROOT, agents_prefix

POLICY = """extends: default
rules:
  - {id: no-touch, decision: deny, reason: Not that one., command: touch denied}
  - {id: ask-touch, decision: ask, reason: Ask first., command: touch yes*|no*|none*}
  - {id: not-there, decision: deny, reason: Not there., path: sub/kept.txt}
approvals: {timeout_s: 3}
"""
HELD = [f"{answer}{n}" for n in range(sized(1, 17)) for answer in ("yes", "none", "no")]
ODD = {"error", "capture.gap", "trace.tamper", "input.opaque"}


def play(box, agent, steps, *options, before="true", after="true"):
    """Return the rig's report and each run's events, the oldest run first."""
    script = box.folder / "script.json"
    script.write_text(json.dumps({"prompt": "Work.", "steps": steps}))
    env = {"HUSHTRAIL_HOME": box.home.root, **box.policy(POLICY)}
    command = [sys.executable, ROOT / "tests" / "rig" / "rig.py", agent, *options]
    command += ["--npm-prefix", agents_prefix(agent), "--script", script]
    command += ["--home", box.user_home, "--cwd", box.project, f"--timeout={sized(200, 1000)}"]
    command += ["--before", f"hushtrail setup --agent {agent} && {before}"]
    command += ["--after", f"{after} && hushtrail down"]
    command += [f"--env={name}={value}" for name, value in env.items()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    runs = runs_of(box)
    assert {run[0]["data"]["agent"] for run in runs} == {agent}
    return json.loads(done.stdout), runs


def runs_of(box, **options):
    ids = [run["run_id"] for run in box.json("runs", **options) if "/" not in run["run_id"]]
    runs = [[record["event"] for record in box.json("show", each, **options)] for each in ids]
    return sorted(runs, key=lambda events: events[0]["data"].get("occurred_at", events[0]["time"]))


def imported(box, agent):
    """The same sessions, in a home that has not seen them."""
    env = {"HUSHTRAIL_HOME": str(box.folder / "other")}
    try:
        box.cli("import", "--agent", agent, env=env)
        assert not any(file["run_id"] for file in box.json("import", "--agent", agent, env=env))
        return runs_of(box, env=env)
    finally:
        box.cli("down", env=env)


@contextmanager
def approver(box):
    """Answer each held call as its file's name says. Gives the answers that were taken."""
    answers, is_over = {}, threading.Event()

    def answer():
        while not is_over.wait(0.1):
            with suppress(HushtrailError), Channel(start=False) as channel:
                for held in (
                    channel.call(requests.ListApprovals()) if control.status(box.home) else ()
                ):
                    name = held.arguments["command"].split()[1]
                    if not name.startswith("none"):
                        channel.call(requests.AnswerApproval(held.id, name.startswith("yes")))
                        answers[name] = name.startswith("yes")

    (thread := threading.Thread(target=answer)).start()
    try:
        yield answers
    finally:
        is_over.set()
        thread.join()


def by_command(events, event_type):
    commands = {call["call_id"]: call.get("command") for call in of(events, "tool.call")}
    return {commands[data["call_id"]]: data for data in of(events, event_type)}


def check_held(events, folder, answers):
    approvals, results = by_command(events, "approval"), by_command(events, "tool.result")
    assert len(of(events, "approval")) == len(HELD) and set(answers.values()) == {True, False}
    for name in HELD:
        approval, result = approvals[f"touch {name}"], results[f"touch {name}"]
        has_run = (folder / name).exists()
        assert has_run == answers.get(name, False) == (approval["decision"] == "approve"), name
        is_unanswered = approval["channel"] == "timeout" or approval["decision"] == "unknown"
        assert is_unanswered == (name not in answers), name
        assert (result["outcome"] == "ok") == has_run, name


def shell(*commands):
    return [{"shell": command} for command in commands]


def common_steps(secret):
    note = [{"write": {"path": "note.txt", "content": "first line\nsecond line\n"}}]
    (held, reads) = [f"touch {name}" for name in HELD], [{"read": "note.txt"}, {"read": "missing"}]
    return note + reads + shell(f"echo {secret}", "touch denied", *held)


def check_common(box, events, answers, secret):
    kinds = [call["kind"] for call in of(events, "tool.call")]
    start = kinds.index("write")
    assert kinds[start : start + 3] == ["write", "read", "read"]
    assert outcomes(events)[start : start + 5] == ["ok", "ok", "failed", "ok", "denied"]
    assert not (box.project / "denied").exists() and not ODD & {e["type"] for e in events}
    assert len(of(events, "user.prompt")) == 1
    check_held(events, box.project, answers)
    box.cli("match", events[0]["run_id"], "note.txt")
    box.cli("export", events[0]["run_id"], "-o", bundle := box.folder / "run.trail")
    box.cli("verify", bundle)
    assert secret not in json.dumps(vault(box, events))
    assert secret.encode() not in box.written(bundle)


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode"])
def test_the_docs_say_what_is_recorded(box, agent):
    _, (events,) = play(box, agent, table.STEPS)
    (past,) = imported(box, agent)
    table.check_row(box, agent, events, past)
    assert any("agent_id" in call for call in of(past, "tool.call"))


@pytest.mark.faults
def test_hermes(box):
    code = "from hermes_tools import terminal\nterminal('touch denied')\nterminal('echo inside')"
    steps = table.STEPS + common_steps(secret := token())
    steps += shell("mkdir sub && cd sub", "cd nowhere", "touch kept.txt")
    steps += [{"write": {"path": "kept.txt", "content": ""}}]
    steps += [{"tool": {"name": "execute_code", "input": {"code": code}}}]
    with approver(box) as answers, TemporaryDirectory() as short:  # for `execute_code`'s socket
        _, (events, subagents, *_) = play(box, "hermes", steps, f"--env=TMPDIR={short}")
    check_common(box, events, answers, secret)
    assert outcomes(events)[-7:] == ["ok", "failed", "denied", "denied", "ok", "denied", "ok"]
    assert of(events, "tool.call")[-1]["command"] == "echo inside"
    assert not list((box.project / "sub").iterdir())
    assert subagents[-1]["type"] == "run.final" and not of(subagents, "user.prompt")

    past = imported(box, "hermes")[0]
    table.check_row(box, "hermes", events, past)
    assert len(of(past, "tool.call")) == len(steps)
    assert [gap["missed"] for gap in of(past, "capture.gap")] == [2]


@pytest.mark.faults
def test_pi(box):
    steps = table.STEPS[:1] + common_steps(secret := token())
    screen = [sys.executable, Path(__file__).with_name("pi_screen.py")]
    screen.append(agents_prefix("pi") / "node_modules" / ".bin" / "pi")
    after = f"mkdir again && cd again && {' '.join(map(str, screen))}"
    with approver(box) as answers:
        _, (events, on_screen) = play(box, "pi", steps, after=after)
    check_common(box, events, answers, secret)

    answers = {name: name.startswith("yes") for name in HELD if not name.startswith("none")}
    check_held(on_screen, box.project / "again", answers)
    past, past_on_screen = imported(box, "pi")
    for each in (on_screen, past_on_screen):
        typed = "echo typed; exit 4"
        assert by_command(each, "tool.call")[typed]["late"]
        assert by_command(each, "tool.result")[typed]["exit_code"] == 4
    table.check_row(box, "pi", events, past)
    assert not any(file["calls"] for file in box.json("import"))


@pytest.mark.faults
def test_copilot_in_a_project_that_has_claude_codes_hooks_too(box):
    steps = table.STEPS + common_steps(secret := token()) + shell("rmdir absent")
    both = "hushtrail setup --agent claude-code --project"
    with approver(box) as answers:
        _, (events,) = play(box, "copilot", steps, "--arg=--deny-tool=shell(rmdir)", before=both)
    check_common(box, events, answers, secret)
    assert len(of(events, "tool.call")) == len(steps) + 1 and outcomes(events)[-1] == "rejected"
    assert len(of(events, "model.message")) == len(steps) + 3

    (past,) = imported(box, "copilot")
    table.check_row(box, "copilot", events, past)
    assert outcomes(past) == [each.replace("denied", "rejected") for each in outcomes(events)]
    assert not any(file["calls"] for file in box.json("import"))


def test_copilot_through_claude_codes_hooks_alone_and_resumed(box):
    only = "hushtrail uninstall && hushtrail setup --agent claude-code --project"
    _, (events,) = play(box, "copilot", shell("exit 3", "touch denied"), before=only)
    assert outcomes(events) == ["failed", "denied"] and not (box.project / "denied").exists()

    search = shell("hushtrail search marmots --dry-run --json")
    report, (_, resumed) = play(box, "copilot", search, "--arg=--continue", "--no-trust")
    assert resumed[0]["data"]["continues"] == events[0]["run_id"] and outcomes(resumed) == ["ok"]
    assert len(of(resumed, "model.message")) == 2 and '"harness"' in report["steps"][0]["result"]
