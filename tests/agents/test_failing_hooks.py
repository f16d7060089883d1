"""A hook that crashes, is killed, is gone or is switched off, for every agent."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from hushtrail import doctor
from hushtrail.agents import hook_files, installation
from hushtrail.agents.codex.dialect import _hash as codex_hash
from hushtrail.agents.installers import our_hooks
from hushtrail.agents.registry import DIALECTS
from hushtrail.transport.environment import HOOK_VARIABLES

WITH_COMMANDS = ["claude-code", "codex", "gemini", "cursor", "hermes", "copilot"]
FAULTS = {
    "crash": "raise MemoryError",
    "killed": "import posix; posix.kill(posix.getpid(), 9)",
    "gone": None,
}


@pytest.fixture(autouse=True)
def _no_settings_but_the_boxs(box, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "GEMINI_", "HERMES_", "OPENCODE_", "PI_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(doctor, "_unrunnable", lambda _: None)  # it takes a second, and has tests


def set_up(box, agent, fail_mode="open"):
    """Return the file that has the hooks."""
    box.configure(f"fail_mode: {fail_mode}")
    (change,) = installation.setup(box.home, [agent], None)
    return change.path


def hooks_of(box, agent):
    path = DIALECTS[agent].settings_path(None)
    if agent == "hermes":
        return {event: each[0] for event, each in yaml.safe_load(path.read_text())["hooks"].items()}
    return {place.event: place.hook for place in our_hooks(installation.site_at(box.home, path))}


def fire(box, agent, event=None):
    dialect = DIALECTS[agent]
    event = event or dialect.pre_tool_events[0]
    command = hooks_of(box, agent)[event]["command"]
    argv = shlex.split(command) if agent == "hermes" else ["/bin/sh", "-c", command]
    payload = json.dumps({dialect.event_key: event, dialect.session_key: "s1"})
    env = box.env | {"HUSHTRAIL_SIGNER": str(box.folder / "nobody.sock")}
    options = {"capture_output": True, "text": True, "start_new_session": True}
    return subprocess.run(argv, input=payload, env=env, **options)


def spoil(box, code):
    script = box.home.hook / hook_files.SCRIPT
    script.write_text(code) if code else script.unlink()


def finding(box, agent):
    ((level, message, _),) = doctor._hooks_of(box.home, DIALECTS[agent])
    return level, message


@pytest.mark.parametrize("agent", WITH_COMMANDS)
@pytest.mark.parametrize("at_setup", ["open", "closed"])
def test_under_closed_a_failed_hook_stops_the_call_and_nothing_else(box, agent, at_setup):
    set_up(box, agent, at_setup)
    hook_files.refresh(box.home, "closed", "1")  # as the signer does when it starts
    for fault in FAULTS.values():
        spoil(box, fault)
        done = fire(box, agent)
        assert done.returncode == 2 and "fail_mode is closed" in done.stderr
        assert agent != "hermes" or json.loads(done.stdout)["decision"] == "block"  # all it heeds
        assert fire(box, agent, [*hooks_of(box, agent)][-1]).returncode != 2


@pytest.mark.parametrize(
    ("agent", "switch"),
    [
        ("claude-code", ("onFailure", "block")),
        ("codex", ("onFailure", "block")),
        ("cursor", ("failClosed", True)),
        ("hermes", ("fail_closed", True)),
    ],
)
def test_the_agents_own_switch_follows_fail_mode(box, agent, switch):
    def switched():
        return [event for event, hook in hooks_of(box, agent).items() if switch in hook.items()]

    before = set_up(box, agent).read_text()
    assert not switched()
    box.configure("fail_mode: closed")
    assert finding(box, agent)[0] == "fail"
    set_up(box, agent, "closed")
    assert switched() == [DIALECTS[agent].pre_tool_events[0]] and finding(box, agent)[0] != "fail"
    assert set_up(box, agent).read_text() == before


def test_gemini_is_left_a_denial_even_if_the_shell_is_killed(box):
    set_up(box, "gemini", "closed")
    spoil(box, "import posix; posix.killpg(0, 9)")  # `fire` gives the hook a group of its own
    done = fire(box, "gemini")
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, "")
    assert json.loads(done.stderr)["decision"] == "deny"


@pytest.mark.parametrize(("agent", "reply"), [("gemini", {}), ("cursor", {"permission": "allow"})])
def test_where_silence_would_count_as_a_failure_the_hook_speaks(box, agent, reply):
    set_up(box, agent, "closed")
    event = DIALECTS[agent].pre_tool_events[0]
    payload = json.dumps({"hook_event_name": event, "session_id": "s1", "tool_name": "ls"})
    command = hooks_of(box, agent)[event]["command"]
    said = subprocess.check_output(command, shell=True, input=payload.encode(), env=box.env)
    assert json.loads(said) == reply


@pytest.mark.parametrize(
    ("agent", "event", "field"),
    [
        ("claude-code", "PreToolUse", "systemMessage"),
        ("codex", "UserPromptSubmit", "systemMessage"),
        ("gemini", "BeforeTool", "systemMessage"),
        ("cursor", "postToolUse", "additional_context"),
        ("hermes", "pre_llm_call", "context"),
    ],
)
def test_under_open_the_person_is_told_of_a_missing_signer_or_hook(box, agent, event, field):
    set_up(box, agent)
    replies = [fire(box, agent, event)]
    spoil(box, None)
    for done in [*replies, fire(box, agent, event)]:
        ((name, text),) = json.loads(done.stdout).items()
        assert (done.returncode, name) == (0, field) and "Hushtrail is not recording" in text


def test_gemini_is_asked_to_pass_on_our_variables(box):
    set_up(box, "gemini")
    for hook in hooks_of(box, "gemini").values():
        assert hook["env"] == {name: "${" + name + ":-}" for name in HOOK_VARIABLES}


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("claude-code", ".claude/settings.local.json", '\ufeff{"disableAllHooks": true}\r\n'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}} // off'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["other", COMMAND]}}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false"),
        ("codex", "~/.codex/config.toml", "features.codex_hooks = false"),
        ("codex", "~/.codex/config.toml", '[hooks.state."FILE:stop:0:0"]\nenabled = false'),
        ("pi", "~/.pi/agent/settings.json", '{"extensions": ["-extensions/hushtrail.ts"]}'),
        ("pi", "~/.pi/agent/settings.json", '{"extensions": ["!*.ts"]}'),
    ],
)
def test_doctor_names_the_file_that_turns_the_hooks_off(box, agent, file, text):
    text = text.replace("FILE", str(set_up(box, agent)))
    text = text.replace("COMMAND", json.dumps(hook_files.command(box.home, agent)))
    assert finding(box, agent)[0] != "fail"
    (path := Path(file).expanduser().absolute()).parent.mkdir(exist_ok=True)
    path.write_text(text)
    level, message = finding(box, agent)
    assert level == "fail" and str(path) in message


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude-code", "CLAUDE_CODE_SIMPLE"),
        ("opencode", "OPENCODE_PURE"),
        ("hermes", "HERMES_SAFE_MODE"),
    ],
)
def test_doctor_names_the_variable_that_turns_the_hooks_off(box, agent, name, monkeypatch):
    set_up(box, agent)
    monkeypatch.setenv(name, "1")
    level, message = finding(box, agent)
    assert level == "fail" and name in message


@pytest.mark.parametrize(
    ("old", "new"), [('"*"', '"Bash"'), ('"timeout": 3600', '"timeout": 3600, "async": true')]
)
def test_doctor_fails_on_a_hook_that_would_miss_calls(box, old, new):
    path = set_up(box, "claude-code")
    path.write_text(path.read_text().replace(old, new))
    assert finding(box, "claude-code")[0] == "fail"
    set_up(box, "claude-code")
    assert finding(box, "claude-code")[0] == "ok"


def test_consent_to_an_earlier_command_does_not_count(box):
    path = set_up(box, "hermes")
    given = [{"event": e, "command": h["command"]} for e, h in hooks_of(box, "hermes").items()]
    path.with_name("shell-hooks-allowlist.json").write_text(json.dumps({"approvals": given}))
    assert finding(box, "hermes")[0] == "ok"
    set_up(box, "hermes", "closed")
    assert "does not run the hooks" in finding(box, "hermes")[1]


def test_doctor_sees_that_gemini_distrusts_this_folder(box):
    rules = set_up(box, "gemini").with_name("trustedFolders.json")
    rules.write_text(json.dumps({str(box.folder): "DO_NOT_TRUST"}))
    assert "does not run the hooks" in finding(box, "gemini")[1]
    rules.write_text(
        json.dumps({str(box.folder): "DO_NOT_TRUST", str(box.project): "TRUST_FOLDER"})
    )
    assert finding(box, "gemini")[0] == "ok"


def test_codexs_trust_in_an_entry_that_has_changed_does_not_count(box):
    path = set_up(box, "codex")
    places = our_hooks(installation.site_at(box.home, path))
    keys = {re.sub(r"\B([A-Z])", r"_\1", each.event).lower(): each.hook for each in places}
    line = '[hooks.state."{}:{}:0:0"]\ntrusted_hash = "{}"\n'
    trust = [line.format(path, event, codex_hash(hook)) for event, hook in keys.items()]
    path.with_name("config.toml").write_text("".join(trust))
    assert finding(box, "codex")[0] == "ok"
    set_up(box, "codex", "closed")
    assert "does not run the hooks" in finding(box, "codex")[1]
