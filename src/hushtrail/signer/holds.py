"""The records of an approval: its request, its answer and its one use."""

import os
import time
from typing import Literal, cast

from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.events import Approval, ApprovalRequested, Binding, Identity
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import Complete, Permission
from hushtrail.signer.access import Caller
from hushtrail.signer.draft import MAX_CLEAR_BYTES, Draft, whole_number
from hushtrail.signer.run import OpenRun
from hushtrail.signer.state import OpenCall

AGENT_PROMPT = "agent_prompt"

_ANSWER_MARGIN_S = 5  # a denial must reach the agent before it gives up on its hook
_WHY_DENIED = {
    "timeout": "Nobody approved it in time. Ask the user to run `hushtrail approvals list`.",
    "incident": "An incident has quarantined this session.",
    "abandoned": "It was given up before anyone answered.",
}


def request(
    run: OpenRun,
    caller: Caller,
    asking: list[str],
    shown: bytes,
    *,
    can_prompt: bool,
    patience_s: float | None,
) -> None:
    """Hold the call just decided. `asking` are the rules that hold it; `shown` is for approvers.

    The request cites the decision's hash, so it is made only once that record is in the log.
    """
    call_id = next(reversed(run.state.open_calls))
    call, settings = run.state.open_calls[call_id], run.policy.approvals
    assert call.decision
    # Under a signer of another user, the agent's prompt would be the agent approving itself.
    by_prompt = can_prompt and settings.agent_prompt and caller.owns_keys
    seconds = settings.timeout_s
    if patience_s is not None:
        seconds = max(0, min(seconds, patience_s - _ANSWER_MARGIN_S))
    binding = Binding(
        approval_id=os.urandom(6).hex(),
        run_id=run.id,
        call_id=call_id,
        tool=call.tool,
        rule_ids=asking,
        decision_hash=run.record(call.decision_run_seq).hash.hex(),
        args_commitment=call.decision.args_commitment,
        policy_hash=run.policy.hash,
        expires_at=None if by_prompt else stamp(time.time() + seconds),
    )
    if not by_prompt:
        run.storage.keyring.hold(binding.approval_id, run.id, shown)
    run.append(ApprovalRequested(call_id, binding, digest_of(encode_event(binding))))
    call.runs_out_at = time.monotonic() + seconds


def answer(
    run: OpenRun,
    call: OpenCall,
    decision: Literal["approve", "deny", "unknown"],
    channel: str,
    approver: Caller | None = None,
    *,
    note: str | None = None,
    ran_ms: int = 0,
) -> None:
    binding = call.binding
    assert binding
    draft = Draft(run)
    approval = Approval(
        call_id=binding.call_id,
        approval_id=binding.approval_id,
        decision=decision,
        channel=channel,
        wait_ms=whole_number(max(0, round((time.time() - call.requested_at) * 1000) - ran_ms)),
        binding_digest=call.binding_digest,
        decision_hash=binding.decision_hash,
        args_commitment=binding.args_commitment,
        policy_hash=binding.policy_hash,
        # From the transport, so the run's scrubber, which the agent teaches, has no say.
        approver=Identity(approver.user, approver.uid) if approver else None,
        note=draft.label_if_known(note, MAX_CLEAR_BYTES),
    )
    draft.sign(approval)
    if binding.expires_at:
        run.write(_release, binding.approval_id)


def _release(run: OpenRun, approval_id: str) -> None:
    run.storage.keyring.release(approval_id)


def is_quarantined(run: OpenRun) -> bool:
    return "quarantine" in run.state.standing.values()


def expire(run: OpenRun, call: OpenCall) -> None:
    """A held call that nobody has answered in time is denied, and so is any in quarantine."""
    if call.is_held and is_quarantined(run):
        answer(run, call, "deny", "incident")
    if call.is_held and time.monotonic() >= call.asks_again_by:
        answer(run, call, "deny", "abandoned")
    if call.is_held and call.binding and call.binding.expires_at:
        # By whichever clock is first: one can be set back, the other stops while a laptop sleeps.
        left = seconds_of(call.binding.expires_at) - time.time()
        call.runs_out_at = min(call.runs_out_at, time.monotonic() + left)
        if time.monotonic() >= call.runs_out_at:
            answer(run, call, "deny", "timeout")


def settle(run: OpenRun, call: OpenCall, caller: Caller | None, result: Complete | None) -> None:
    """Close a request that is still open when its call ends, with no more than `result` shows."""
    if call.binding is None or call.answer:
        return
    permission = result and _permission_in(result)
    if call.is_held:
        answer(run, call, "deny", "abandoned")
    elif result is None or permission is None:
        answer(run, call, "unknown", AGENT_PROMPT)
    elif permission == "granted":  # by the person, or by a program that answers for them
        answer(run, call, "approve", AGENT_PROMPT, ran_ms=result.duration_ms or 0)
    elif permission == "unasked":
        answer(run, call, "deny", "unasked")
    else:
        answer(run, call, "deny", AGENT_PROMPT, caller if result.permission else None)


def _permission_in(result: Complete) -> Permission | None:
    """A hook after the call shows that it was let run. What the model was told seldom does."""
    if result.permission or result.outcome == "no_result":
        return result.permission
    if result.second_hand:
        return "granted" if result.outcome == "ok" or result.exit_code is not None else None
    return "refused" if result.outcome in ("rejected", "denied") else "granted"


def is_unclear(call: OpenCall, result: Complete) -> bool:
    """Whether a result leaves open if a call that was put to the agent's prompt ran at all."""
    is_asked = call.binding is not None and call.answer is None and not call.is_held
    return is_asked and result.outcome == "done" and _permission_in(result) is None


def verdict_on(call: OpenCall) -> Verdict:
    """What the agent should now be told. An approved call is still `ask` until it is used."""
    data = call.decision
    assert data
    decision = cast("Literal['allow', 'flag', 'ask', 'deny']", data.decision)
    verdict = Verdict(data.call_id, decision, data.rule_ids, list(data.reasons))
    verdict.send_result = call.is_untrusted
    if call.answer and call.answer.decision == "deny":
        verdict.decision = "deny"
        verdict.reasons.append(_WHY_DENIED.get(call.answer.channel, "The approver denied it."))
        verdict.reasons += [] if call.answer.note is None else [call.answer.note]
    elif call.binding and call.binding.expires_at:
        verdict.approval_id = call.binding.approval_id
    return verdict
