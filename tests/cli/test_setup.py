"""setup, uninstall and doctor."""

import json
import subprocess

from hushtrail.agents import hook_files
from hushtrail.settings.files import MAX_BYTES

OWN_HOOK = {"hooks": [{"type": "command", "command": "make fmt"}]}
SETTINGS = json.dumps({"model": "opus", "hooks": {"Stop": [OWN_HOOK]}}, indent=3)


def settings_file(box):
    path = box.user_home / ".claude" / "settings.json"
    path.parent.mkdir(exist_ok=True)
    return path


def test_setup_merges_can_be_repeated_and_uninstall_gives_the_bytes_back(box):
    (path := settings_file(box)).write_text(SETTINGS)
    box.cli("setup")
    once = path.read_text()
    assert "already" in box.cli("setup").stdout and path.read_text() == once
    own, ours = json.loads(once)["hooks"]["Stop"]
    assert own == OWN_HOOK and json.loads(once)["model"] == "opus"
    payload = json.dumps(box.claude("Stop")).encode()
    subprocess.run(ours["hooks"][0]["command"], shell=True, input=payload, env=box.env, check=True)
    box.cli("uninstall")
    assert path.read_text() == SETTINGS and box.events(of="turn.end")


def test_project_hooks_stay_out_of_shared_and_personal_settings(box):
    box.cli("setup", "--agent", "Claude-Code", "--project")
    assert [path.name for path in box.project.glob(".claude/*")] == ["settings.local.json"]
    assert list(box.user_home.iterdir()) == []
    box.cli("uninstall", "--project")
    assert list(box.project.glob(".claude/*")) == []


def test_broken_settings_are_left_alone(box):
    (path := settings_file(box)).write_text('{"model": ')
    assert str(path) in box.cli("setup", code=1).stderr and path.read_text() == '{"model": '


def findings(box, level, **options):
    found = [each for each in box.json("doctor", **options) if each["level"] == level]
    return {each["check"]: f"{each['message']} {each['mend']}" for each in found}


def test_a_fresh_install_is_healthy(hooked):
    healthy = findings(hooked, "ok")
    assert {"D-HOOKS", "D-SIGNER", "D-KEYS", "D-POLICY", "D-DISK", "D-GAPS"} <= set(healthy)
    assert "7 days" in healthy["D-CONTENT-VAULT"]


def test_doctor_says_how_to_mend_each_fault(alone):
    box = alone.box
    box.configure("content: {retain: false}")
    with alone.outage():
        alone.prompt()
    alone.prompt()
    box.home.signing_key.chmod(0o644)
    (box.home.hook / hook_files.SCRIPT).unlink()
    found = box.json("doctor", code=1, env=box.policy("rule: []"))
    said = {each["check"]: f"{each['level']} {each['message']} {each['mend']}" for each in found}
    assert said["D-HOOKS"].startswith("fail") and "hushtrail setup" in said["D-HOOKS"]
    assert said["D-KEYS"].startswith("fail") and "chmod 600" in said["D-KEYS"]
    assert said["D-POLICY"].startswith("fail") and "rules" in said["D-POLICY"]
    assert said["D-GAPS"].startswith("warn") and "hushtrail show" in said["D-GAPS"]
    assert "is off" in said["D-CONTENT-VAULT"]


def test_doctor_names_a_lost_content_key(local):
    local.stop()
    local.home.content_key.unlink()
    failed = findings(local.box, "fail", code=1)
    assert "content.key is missing" in failed["D-SIGNER"] and "D-CONTENT-VAULT" in failed


def test_doctor_notices_that_the_agent_has_turned_hooks_off(hooked):
    path = settings_file(hooked)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"disableAllHooks": True}))
    assert "disableAllHooks" in findings(hooked, "fail", code=1)["D-HOOKS"]


def test_settings_that_the_hooks_would_take_past_the_limit_are_truly_left_alone(box):
    path, text = settings_file(box), json.dumps({"note": "x" * (MAX_BYTES - 100)})
    path.write_text(text)
    assert "left alone" in box.cli("setup", "--agent", "claude-code", code=1).stderr
    assert path.read_text() == text
    box.cli("uninstall")


def test_settings_that_the_hooks_took_past_the_limit_can_be_cleaned(box):
    path, note = settings_file(box), "x" * (MAX_BYTES - 100)
    path.write_text('{"note": "short"}')
    box.cli("setup", "--agent", "claude-code")
    path.write_text(path.read_text().replace("short", note))
    box.cli("uninstall")
    assert json.loads(path.read_text()) == {"note": note}
