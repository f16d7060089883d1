"""What an agent's user can and cannot do to the system signer."""

import os
import subprocess

import pytest

from hushtrail.agents.registry import DIALECTS
from tests.system.machine import DENIED, PEOPLE, PYTHON, SCRATCH, call, decision_of, event

HOME = "/var/lib/hushtrail"
ASK = """
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol.requests import *
from hushtrail.protocol.steps import *
try:
    Channel().call({})
    print("done")
except HushtrailError as error:
    print(error.code)
"""


def ask(machine, user, request):
    return machine.run(user, PYTHON, "-c", ASK.format(request)).strip()


@pytest.mark.fresh
def test_a_user_records_reads_exports_and_verifies_their_own_run(machine):
    secret = "ghp_" + os.urandom(18).hex()
    assert machine.hook("alice", call("own", f"echo {secret}")) == "allow"
    assert machine.hook("alice", call("own", DENIED)) == "deny"
    machine.hook("alice", event("SessionEnd", "own"))
    (start,) = machine.events("alice", of="run.start")
    assert (start["os_user"], start["fail_mode"]) == ("alice", "closed")
    bundle = f"{SCRATCH}/alice/run.trail"
    machine.cli("alice", "export", "last", "-o", bundle)
    assert machine.cli("alice", "key") == machine.path(f"{HOME}/keys/log.vkeys").read_text()
    machine.cli("alice", "verify", bundle)
    machine.sh("root", f"grep -r {secret} {HOME} {SCRATCH}/alice /etc/hushtrail", code=1)
    kept = f"find {SCRATCH}/alice -name '*.key' -o -name '*.db'"
    machine.sh("root", f"{kept} | grep -v /trace.key", code=1)  # that one is the user's own


def test_a_rotated_key_is_trusted_with_no_signer_running(machine):
    new = machine.cli("hushtrail", "signer", "rotate-key")
    assert machine.path("/var/lib/hushtrail-public/log.vkeys").read_text().endswith(new)
    machine.hook("bob", call("rotated"))
    machine.hook("bob", event("SessionEnd", "rotated"))
    machine.cli("bob", "export", "last", "-o", f"{SCRATCH}/bob/run.trail")
    machine.stop_signer()
    machine.cli("bob", "verify", f"{SCRATCH}/bob/run.trail")


@pytest.mark.parametrize(
    "line",
    [
        f"cat {HOME}/keys/signing.key",
        f"cat {HOME}/keys/content.key",
        f"cat {HOME}/store/ledger.db",
        f": >> {HOME}/store/ledger.db",
        f": >> {HOME}/signer.yaml",
        ": >> /var/lib/hushtrail-public/log.vkeys",
        ": >> /etc/hushtrail/client.json",
        ": >> /etc/hushtrail/pinned-policy.json",
        ": >> /etc/hushtrail/hook/hushtrail_hook/hook/main.py",
        ": > /etc/hushtrail/hook/json.py",
        "rm /run/hushtrail/signer.sock",
    ],
)
def test_the_signers_files_are_closed(machine, line):
    assert "Permission denied" in machine.sh("alice", line, code=None)


def test_the_signer_has_given_up_root(machine):
    status = subprocess.check_output(["cat", f"/proc/{machine.signer.pid}/status"], text=True)
    fields = {
        name: rest.split() for name, _, rest in (x.partition(":") for x in status.split("\n"))
    }
    assert "0" not in fields["Uid"] + fields["Gid"] + fields["Groups"]


def test_a_user_cannot_stop_the_signer_or_start_another(machine):
    assert "not permitted" in machine.sh("alice", f"kill {machine.signer.pid}", code=1)
    assert "only root may stop it" in machine.cli("alice", "down", code=1)
    assert ask(machine, "alice", "Stop()") == "forbidden"
    assert "under its own user" in machine.cli("alice", "signer", "serve", code=1)
    assert "no dev signer" in machine.run("alice", PYTHON, "-m", "hushtrail.daemon")
    assert str(machine.signer.pid) in machine.cli("alice", "up")
    (status,) = machine.json("alice", "status")
    assert (status["pid"], status["mode"], status["home"]) == (machine.signer.pid, "system", HOME)


