"""A company's whole rollout, with real processes."""

import json
import shutil
import subprocess
import sys

import pytest

from hushtrail.client import control
from tests.remote.test_hooks import bash, complaint
from tests.support.local import password, secret
from tests.support.sandbox import Sandbox, eventually
from tests.support.session import decision_of

POLICY = "rules: [{id: no-deploy, decision: deny, reason: CI deploys., command: deploy}]\n"
JOB = """
import hushtrail
with hushtrail.Client() as client, client.run("ci") as run:
    print(run.decide("c1", "Bash", {"command": "deploy"}).decision)
"""


@pytest.fixture
def laptops(tmp_path):
    made = [Sandbox(tmp_path / name) for name in ("alice", "bob")]
    yield made
    for laptop in made:
        control.stop_relays(laptop.home)


@pytest.mark.faults
def test_the_rollout(company, laptops, cluster, database, tmp_path):
    (alice, bob), policy = laptops, company.home.root / "policy.yaml"
    policy.write_text(POLICY)
    settings = "policy: policy.yaml\ncontent: {retain: true}\nstore: "
    company.set_up(settings + cluster.url(database))
    company.cli("signer", "migrate")
    company.start()
    names = "alice", "bob", "ci"
    tokens = {name: company.json("signer", "token", "create", name)[0]["token"] for name in names}

    # Two laptops join, and CI has only its variables.
    for name, laptop in zip(names, laptops, strict=False):
        joined = company.enrol(laptop, tokens[name])
        assert f"user:{name}" in joined.stdout and tokens[name] not in joined.stdout + joined.stderr
        laptop.cli("setup", "--agent", "claude-code")
        assert decision_of(laptop.hook(bash(laptop, "deploy"))) == "deny"
        assert not laptop.home.store.exists()
    env = Sandbox(tmp_path / "ci").env | company.access(tokens["ci"])
    assert subprocess.check_output([sys.executable, "-c", JOB], env=env) == b"deny\n"
    assert [run["principal"] for run in company.runs()] == [f"user:{name}" for name in names]
    listed = company.cli("runs", "--principal", "bob").stdout
    assert "user:bob" in listed and "user:alice" not in listed
    assert all(token["last_heard"] for token in company.json("signer", "token", "list"))

    # A typo stops nobody.
    policy.write_text(POLICY.replace("decision", "decison"))
    assert alice.hook(bash(alice, "ls", "c2")) is None
    assert company.metrics()["hushtrail_policy_stale"] == 1
    assert "last good policy" in alice.cli("doctor", code=1).stdout

    # Bob's token is revoked. His calls go unrecorded, but not undecided.
    company.cli("signer", "token", "revoke", "bob")
    decision, said = complaint(bob, bash(bob, "deploy", "c2"))
    assert decision == "deny" and "revoked" in said

    # The signer is backed up and lost, and Alice works on.
    company.kill()
    dump, keys = tmp_path / "backup.sql", tmp_path / "keys"
    subprocess.run([cluster.program("pg_dump"), "-f", dump, cluster.url(database)], check=True)
    shutil.move(company.home.keys, keys)
    planted = secret(), password()
    assert decision_of(alice.hook(bash(alice, "deploy", "c3"))) == "deny"
    use = bash(alice, f"GH={planted[0]} printenv", "c4")
    assert alice.hook(use) is None
    output = {"stdout": f"DB_PASSWORD={planted[1]}"}
    alice.hook(use | {"hook_event_name": "PostToolUse", "tool_response": output})
    alice.hook(bash(alice, f"echo {planted[1]}", "c5"))
    assert not any(each.encode() in alice.written() for each in planted)

    # It is restored to another database, still with the typo, and gets what it missed.
    restored = cluster.url(cluster.new_database())
    subprocess.run([cluster.program("psql"), "-qXf", dump, "-o/dev/null", restored], check=True)
    shutil.copytree(keys, company.home.keys)
    company.restart(settings + restored)
    eventually(lambda: not list(alice.home.root.glob("*/spool/*")))
    assert decision_of(alice.hook(bash(alice, "deploy", "c6"))) == "deny"
    alice.hook(alice.claude("SessionEnd", reason="other"))
    decisions = alice.events(of="policy.decision")
    assert [each["call_id"] for each in decisions] == [f"c{n}" for n in range(1, 7)]
    late = [each for each in decisions if each.get("recorded_late") and each["decided_locally"]]
    assert [each["decision"] for each in late] == ["deny", "flag", "allow"]
    assert "revoked" in bob.cli("runs", code=1).stderr

    # The evidence holds, under the key that was pinned before all that.
    alice.cli("export", "last", "-o", "run.trail")
    said = alice.cli("verify", "run.trail").stdout
    assert "by user:alice" in said and "handed over late" in said
    shown = alice.cli("show", "last").stdout
    assert "user:alice" in shown and "decided locally" in shown
    assert [each["principal"] for each in company.own("token.revoked")] == ["user:bob"]
    assert len(company.own("token.created")) == 3
    assert [each["code"] for each in company.own("error")] == ["bad_policy"]
    (ledger,) = company.json("verify", "--ledger", code=3)
    assert [reason.endswith("cut short") for reason in ledger["reasons"]] == [True]  # Bob's run
    recorded = json.dumps(alice.events()) + dump.read_text() + company.log.read_text()
    assert not any(each in recorded for each in (*planted, *tokens.values()))

    bob.cli("leave", "--discard")
    assert tokens["bob"].encode() not in bob.written()
