"""The requests that list, answer and wait for held calls."""

import json
import math
import time
from collections.abc import Iterator

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import ApprovalUsed
from hushtrail.evidence.oversight import Approver
from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests
from hushtrail.signer import holds
from hushtrail.signer.access import Caller
from hushtrail.signer.run import OpenRun, Storage
from hushtrail.signer.runs import Runs
from hushtrail.signer.state import OpenCall

_SILENCE_SECONDS = 30  # no connection shows whether a program on another machine still runs
_SPENT = "That approval is no longer open, and one serves only once. Make the call again."


class Approvals:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._runs = runs

    def pending(self) -> list[tuple[OpenRun, OpenCall]]:
        """The held calls. Any that is overdue is denied first, and its arguments destroyed."""
        kept = self._storage.keyring.held()
        for run_id in set(kept.values()):
            row = self._storage.store.runs.get(run_id)
            if row and row.summary is None:
                self._runs.opened(row)
        held = list(self._held_calls())
        for run, call in held:
            if call.approval_id not in kept:  # erased, and nobody may approve what they cannot see
                holds.answer(run, call, "deny", "abandoned")
            holds.expire(run, call)
        for orphan in kept.keys() - {call.approval_id for _, call in held}:
            self._storage.keyring.release(orphan)  # a crash came before its request was committed
        return [(run, call) for run, call in held if call.is_held]

    def _pending_for(self, caller: Caller) -> list[tuple[OpenRun, OpenCall]]:
        return [(run, call) for run, call in self.pending() if run.row.tenant == caller.tenant]

    def _held_calls(self) -> Iterator[tuple[OpenRun, OpenCall]]:
        for run in self._runs.all_loaded():
            yield from ((run, call) for call in run.state.open_calls.values() if call.is_held)

    def list_held(self, caller: Caller, request: requests.ListApprovals) -> list[requests.Held]:
        views = []
        for run, call in self._pending_for(caller):
            approver = _as_agent(caller, run, call)
            if approver or _is_person(caller, run) or caller.owns(run.row):
                views.append(self._view(run, call, approver))
        return sorted(views, key=lambda view: view.requested_at)

    def _view(self, run: OpenRun, call: OpenCall, approver: Approver | None) -> requests.Held:
        """For an agent, this is the `approval_review` view: the call, its rules and the bounds."""
        binding = call.binding
        assert binding and binding.expires_at and call.decision
        reasons = dict(zip(call.decision.rule_ids, call.decision.reasons, strict=True))
        rationales = {rule.id: rule.rationale for rule in run.policy.rules}
        shown = json.loads(self._storage.keyring.held_call(binding.approval_id))
        view = requests.Held(
            id=binding.approval_id,
            run_id=run.id,
            call_id=binding.call_id,
            agent=run.state.info.agent,
            tool=call.tool,
            arguments=shown["arguments"],
            rules=[
                requests.HeldBy(rule, reasons[rule], rationales.get(rule, ""))
                for rule in binding.rule_ids
            ],
            requested_at=stamp(call.requested_at),
            expires_at=binding.expires_at,
            tenant=run.row.tenant,
        )
        if approver:
            view.view, view.bounds = "approval_review", msgspec.structs.asdict(approver)
            view.budget_left = approver.budget - _spent(run, approver)
        else:
            view.cwd = shown["cwd"]
        return view

    def answer(self, caller: Caller, request: requests.AnswerApproval) -> requests.Held:
        prefix = request.approval_id.strip().lower()
        named = [
            pair
            for pair in self._pending_for(caller)
            if prefix and pair[1].approval_id.startswith(prefix)
        ]
        if len(named) != 1:
            problem = "more than one held call has" if named else "no held call has"
            advice = "It may have been answered or timed out; see `hushtrail approvals list`."
            raise HushtrailError(f"{problem} that id. {advice}", "not_found")
        run, call = named[0]
        approver = _as_agent(caller, run, call)
        if approver is None and not _is_person(caller, run):
            raise HushtrailError(
                "you may not answer this call. That takes the approve grant, or a place under "
                "`approvals.agents` in the policy, and another identity than the agent's.",
                "forbidden",
            )
        if approver and request.approve and _spent(run, approver) >= approver.budget:
            raise HushtrailError(
                "your budget for this run is spent. Leave it to a person.", "budget"
            )
        view = self._view(run, call, approver)
        channel = "agent" if approver else request.channel
        holds.answer(
            run, call, "approve" if request.approve else "deny", channel, caller, note=request.note
        )
        return view

    def look(self, caller: Caller, request: requests.AwaitApproval) -> requests.Verdict:
        """The verdict as it stands. The first look after an approval uses it up."""
        run = self._runs.for_writing(caller, request.run_id)
        calls = run.state.open_calls.values()
        call = next((each for each in calls if each.approval_id == request.approval_id), None)
        if call is None or call.approval_used:
            return requests.Verdict("", "deny", ["approval.spent"], [_SPENT])
        is_due_back = caller.uid is None and request.seconds > _SILENCE_SECONDS
        call.asks_again_by = time.monotonic() + _SILENCE_SECONDS if is_due_back else math.inf
        if request.gives_up and call.is_held:
            holds.answer(run, call, "deny", "abandoned")
        holds.expire(run, call)
        verdict = holds.verdict_on(call)
        if holds.is_quarantined(run):
            verdict.decision, verdict.approval_id = "deny", None
        elif call.answer and call.answer.decision == "approve" and not request.gives_up:
            run.append(ApprovalUsed(verdict.call_id, call.approval_id))
            verdict.decision, verdict.approval_id = "allow", None
        return verdict


def _is_person(caller: Caller, run: OpenRun) -> bool:
    """The keys' owner shares an identity with its agents, so there only the policy can object."""
    return caller.owns_keys or ("approve" in caller.grants and not caller.owns(run.row))


def _as_agent(caller: Caller, run: OpenRun, call: OpenCall) -> Approver | None:
    """The policy's entry under which this caller, as an agent, may answer this call."""
    assert call.binding
    if caller.owns(run.row):
        return None
    rules = call.binding.rule_ids
    return run.policy.approvals.approver_for(caller.uid, caller.user, call.tool, rules)


def _spent(run: OpenRun, approver: Approver) -> int:
    return sum(approver.is_caller(uid, user) for uid, user in run.state.agent_approvals)
