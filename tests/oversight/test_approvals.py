import asyncio
import os
import secrets
import subprocess
import sys

import pytest

import hushtrail
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.protocol import requests
from tests.support.sandbox import eventually, reply_of

ASK = """
rules:
  - id: deploy
    decision: ask
    reason: Deploys need a look.
    rationale: They are public.
    command: deploy
"""
HOLD = ASK + "approvals: {agent_prompt: false}\n"
DEPLOY = {"command": "deploy prod"}


def pre_tool(box, call_id="t1"):
    return box.claude("PreToolUse", tool_name="Bash", tool_input=DEPLOY, tool_use_id=call_id)


def held(box):
    return eventually(lambda: box.json("approvals", "list"))[0]


def test_an_approval_lets_the_call_through_and_says_who_gave_it(box, start):
    run = start(ASK)
    verdict = run.decide("c1", "Bash", DEPLOY)
    assert verdict.decision == "ask"
    assert run.wait(verdict, timeout=0).decision == "ask"
    listed = held(box)
    assert listed["arguments"] == DEPLOY
    assert listed["rules"] == [
        {"id": "deploy", "reason": "Deploys need a look.", "rationale": "They are public."}
    ]
    box.cli("approvals", "approve", listed["id"][:6])
    assert run.wait(verdict).decision == "allow"

    (approval,) = box.events(of="approval")
    assert (approval["decision"], approval["channel"]) == ("approve", "cli")
    assert approval["approver"]["uid"] == os.getuid() and approval["approver"]["user"]
    assert approval["wait_ms"] > 0
    assert box.json("approvals", "list") == []
    assert "approved by" in box.cli("show", "last").stdout


def test_an_approval_is_bound_to_the_decision_and_its_arguments(box, start):
    run = start(ASK)
    run.decide("c1", "Bash", DEPLOY)
    box.cli("approvals", "approve", held(box)["id"])
    records = {record["event"]["type"]: record for record in box.json("show", "last")}
    decision, request, approval = (
        records[name]["event"]["data"]
        for name in ("policy.decision", "approval.requested", "approval")
    )
    assert approval["decision_hash"] == records["policy.decision"]["hash"]
    assert approval["args_commitment"] == decision["args_commitment"]
    assert approval["binding_digest"] == digest_of(canonical(request["binding"]))

    other = run.decide("c1", "Bash", {"command": "deploy prod --all"})
    assert run.wait(other, timeout=0).decision == "ask"


def test_an_approval_serves_once(box, start):
    run = start(ASK)
    verdict = run.decide("c1", "Bash", DEPLOY)
    box.cli("approvals", "approve", verdict.approval_id)
    assert run.wait(verdict).decision == "allow"
    box.kill_signer()
    assert run.wait(verdict).decision == "deny"
    again = run.decide("c1", "Bash", DEPLOY)
    assert again.decision == "ask" and again.approval_id != verdict.approval_id
    assert "no held call" in box.cli("approvals", "approve", verdict.approval_id, code=1).stderr


def test_a_denial_reaches_the_agent_with_its_reason(box, start):
    with start(ASK) as run:
        verdict = run.decide("c1", "Bash", DEPLOY)
        box.cli("approvals", "deny", verdict.approval_id, "--reason", "Use staging.")
        final = run.wait(verdict)
    assert final.decision == "deny" and "Use staging." in final.reasons
    assert box.events(of="tool.result")[0]["outcome"] == "denied"


def test_a_timeout_denies(box, start):
    run = start(ASK + "approvals: {timeout_s: 0.2}")
    assert run.wait(run.decide("c1", "Bash", DEPLOY)).decision == "deny"
    (approval,) = box.events(of="approval")
    assert approval["channel"] == "timeout" and "approver" not in approval


def test_a_call_that_runs_while_held_is_marked(box, start):
    run = start(ASK)
    run.decide("c1", "Bash", DEPLOY)
    run.complete("c1", "done", ok=True)
    assert box.events(of="tool.result")[0]["despite_denial"] is True
    assert box.json("approvals", "list") == []


