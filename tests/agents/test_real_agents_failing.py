"""What each real agent does when its hook fails under `fail_mode: closed`."""

import json
import subprocess
import sys

import pytest

from hushtrail.agents import hook_files
from tests.agents.support import NO_TOUCHING
from tests.support.programs import ROOT, agents_prefix

# Put ahead of the hook: a prompt finds no signer, and one call has the hook and its shell killed.
FAULTS = """
import io, os, sys
given = sys.stdin.buffer.read()
sys.stdin = io.TextIOWrapper(io.BytesIO(given))
def is_any(*events):
    return any(b'"hook_event_name":"%b"' % event in given for event in events)
if is_any(b"UserPromptSubmit", b"BeforeAgent", b"chat.message"):
    os.environ["HUSHTRAIL_SIGNER"] = os.path.expanduser("~/nobody.sock")
if is_any(b"PreToolUse", b"BeforeTool", b"tool.execute.before") and b"touch killed" in given:
    os.kill(os.getppid(), 9)
    os.kill(os.getpid(), 9)
"""
SHOWING_MESSAGES = {"claude-code": ["--arg=--output-format=stream-json", "--arg=--verbose"]}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode"])
def test_a_killed_hook_stops_its_call_and_an_outage_is_shown(box, agent):
    box.configure("fail_mode: closed")
    steps = [{"shell": f"touch {name}"} for name in ("killed", "denied", "allowed")]
    script = box.folder / "script.json"
    script.write_text(json.dumps({"prompt": "Work.", "final": "Done.", "steps": steps}))
    (box.folder / "faults.py").write_text(FAULTS)
    hook = box.home.hook / hook_files.SCRIPT
    before = f"hushtrail setup --agent {agent} && hushtrail up && cat {hook} >> ../faults.py"
    # With GITHUB_SHA, Gemini CLI strips the hook's environment.
    env = {"HUSHTRAIL_HOME": box.home.root, "GITHUB_SHA": "1", **box.policy(NO_TOUCHING)}
    rig = [sys.executable, ROOT / "tests/rig/rig.py", agent, "--npm-prefix", agents_prefix(agent)]
    rig += ["--home", box.user_home, "--cwd", box.project, "--script", script]
    rig += ["--before", f"{before} && mv ../faults.py {hook}"]
    rig += ["--after", "hushtrail doctor; hushtrail down", *SHOWING_MESSAGES.get(agent, [])]
    rig += [f"--env={name}={value}" for name, value in env.items()]
    done = subprocess.run(rig, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert [path.name for path in box.project.iterdir()] == ["allowed"]
    assert "is hooked" in report["after"]["stdout"]
    if agent != "codex":  # `codex exec` prints no hook's message
        assert "Hushtrail is not recording" in report["output"] + report["stderr"]
