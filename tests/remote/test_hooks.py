"""A real hook, through the local relay, to a signer on HTTPS."""

import json
import os
import signal

import pytest

from hushtrail.protocol import requests, wire
from hushtrail.transport import link
from tests.support.sandbox import eventually, reply_of
from tests.support.session import DENIED, decision_of, got

HOLDING = """
rules: [{id: deploy, decision: ask, reason: Deploys need a look., command: deploy}]
approvals: {agent_prompt: false}
"""


@pytest.fixture
def laptop(hooked, company, use):
    use(company.start().access(company.token()))
    return hooked


def bash(box, command, call_id="c1", session="s1", **fields):
    use = {"tool_use_id": call_id, "tool_name": "Bash", "tool_input": {"command": command}}
    return box.claude("PreToolUse", session, **use, **fields)


def complaint(box, payload, **options):
    out, err = box.start_hook(payload, **options).communicate(timeout=60)
    return decision_of(json.loads(out) if out else None), err.decode()


def relay_pid(box):
    (folder,) = box.home.root.glob("elsewhere-*")
    relay = link.connect(str(folder), "", 5)
    pid = int.from_bytes(relay.socket.getsockopt(1, 17, 12)[:4], "little")  # SO_PEERCRED
    relay.close()
    return pid


def test_a_hook_takes_one_round_trip_and_leaves_nothing_on_the_laptop(laptop, company):
    secret = "ghp_" + os.urandom(18).hex()
    assert decision_of(laptop.hook(bash(laptop, DENIED))) == "deny"
    before = company.calls()
    for number in range(3):
        assert laptop.hook(bash(laptop, f"echo {secret}", f"n{number}")) is None
    assert company.calls() == before + 3
    laptop.hook(laptop.claude("SessionEnd", reason="other"))
    (run,) = company.runs()
    assert (run["tenant"], run["calls"], run["denied"], run["gaps"]) == ("acme", 4, 1, 0)
    assert run["ended"] and run["cwd"] == str(laptop.project)
    assert not laptop.home.store.exists() and not laptop.home.signing_key.exists()
    everything = laptop.written() + company.written() + company.log.read_bytes()
    token = laptop.env["HUSHTRAIL_SIGNER_TOKEN"].rpartition("_")[2]
    assert secret.encode() not in everything and token.encode() not in everything


def test_the_policy_is_the_signers_and_protects_the_laptops_home(laptop, company):
    laptop.env |= laptop.policy("rules: []")
    commands = {
        f"rm -rf {laptop.home.root}/hook": "deny",
        f"cat {laptop.home.root}/keys/remote.yaml": "deny",
        f"touch {company.home.root}/x": None,
        f"kill {company.process.pid}": None,
    }
    for number, (command, decision) in enumerate(commands.items()):
        assert decision_of(laptop.hook(bash(laptop, command, f"c{number}"))) == decision, command
    assert decision_of(laptop.hook(bash(laptop, f"kill {relay_pid(laptop)}", "k"))) == "deny"


def test_sessions_go_each_to_its_own_signer_and_tenant(laptop, company):
    environments = {
        "ours": {},
        "theirs": {"HUSHTRAIL_SIGNER_TOKEN": company.token("bob", "globex")},
        "local": {"HUSHTRAIL_SIGNER": ""},
    }
    hooks = [
        laptop.start_hook(bash(laptop, f"echo {name}", f"c{number}", name), env=env)
        for name, env in environments.items()
        for number in range(2)
    ]
    assert [reply_of(hook) for hook in hooks] == [None] * 6
    for name, env in environments.items():
        (run,) = laptop.json("runs", env=env)
        assert run["calls"] == 2
        assert f"echo {name}" in laptop.cli("show", "last", env=env).stdout
    assert sorted(run["tenant"] for run in company.runs()) == ["acme", "globex"]


def test_a_restarted_signer_learns_the_sessions_secrets_again(laptop, company):
    secret, transcript = "Zq" + os.urandom(8).hex(), laptop.folder / "transcript.jsonl"
    transcript.write_text(json.dumps(got("c0", f"DB_PASSWORD={secret}")) + "\n")
    laptop.hook(bash(laptop, "ls", transcript_path=str(transcript)))
    company.restart()
    laptop.hook(bash(laptop, f"echo {secret}", "c2", transcript_path=str(transcript)))
    (run,) = company.runs()
    assert (run["calls"], run["gaps"]) == (2, 0)
    assert secret not in company.cli("show", "last", "--json").stdout


def test_a_changed_policy_and_an_idle_end_each_start_a_new_run(hooked, company, use):
    policy = company.folder / "policy.yaml"
    policy.write_text("extends: default")
    company.set_up(f"policy: {policy}\nidle_timeout_s: 2")
    use(company.start().access(company.token()))
    hooked.hook(bash(hooked, "ls"))
    policy.write_text("extends: default\nreasoning_capture: true")
    hooked.hook(bash(hooked, "ls", "c2"))
    eventually(lambda: company.metrics()["hushtrail_open_runs"] == 0)
    hooked.hook(bash(hooked, "ls", "c3"))
    assert [(run["calls"], run["gaps"]) for run in company.runs()] == [(1, 0)] * 3


