"""`setup`, `uninstall` and `doctor` for every agent."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from hushtrail.agents import hook_files
from hushtrail.agents.installers import Site
from hushtrail.agents.registry import DIALECTS
from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home

EVERY_AGENT = [f"--agent={name}" for name in DIALECTS]
HERMES = DIALECTS["hermes"].installer


def hook_findings(box, code=0):
    findings = box.json("doctor", code=code)
    return [(f["level"], f["message"]) for f in findings if f["check"] == "D-HOOKS"]


@pytest.mark.parametrize("where", [[], ["--project"]])
def test_setup_repeats_and_uninstall_leaves_nothing(box, where):
    agents = [name for name in EVERY_AGENT if not (where and name.endswith(("hermes", "copilot")))]
    first = box.cli("setup", *agents, *where).stdout
    assert first.count("hooks added") == len(agents) and "/hooks" in first
    assert box.cli("setup", *agents, *where).stdout.count("already set up") == len(agents)
    warned = [text.split()[0] for level, text in hook_findings(box) if level != "ok"]
    assert warned == (["Codex"] if where else ["Codex", "Hermes"])
    assert box.cli("uninstall", *where).stdout.count("hooks removed") == len(agents)
    assert not [*box.user_home.iterdir(), *box.project.iterdir()]


def test_setup_finds_the_installed_agents_and_goes_on_past_a_broken_file(box):
    for folder in (".gemini", ".cursor", ".hermes"):
        (box.user_home / folder).mkdir()
    (broken := box.user_home / ".gemini" / "settings.json").write_text("{\n,")
    done = box.cli("setup", code=1)
    assert "line 2" in done.stderr and broken.read_text() == "{\n,"
    assert [line.split(":")[0] for line in done.stdout.split("\n") if "added" in line] == [
        "Cursor",
        "Hermes",
    ]
    assert json.loads((box.user_home / ".cursor" / "hooks.json").read_text())["version"] == 1
    assert [level for level, _ in hook_findings(box, code=1)] == ["fail", "ok", "warn"]
    assert "Leave out --project" in box.cli("setup", "--agent=hermes", "--project", code=1).stderr


def test_a_plugin_file_that_is_not_ours_is_left_alone(box):
    path = box.user_home / ".config" / "opencode" / "plugins" / "hushtrail.js"
    box.cli("setup", "--agent=opencode")
    path.write_text(path.read_text() + "// edited\n")
    assert "is edited" in hook_findings(box, code=1)[0][1]
    path.write_text("// mine\n")
    assert "left alone" in box.cli("setup", "--agent=opencode", code=1).stderr
    box.cli("uninstall")
    assert path.read_text() == "// mine\n"


def test_a_trusted_entry_outlasts_a_move_of_python(box, monkeypatch):
    box.cli("setup", "--agent=codex", "--agent=hermes")
    hooks = json.loads((box.user_home / ".codex" / "hooks.json").read_text())["hooks"]
    line = f'/bin/sh -c \'test ! -f "$0" || . "$0"\' {box.home.hook}/hushtrail-hook.sh codex'
    entry = {"type": "command", "command": line, "timeout": 3600}
    entry["statusMessage"] = (
        "Hushtrail. If this stays, the call is held: run hushtrail approvals list"
    )
    assert hooks["PreToolUse"] == [{"hooks": [entry]}]  # to change this, every user must trust anew

    monkeypatch.setattr(hook_files, "hook_python", lambda: str(box.folder / "gone" / "python"))
    hook_files.install(box.home, "open", "0.1.0")
    config = yaml.safe_load((box.user_home / ".hermes" / "config.yaml").read_text())
    words = shlex.split(config["hooks"]["pre_llm_call"][0]["command"])  # Hermes has no shell
    payload = json.dumps({"hook_event_name": "pre_llm_call", "session_id": "s1"})
    subprocess.run(words, input=payload.encode(), env=box.env, check=True)
    assert box.events(of="user.prompt")

    (box.home.hook / hook_files.SCRIPT).unlink()
    assert [level for level, _ in hook_findings(box, code=1)] == ["fail", "fail"]
    (box.home.hook / hook_files.LAUNCHER).unlink()
    subprocess.run(words, input=b"", env=box.env, check=True)


def hermes_command(home):
    return hook_files.stable_command(Home(Path(home)), "hermes")


def test_a_users_command_that_mentions_our_files_is_not_ours(box):
    ours = [make(box.home, "codex") for make in (hook_files.command, hook_files.stable_command)]
    theirs = [f"sha256sum {box.home.hook}/hushtrail-hook.{kind} >> sums" for kind in ("py", "sh")]
    assert list(filter(hook_files.is_ours, ours + theirs)) == ours


def hermes_site(tmp_path, text):
    (path := tmp_path / "config.yaml").write_bytes(text.encode())
    command = hermes_command("/a #b: é")
    return Site(path, command, hook_files.is_ours, tmp_path / "receipts", command)


@pytest.mark.parametrize("saved", [str, lambda t: "\ufeff" + t.replace("\n", "\r\n"), str.rstrip])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment\n",
        "model: m  # mine\n\n# the end\n",
        "---\nprompt: |\n  two\n  lines\n\nmodel: m\n",
        "hooks: {}\nmodel: m\n",
        "hooks:\nmodel: m\n",
        "hooks:  # none yet\n  # pre_tool_call: []\nmodel: m\n",
        "hooks:\n  pre_tool_call: []\n",
        "hooks:\n  pre_tool_call:\n  - command: mine\n    timeout: 5  # s\n\n# next\nmodel: m\n",
        "hooks:\n    post_tool_call:\n        - command: mine\n    other:\n        - command: x\n",
        "hooks: {pre_tool_call: [{command: mine}]}\n",
        '{"model": "m"}\n',
    ],
)
def test_hermes_config_comes_back_byte_for_byte(tmp_path, text, saved):
    site = hermes_site(tmp_path, saved(text))
    assert HERMES.add(site) and not HERMES.add(site)
    config = yaml.safe_load(site.path.read_bytes())
    assert config["hooks"]["pre_tool_call"][-1] == {"command": site.command, "timeout": 300}
    assert HERMES.inspect(site) == ({site.command}, None, False)
    moved = site._replace(command=hermes_command("/new"), gate=hermes_command("/new"))
    assert HERMES.add(moved) and HERMES.inspect(site).commands == {moved.command}
    assert HERMES.remove(site) and not HERMES.remove(site)
    assert site.path.read_bytes().decode() == saved(text)


def test_our_hooks_are_found_after_hermes_has_saved_its_config_anew(tmp_path):
    site = hermes_site(tmp_path, "model: m\n")
    HERMES.add(site)
    site.path.write_text(yaml.safe_dump(yaml.safe_load(site.path.read_text())))
    assert not HERMES.add(site) and HERMES.remove(site)
    assert site.path.read_text() == "model: m\n"


@pytest.mark.parametrize(
    "text",
    [
        "key: [hunter2\n",
        "- hunter2\n",
        "hooks: hunter2\n",
        "a: &x {}\nb: *x\nhooks: {<<: {pre_tool_call: [hunter2]}}\n",
    ],
)
def test_a_hermes_config_that_cannot_be_edited_is_left_alone(tmp_path, text):
    site = hermes_site(tmp_path, text)
    with pytest.raises(HushtrailError, match=r"line \d.*left alone") as refusal:
        HERMES.add(site)
    assert "hunter2" not in str(refusal.value) and site.path.read_text() == text
