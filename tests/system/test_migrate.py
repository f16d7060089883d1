"""`migrate --system`, and the pinning of a policy."""

import json

import pytest

from tests.support.programs import need
from tests.system.machine import CLIENT_FILE, PYTHON, SCRATCH, VENV, call

UNIT = "/etc/systemd/system/hushtrail.service"
RULE = "rules: [{id: no-make, decision: deny, command: make, reason: Not here.}]\n"


def name_policy(machine, name):
    machine.path("/etc/hushtrail").mkdir(0o755, exist_ok=True)
    machine.write(CLIENT_FILE, json.dumps({"policy": name}))


def test_it_says_what_it_did_and_can_be_repeated(fresh):
    assert "sudo hushtrail migrate --system" in fresh.cli("alice", "migrate", "--system", code=1)
    first = fresh.sh("root", f"umask 077; {PYTHON} -m hushtrail migrate --system")
    assert "Added the system user" in first and "sudo hushtrail signer serve" in first
    modes = fresh.sh("root", f"stat -c '%U %a' /var/lib/hushtrail /etc/hushtrail {CLIENT_FILE}")
    assert modes.splitlines() == ["hushtrail 700", "root 755", "root 644"]
    fresh.sh("root", "echo 'idle_timeout_s: 60' >> /var/lib/hushtrail/signer.yaml")
    again = fresh.migrate()
    assert "Added" not in again and "Wrote" not in again
    assert "idle_timeout_s" in fresh.path("/var/lib/hushtrail/signer.yaml").read_text()


def test_systemd_accepts_the_unit(machine):
    assert machine.run("root", need("systemd-analyze"), "verify", UNIT) == ""


@pytest.mark.fresh
def test_where_systemd_runs_the_unit_is_enabled_and_restarted(fresh):
    """No systemd can run in the namespace, so a script notes the calls that it would get."""
    fresh.migrate()
    fresh.start_signer()
    fresh.write(f"{SCRATCH}/systemctl", f'#!/bin/sh\necho "$@" >> {SCRATCH}/calls\n', 0o755)
    fresh.sh("root", f"mount -n --bind {SCRATCH}/systemctl {need('systemctl')}")
    fresh.path("/run/systemd/system").mkdir(parents=True)
    assert f"restarted hushtrail.service (pid {fresh.signer.pid})" in fresh.migrate()
    calls = fresh.path(f"{SCRATCH}/calls").read_text().splitlines()
    assert calls == ["daemon-reload", "enable hushtrail.service", "restart hushtrail.service"]
    assert "sudo systemctl stop hushtrail" in fresh.cli("alice", "down", code=1)


def test_a_changed_policy_takes_effect_only_once_it_is_pinned(fresh):
    name_policy(fresh, "policy.yaml")
    fresh.write("/etc/hushtrail/policy.yaml", "extends: base.yaml\n")
    fresh.write("/etc/hushtrail/base.yaml", RULE)
    assert "Pinned the policy /etc/hushtrail/policy.yaml" in fresh.migrate()
    fresh.cli("alice", "setup", "--agent", "claude-code")
    fresh.write("/etc/hushtrail/base.yaml", "content_capture: full\n")
    fresh.start_signer()
    assert fresh.hook("alice", call("s", "make")) == "deny"
    assert "The change is not in force" in fresh.cli("alice", "doctor")
    assert f"sudo kill {fresh.signer.pid}" in fresh.migrate()
    fresh.stop_signer()
    fresh.start_signer()
    assert fresh.hook("alice", call("s", "make")) == "allow"
    (start,) = fresh.events("alice", of="run.start")
    assert (start["policy"], start["content_capture"]) == ("/etc/hushtrail/policy.yaml", "full")


def test_what_others_could_change_is_refused_before_anything_is_done(fresh):
    folder, package = f"{SCRATCH}/policies", f"{VENV}/lib/*/site-packages/hushtrail"
    fresh.path(folder).mkdir(0o755)
    fresh.write(f"{folder}/team.yaml", "extends: base.yaml\n")
    fresh.write(f"{folder}/base.yaml", RULE)
    name_policy(fresh, f"{folder}/team.yaml")
    for spoil, mend, path in [
        ("chown alice", "chown -h root", f"{folder}/team.yaml"),
        ("chmod g+w", "chmod go-w", f"{folder}/base.yaml"),
        ("chmod o+w", "chmod go-w", folder),
        ("chown alice", "chown -h root", f"{package}/errors.py"),
        ("chmod o+w", "chmod go-w", f"{VENV}/pyvenv.cfg"),
        ("chown alice", "chown -h root", CLIENT_FILE),
    ]:
        path = fresh.sh("root", f"{spoil} {path}; echo {path}").strip()
        assert f"sudo {mend} {path}`" in fresh.migrate(code=1)
        fresh.sh("root", f"{mend} {path}")
    fresh.sh("root", f"chmod 700 {VENV}")
    assert "other users cannot run this installation" in fresh.migrate(code=1)
    fresh.sh("root", f"chmod 755 {VENV}")
    fresh.write(CLIENT_FILE, '{"polcy": "x"}')
    assert "polcy" in fresh.migrate(code=1)
    assert "hushtrail" not in fresh.path("/etc/passwd").read_text()
    assert not fresh.path("/var/lib/hushtrail").exists()