def test_an_outage_with_no_snapshot_becomes_one_gap_without_another_hook(laptop, company):
    company.kill()
    for call_id in ("c2", "c3"):
        decision, said = complaint(laptop, bash(laptop, "ls", call_id))
        assert decision is None and f"{company.address} cannot be reached" in said
    company.start()
    eventually(company.runs)
    gaps = company.events(of="capture.gap")
    assert [gap["missed"] for gap in gaps] == [2]


def test_the_signers_fail_mode_holds_while_it_is_away(hooked, company, use):
    company.set_up("fail_mode: closed")
    use(company.start().access(company.token()))
    assert hooked.hook(bash(hooked, "ls")) is None
    company.kill()
    assert "relay" in hooked.cli("down").stdout
    assert complaint(hooked, bash(hooked, "ls", "c2"))[0] == "deny"
    os.kill(relay_pid(hooked), signal.SIGKILL)
    company.start()
    assert [run["gaps"] for run in hooked.json("runs")] == [1]  # a command hands the note over


def test_a_revoked_token_leaves_a_gap_that_its_successor_signs(laptop, company):
    laptop.hook(bash(laptop, "ls"))
    company.cli("signer", "token", "revoke", "alice")
    said = complaint(laptop, bash(laptop, "ls", "c2"))[1]
    assert "revoked" in said and laptop.env["HUSHTRAIL_SIGNER_TOKEN"] not in said
    other = {"HUSHTRAIL_SIGNER_TOKEN": company.token("bob", "globex")}
    assert laptop.json("runs", env=other) == []
    laptop.hook(bash(laptop, "ls", "c3"), env={"HUSHTRAIL_SIGNER_TOKEN": company.token()})
    assert [(run["calls"], run["gaps"]) for run in company.runs()] == [(2, 1)]


def test_the_relay_takes_its_token_from_the_home(hooked, company, use):
    use({"HUSHTRAIL_SIGNER": company.start().address})
    assert "no token or certificate" in complaint(hooked, bash(hooked, "ls"))[1]
    file = hooked.home.keys / "remote.yaml"
    file.touch(0o600)
    entry = {"address": company.address, "token": company.token(), "ca": str(company.ca.path)}
    file.write_text(json.dumps({"signers": [entry]}))
    assert decision_of(hooked.hook(bash(hooked, DENIED, "c2"))) == "deny"
    assert [(run["calls"], run["gaps"]) for run in company.runs()] == [(1, 1)]


def test_a_held_call_is_answered_from_another_machine(hooked, company, use):
    policy = company.folder / "policy.yaml"
    policy.write_text(HOLDING)
    company.set_up(f"policy: {policy}")
    use(company.start().access(company.token("alice", "acme", "approve")))
    hook = hooked.start_hook(bash(hooked, "deploy now"))
    (held,) = eventually(lambda: hooked.json("approvals", "list"))
    approval = wire.encode_request(wire.Ticket(b"1"), requests.AnswerApproval(held["id"], True))
    for name, tenant, status in [
        ("alice", "acme", 403),
        ("bob", "globex", 404),
        ("bob", "acme", 200),
    ]:
        token = company.token(name, tenant, "approve")
        assert company.ask("POST", "/v1/call", approval, token)[0] == status
    assert reply_of(hook) is None
    assert len(company.events(of="approval.used")) == 1


def test_a_large_write_passes_and_one_past_the_limit_is_a_gap(laptop, company):
    for size in (5_000_000, link.MAX_FRAME):
        write = {"file_path": "big.txt", "content": "x" * size}
        laptop.hook(bash(laptop, "", str(size)) | {"tool_name": "Write", "tool_input": write})
    assert [(run["calls"], run["gaps"]) for run in company.runs()] == [(1, 1)]


def test_a_moment_over_the_tenants_limit_costs_no_gap(hooked, company, use):
    company.set_up("limits: {events_per_s: 10, burst: 1}")
    use(company.start().access(company.token()))
    assert decision_of(hooked.hook(bash(hooked, DENIED))) == "deny"  # its run's start took the one


def test_a_signer_that_takes_no_more_runs_still_denies(hooked, company, use):
    company.set_up("limits: {open_runs: 1}")
    use(company.start().access(company.token()))
    hooked.hook(bash(hooked, "ls"))
    for command, decision in ("ls", None), (f"rm -r {hooked.home.root}", "deny"):
        reply = hooked.hook(bash(hooked, command, session="s2"))
        assert decision_of(reply) == decision and "open runs" in reply["systemMessage"]


def test_the_shield_puts_a_value_back_from_the_laptops_own_file(hooked, company, use):
    (policy := hooked.folder / "shield.yaml").write_text("shield: true")
    company.set_up(f"policy: {policy}")
    use(company.start().access(company.token()))
    (path := hooked.project / "a").write_text(token := "ghp_" + os.urandom(18).hex())
    read = bash(hooked, "cat a") | {"hook_event_name": "PostToolUse"}
    reply = hooked.hook(read | {"tool_response": {"stdout": token}})
    shown = reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    write = {"tool_name": "Write", "tool_input": {"file_path": str(path), "content": shown}}
    reply = hooked.hook(bash(hooked, "", "c2") | write)
    assert token not in shown and reply["hookSpecificOutput"]["updatedInput"]["content"] == token
    assert token.encode() not in hooked.written()
