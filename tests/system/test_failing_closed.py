"""Without its signer, a hook denies, and the outage becomes a gap."""

import json
import shlex
from contextlib import contextmanager

import pytest

from hushtrail.agents.registry import DIALECTS
from tests.support.sandbox import eventually
from tests.system.machine import CLIENT_FILE, PYTHON, SCRATCH, SOCKET, call, event


@contextmanager
def changed(machine, name, text, mode=0o644):
    before = machine.path(name).read_text()
    machine.write(name, text, mode)
    try:
        yield
    finally:
        machine.write(name, before)


def notes_of(machine, user):
    return list(machine.path(f"{SCRATCH}/{user}").glob(".local/state/hushtrail/*/missed/*"))


def test_a_stopped_signer_denies_and_the_next_hook_leaves_a_gap(machine):
    machine.hook("alice", call("outage"))
    machine.stop_signer()
    assert not machine.path(SOCKET).exists()
    assert [machine.hook("alice", call("outage")) for _ in range(2)] == ["deny", "deny"]
    assert "sudo hushtrail signer serve" in machine.cli("alice", "up", code=1)
    assert "hooks deny every call" in machine.cli("alice", "status")
    assert "fail  D-SIGNER" in machine.cli("alice", "doctor", code=1)
    machine.start_signer("hushtrail")
    machine.hook("alice", event("SessionEnd", "outage"))
    assert notes_of(machine, "alice") == []
    *_, final = events = machine.events("alice")
    gaps = [each["data"]["missed"] for each in events if each["type"] == "capture.gap"]
    assert gaps == [2] and final["type"] == "run.final"
    machine.cli("alice", "export", "last", "-o", f"{SCRATCH}/alice/gap.trail")
    machine.cli("alice", "verify", f"{SCRATCH}/alice/gap.trail", code=3)


def test_a_command_hands_over_notes_too_but_only_its_users(machine):
    machine.hook("bob", call("read-next"))
    machine.stop_signer()
    machine.hook("bob", call("read-next"))
    machine.start_signer()
    machine.cli("root", "runs", env={"HOME": f"{SCRATCH}/bob"})
    assert len(notes_of(machine, "bob")) == 1
    assert [gap["missed"] for gap in machine.events("bob", of="capture.gap")] == [1]
    assert notes_of(machine, "bob") == []


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", '{"policy": "default"}', '{"socket": 1, "uid": 1}', "[" * 100_000, "\0"],
    ids=range(7),
)
def test_a_damaged_client_file_denies(machine, text):
    with changed(machine, CLIENT_FILE, text):
        assert machine.hook("bob", call("damaged")) == "deny"


@pytest.mark.parametrize("mode", [0o666, 0o600])
def test_a_client_file_with_the_wrong_mode_denies(machine, mode):
    with changed(machine, CLIENT_FILE, machine.path(CLIENT_FILE).read_text(), mode):
        assert machine.hook("bob", call("mode")) == "deny"
        assert "sudo hushtrail migrate --system" in machine.cli("bob", "runs", code=1)


def test_a_client_file_as_an_editor_saves_it_is_read(machine):
    text = "\ufeff\n" + machine.path(CLIENT_FILE).read_text().replace("\n", "\r\n\t")
    with changed(machine, CLIENT_FILE, text):
        assert machine.hook("bob", call("edited")) == "allow"


def test_nothing_is_sent_to_another_users_program(machine):
    socket = f"{SCRATCH}/alice/other.sock"
    listener = machine.start("alice", PYTHON, "-uc", f"""
import os, socket
server = socket.socket(socket.AF_UNIX)
server.bind({socket!r})
os.chmod({socket!r}, 0o666)
server.listen()
print()
print(server.accept()[0].recv(100))
""")  # fmt: skip
    listener.stdout.readline()
    named = json.loads(machine.path(CLIENT_FILE).read_text()) | {"socket": socket}
    with changed(machine, CLIENT_FILE, json.dumps(named)):
        assert machine.hook("alice", call("peer")) == "deny"
    assert listener.stdout.readline() == b"b''\n"


def test_damaged_or_missing_hook_files_deny(machine):
    machine.stop_signer()
    with changed(machine, "/etc/hushtrail/hook/settings.json", "{"):
        assert machine.start_hook("bob", call("files")).wait() == 2
    command = machine.hook_command("bob").replace("hushtrail-hook.py", "gone.py")
    assert "migrate --system" in machine.sh("bob", command, code=2)


def test_hooks_from_dev_mode_follow_the_migration_and_its_undoing(fresh):
    fresh.cli("alice", "setup", "--agent", "claude-code")
    fresh.hook("alice", call("s"))
    try:
        (dev_run,) = fresh.json("alice", "runs")
    finally:
        fresh.migrate()
    home = fresh.path(f"{SCRATCH}/alice/.local/state/hushtrail")
    assert json.loads((home / "hook/settings.json").read_text())["fail_mode"] == "open"
    assert fresh.hook("alice", call("s")) == "deny"
    eventually(lambda: not (home / "run/signer.sock").exists())
    fresh.start_signer()
    assert fresh.hook("alice", call("s")) == "allow"
    (run,) = fresh.json("alice", "runs")
    assert run["gaps"] == 1 and run["run_id"] != dev_run["run_id"]
    assert fresh.events("alice", of="run.start")[0]["os_user"] == "alice"

    fresh.cli("alice", "setup", "--agent", "claude-code")
    fresh.stop_signer()
    fresh.sh("root", "rm -r /etc/hushtrail")
    assert fresh.hook("alice", call("s")) == "allow"
    try:
        assert [run["run_id"] for run in fresh.json("alice", "runs")] == [dev_run["run_id"]]
    finally:
        fresh.cli("alice", "down")


def test_every_agent_is_refused_through_the_systems_launcher(machine):
    machine.stop_signer()
    stored = json.loads(machine.path("/etc/hushtrail/hook/settings.json").read_text())
    for agent, dialect in DIALECTS.items():
        name, refusal = next(iter(stored["agents"][agent]["refusals"].items()))
        payload = shlex.quote(json.dumps({dialect.event_key: name, dialect.session_key: "any"}))
        line = f"echo {payload} | sh /etc/hushtrail/hook/hushtrail-hook.sh {agent}"
        said = machine.sh("bob", line, env={"HUSHTRAIL_HOME": f"{SCRATCH}/bob/apart"})
        reply, _ = json.JSONDecoder().raw_decode(said)
        assert refusal and json.loads(refusal).items() <= reply.items()