def test_held_arguments_are_scrubbed_encrypted_and_gone_after_the_answer(box, start):
    secret, plan = secrets.token_hex(12), f"plan-{secrets.token_hex(8)}"
    box.kill_signer()
    box.configure("content: {retain: false}")
    run = start(ASK)
    verdict = run.decide("c1", "Bash", DEPLOY | {"notes": f"{plan} API_TOKEN={secret}"})
    box.kill_signer()
    assert held(box)["arguments"]["notes"] == f"{plan} API_TOKEN=[REDACTED:assignment]"
    assert secret.encode() not in box.written() and plan.encode() not in box.written()
    keyring = b"".join(path.read_bytes() for path in box.home.keys.iterdir())
    assert verdict.approval_id.encode() in keyring

    box.cli("approvals", "deny", verdict.approval_id, "--reason", f"password={secret}")
    keyring = b"".join(path.read_bytes() for path in box.home.keys.iterdir())
    assert verdict.approval_id.encode() not in keyring
    assert secret.encode() not in box.written()


def test_the_async_client_waits_too(box, monkeypatch):
    monkeypatch.setenv("HUSHTRAIL_POLICY", box.policy(ASK)["HUSHTRAIL_POLICY"])

    async def work():
        async with hushtrail.AsyncClient() as client, client.run("tester") as run:
            verdict = await run.decide("c1", "Bash", DEPLOY)
            waiting = asyncio.create_task(run.wait(verdict))
            await asyncio.to_thread(box.cli, "approvals", "approve", verdict.approval_id)
            return await waiting

    assert asyncio.run(work()).decision == "allow"


@pytest.mark.parametrize(("answer", "told"), [("approve", None), ("deny", "deny")])
def test_a_hook_holds_its_call_across_a_restart_of_the_signer(hooked, answer, told):
    process = hooked.start_hook(pre_tool(hooked), env=hooked.policy(HOLD))
    approval_id = held(hooked)["id"]
    hooked.kill_signer()
    hooked.cli("approvals", answer, approval_id)
    reply = reply_of(process)
    assert (reply and reply["hookSpecificOutput"]["permissionDecision"]) == told
    assert len(hooked.events(of="tool.call")) == 1


def test_a_held_call_is_denied_if_the_signer_is_lost_for_good(hooked):
    process = hooked.start_hook(pre_tool(hooked), env=hooked.policy(HOLD))
    held(hooked)
    hooked.configure("not: [valid")
    hooked.kill_signer()
    assert reply_of(process)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_claude_codes_own_prompt_is_used_and_its_answer_recorded(hooked):
    env = hooked.policy(ASK)
    for call_id in ("yes", "no"):
        reply = hooked.hook(pre_tool(hooked, call_id), env=env)
        assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert hooked.json("approvals", "list") == []
    use = {"tool_name": "Bash", "tool_input": DEPLOY}
    ran = hooked.claude("PostToolUse", **use, tool_use_id="yes", tool_response={"stdout": "ok"})
    refusal = use | {"tool_use_id": "no", "tool_response": "The user doesn't want to proceed."}
    hooked.hook(ran, env=env)
    hooked.hook(hooked.claude("PostToolBatch", tool_calls=[refusal]), env=env)
    answers = [(a["call_id"], a["decision"], a["channel"]) for a in hooked.events(of="approval")]
    assert answers == [("yes", "approve", "agent_prompt"), ("no", "deny", "agent_prompt")]
    assert [result["outcome"] for result in hooked.events(of="tool.result")] == ["ok", "rejected"]


def test_the_default_policy_stops_an_agent_from_approving(start):
    command = "hushtrail approvals approve 0123456789ab"
    assert start().decide("c1", "Bash", {"command": command}).decision == "deny"


def test_the_call_of_a_program_that_died_cannot_be_approved(box, start):
    alive = start(ASK)
    kept = alive.decide("c1", "Bash", DEPLOY).approval_id
    program = (
        "import hushtrail; run = hushtrail.Client().run('doomed');"
        f"held = run.decide('c1', 'Bash', {DEPLOY | {'command': 'git push --force origin main'}});"
        "print(held.approval_id, flush=True); run.wait(held)"
    )
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE, text=True) as doomed:
        approval_id = doomed.stdout.readline().strip()
        doomed.kill()
    with Channel(box.home) as channel:
        with pytest.raises(HushtrailError, match="no held call has"):
            channel.call(requests.AnswerApproval(approval_id, True))
        assert [each.id for each in channel.call(requests.ListApprovals())] == [kept]
    (answer,) = box.events(of="approval")
    assert (answer["approval_id"], answer["channel"]) == (approval_id, "abandoned")
