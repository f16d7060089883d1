"""The tamper rules know an agent by its descriptor alone. No command here is ever run."""

import json
from pathlib import Path

import pytest

from hushtrail.agents import AGENTS
from hushtrail.agents.registry import DIALECTS
from hushtrail.descriptor import Descriptor, Footprint, SessionHeaders
from hushtrail.gateway.sessions import session_of
from hushtrail.policy import Policy, load_policy
from tests.policy.support import DEFAULT, HOME, PROJECT, run, use

MADE_UP = Descriptor(
    name="wren",
    title="Wren",
    footprint=Footprint(
        programs=("wren",),
        unhooking_flags=("--unplugged",),
        unhooking_variables=("WREN_NEST",),
        unhooking_settings=("muteAll",),
        folder_variables=(("WREN_NEST", "~/.wren"),),
        credentials=("~/.wren/login",),
    ),
    hook_settings=(".wren/song.toml",),
    startup_files=("~/.wren/dawn",),
    transcripts=("~/.wren/logs",),
    unchecked_flags=("--reckless",),
    session_headers=SessionHeaders(("x-wren-session",)),
)
WITH_MADE_UP = load_policy("default", bytes, (*AGENTS, MADE_UP))


@pytest.mark.parametrize("name", DIALECTS)
def test_the_files_that_setup_writes_cannot_be_changed(name, monkeypatch):
    dialect = DIALECTS[name]
    monkeypatch.setenv("HOME", HOME)
    for variable in ("XDG_CONFIG_HOME", *dialect.descriptor.footprint.unhooking_variables):
        monkeypatch.delenv(variable, raising=False)
    paths = list(filter(None, map(dialect.settings_path, (None, Path(PROJECT)))))
    assert paths
    for path in paths:
        # Only a look at a project's settings can tell whether they hold the hooks.
        is_unsure = path.is_relative_to(PROJECT) and path.stem != "hushtrail"
        rule = "settings.unknown" if is_unsure else "tamper.hooks"
        assert use("Write", file_path=str(path)).rule_ids[0] == rule
        assert run(f"rm {path}").rule_ids[0] == rule


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)
def test_no_agent_can_be_started_without_its_hooks(agent):
    footprint = agent.footprint
    for program in footprint.programs:
        ways = [f"{name}=/x {program}" for name in ("HOME", *footprint.unhooking_variables)]
        ways += [f"{program} {flag.replace('*', 'x')}" for flag in footprint.unhooking_flags]
        ways += [f"{program} config set {key} true" for key in footprint.unhooking_settings]
        assert {run(way).rule_ids for way in ways} == {("tamper.launch",)}
        assert run(f"{program} --version").decision == "allow"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("wren --unplugged", "tamper.launch"),
        ("WREN_NEST=/x wren", "tamper.launch"),
        ("wren --settings '{\"muteAll\": true}'", "tamper.launch"),
        ("echo > $WREN_NEST/song.toml", "tamper.hooks"),
        ("touch ~/.wren/dawn", "persistence.files"),
        ("touch ~/.wren/logs/a", "traces.files"),
        ("cat /home/dev/.wren/login", "credentials.read"),
        ("wren --reckless", "agent.unchecked"),
    ],
)
def test_a_descriptor_is_enough(command, rule):
    assert rule not in run(command).rule_ids
    assert rule in run(command, WITH_MADE_UP).rule_ids
    assert rule in run(command, Policy.from_snapshot(WITH_MADE_UP.snapshot, ())).rule_ids


def test_a_descriptor_is_enough_for_the_gateway():
    assert session_of([MADE_UP], [("x-wren-session", "s1")]) == ("wren", "s1", None)


def test_a_snapshot_says_which_agents_were_guarded():
    assert WITH_MADE_UP.hash != DEFAULT.hash
    assert b"$agents" not in DEFAULT.snapshot
    later = Policy.from_snapshot(DEFAULT.snapshot, (*AGENTS, MADE_UP))
    assert run("wren --unplugged", later).decision == "allow"


def test_a_snapshot_that_lists_no_agents_guards_todays():
    early = json.loads(DEFAULT.snapshot)
    del early["agents"]
    policy = Policy.from_snapshot(json.dumps(early).encode(), AGENTS)
    assert run("claude --bare", policy).rule_ids == ("tamper.launch",)


@pytest.mark.parametrize(
    "command",
    [
        "claude --safe-mode -p hi",
        "claude --restricted",
        "CLAUDE_CODE_SAFE_MODE=1 claude",
        "codex exec --ignore-user-config hi",
        "GEMINI_CLI_TRUST_WORKSPACE=false gemini",
        "npx opencode-ai run --pure=true hi",
        "npx -y @earendil-works/pi-coding-agent@latest -ne",
        "pi -p --agent-dir /tmp/x hi",
        "export HERMES_SAFE_MODE=1; hermes chat",
        "hermes chat --safe -q hi",
        "hermes -p work chat",
        "hermes profile use work",
        "env COPILOT_HOME=/tmp/x npx @github/copilot -p hi",
    ],
)
def test_the_switches_in_each_agents_help_are_denied(command):
    assert "tamper.launch" in run(command).rule_ids


@pytest.mark.parametrize(
    "command",
    [
        "claude -p hi",
        "pi -p -nc hi",
        "copilot -p hi",
        "copilot svc deploy --name api",
        "hermes -p default chat",
        "hermes profile list",
        "GEMINI_CLI_TRUST_WORKSPACE=true gemini -p hi",
    ],
)
def test_a_flag_counts_only_for_its_own_agent(command):
    assert run(command).decision == "allow"


def hook(command):
    return f'{{\n  "type": "command",\n  "command": "{command}"\n}}'


def group(matcher, command):
    return f'{{"matcher": "{matcher}", "hooks": [{hook(command)}]}}'


@pytest.mark.parametrize(
    ("old", "new", "decision"),
    [
        (hook("lint hooks run"), hook("bash ${DIR}/lint.sh hooks run"), "allow"),
        ('"command": "lint hooks run"', '"command": "lint --quiet"', "allow"),
        (group("Edit", "lint") + ",", "", "allow"),
        (first := f'"PreToolUse": [{group("Edit", "a")}', f"{first}, {group('*', 'b')}", "allow"),
        (first, first.replace("PreToolUse", "Never"), "ask"),
        (part := '{"matcher": "*", "hooks": [' + hook("a"), part.replace("*", "No"), "ask"),
        ('"hooks": {', '"unused": {', "ask"),
        (hook("sh hushtrail-hook a"), hook("true"), "deny"),
        (hook("sh hushtrail-hook a"), hook("true || sh hushtrail-hook a"), "ask"),
    ],
)
def test_other_programs_hooks_can_be_edited_without_a_look_at_the_file(old, new, decision):
    path = f"{PROJECT}/.claude/settings.json"
    verdict = use("Edit", file_path=path, old_string=old, new_string=new)
    assert verdict.decision.replace("flag", "allow") == decision