def test_salts_keys_and_the_vault_are_not_the_users(machine):
    machine.hook("alice", call("vault"))
    for request in (
        "Reveal(1)",
        "RotateKey()",
        "ContentGet('last', [1], 'why')",
        "ContentErase('last', 'why')",
    ):
        assert ask(machine, "alice", request) == "forbidden"
    assert len(machine.cli("hushtrail", "signer", "reveal", "--record", 1).strip()) == 64


def test_runs_are_their_users_own_and_root_reads_all(machine):
    machine.hook("alice", call("shared"))
    run_id = machine.json("alice", "runs")[-1]["run_id"]
    before = machine.events("alice", run_id)
    machine.hook("bob", call("shared"))
    assert run_id not in machine.cli("bob", "runs", "--json")
    assert "there is no run" in machine.cli("bob", "show", run_id, code=1)
    machine.cli("bob", "export", run_id, "-o", f"{SCRATCH}/bob/other.trail", code=1)
    for user in ("bob", "root"):
        assert ask(machine, user, f"Report({run_id!r}, [Prompt(text='x')])") == "not_found"
    assert machine.events("root", run_id) == before


def test_only_root_approves(machine):
    hook = machine.start_hook("alice", call("held", "git push --force origin main"))
    held = machine.held_call("root")
    for user in PEOPLE:
        machine.cli(user, "approvals", "approve", held["id"], code=1)
    assert hook.poll() is None and machine.json("bob", "approvals", "list") == []
    machine.cli("root", "approvals", "approve", held["id"])
    assert decision_of(hook) == "allow"


def test_the_environment_chooses_neither_policy_nor_signer(machine):
    machine.cli("alice", "runs")  # hands over other tests' outages, whose run would be the last
    lax = f"{SCRATCH}/alice/lax.yaml"
    machine.sh("alice", f"echo 'extends: none' > {lax}")
    env = {"HUSHTRAIL_POLICY": lax, "TRACEKIT_POLICY": lax}
    env |= {"HUSHTRAIL_HOME": f"{SCRATCH}/alice/other", "HUSHTRAIL_SIGNER": f"{SCRATCH}/none.sock"}
    assert machine.hook("alice", call("env", DENIED), env=env) == "deny"
    assert machine.events("alice", of="policy.decision")[0]["decision"] == "deny"
    program = (
        "import hushtrail; run = hushtrail.Client().run('a').__enter__();"
        f"print(run.decide('c', 'Bash', {{'command': {DENIED!r}}}).decision)"
    )
    assert machine.run("alice", PYTHON, "-c", program, env=env) == "deny\n"
    assert not machine.path(env["HUSHTRAIL_HOME"]).exists()


def test_what_names_no_session_stays_out_of_the_signers_run(machine):
    def signers_records():
        return [run["records"] for run in machine.json("root", "runs") if run["origin"] == "signer"]

    before = signers_records()
    machine.hook("bob", {"not": "an event"})
    assert ask(machine, "bob", "ReportGap('a', None, 'r', 1, '', '')") == "done"
    assert signers_records() == before
    types = [each["type"] for each in machine.events("bob")]
    assert types == ["run.start", "input.opaque", "capture.gap"]


def test_setup_and_doctor_for_an_ordinary_user(machine):
    assert "/etc/hushtrail/hook/" in machine.hook_command("alice")
    machine.cli("alice", "setup", *(f"--agent={name}" for name in DIALECTS))
    findings = {each["check"]: each for each in machine.json("alice", "doctor")}
    assert findings["D-SYSTEM"]["level"] == "ok"
    assert "Only the user hushtrail" in findings["D-KEYS"]["message"]
