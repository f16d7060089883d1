"""Each real agent, started as docs/gateway.md says."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from hushtrail.agents.registry import DIALECTS
from tests.gateway.provider import events, runs
from tests.support.programs import ROOT, agents_prefix

# These put each agent on its own provider, as for a user, where the rig would use one of its own.
AS_INSTALLED = {
    "codex": [
        *("--arg=--config=model_provider=openai", "--env=CODEX_API_KEY=dummy-key"),
        "--model=gpt-5.5",  # in code mode its calls get other ids
    ],
    "opencode": ["--model=anthropic/claude-sonnet-4-5"],
}


def recipe(dialect):
    """The documented line, as options of the rig."""
    docs = (ROOT / "docs/gateway.md").read_text()
    words = shlex.split(re.search(rf"(?m)^\| {dialect.title} \|.*`(.+)` \|$", docs)[1])
    start = words.index(dialect.program)
    return [*(f"--env={w}" for w in words[:start]), *(f"--arg={w}" for w in words[start + 1 :])]


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode"])
def test_the_documented_line_sends_every_call_through_the_gateway(box, agent):
    serve = "hushtrail gateway serve --upstream $RIG_MOCK_URL"
    before = (
        f"hushtrail setup --agent {agent} && {{ setsid {serve} > ~/gateway.log 2>&1 & }} && "
        "until grep -q forwards ~/gateway.log; do sleep 0.1; done"
    )
    rig = [sys.executable, ROOT / "tests/rig/rig.py", agent, "--npm-prefix", agents_prefix(agent)]
    rig += ["--home", box.user_home, "--cwd", box.project, "--before", before]
    rig += ["--script", ROOT / "tests/rig/scripts/subagent.json", "--after", "hushtrail down"]
    rig += [f"--env=HUSHTRAIL_HOME={box.home.root}", "--env=ANTHROPIC_API_KEY=dummy-key"]
    rig += [*AS_INSTALLED.get(agent, []), *recipe(DIALECTS[agent])]
    done = subprocess.run(rig, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    report, exchanges = json.loads(done.stdout), events(box, "model.exchange")
    assert len(exchanges) == report["model_requests"] and "Reconnecting" not in report["stderr"]
    if agent == "gemini":  # its requests name no session
        return
    assert [run.origin for run in runs(box)] == ["hook"]
    asked = {u["call_id"]: each.get("agent_id") for each in exchanges for u in each["tool_uses"]}
    assert asked == {call["call_id"]: call.get("agent_id") for call in events(box, "tool.call")}
    assert any(asked.values())
