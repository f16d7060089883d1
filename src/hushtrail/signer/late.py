"""The signer's part in an outage: sign the policy before it, and take what was spooled after."""

import functools
from contextlib import suppress

from msgspec.structs import replace

from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import PolicyDecision
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol import requests, steps
from hushtrail.signer import calls, step_handlers
from hushtrail.signer.access import Caller
from hushtrail.signer.decisions import Cause
from hushtrail.signer.draft import MAX_CLEAR_BYTES, MAX_NAMES, Draft
from hushtrail.signer.recorder import Recorder
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs


class LateEvents:
    def __init__(self, storage: Storage, runs: Runs, recorder: Recorder) -> None:
        self._storage = storage
        self._runs = runs
        self._recorder = recorder

    def sign_policy(
        self, caller: Caller, request: requests.SignPolicy
    ) -> requests.SignedPolicy | None:
        snapshot = self._recorder.policy_in_force(caller, requests.PolicyInForce())
        signed = requests.SignedPolicy(snapshot or b"", b"")
        signed.signature = self._storage.ledger.key.sign(signed.message)
        return None if signed.signature == request.known else signed

    def take(self, caller: Caller, request: requests.HandOver) -> None:
        """A spool's count is kept for good: a laptop can be away longer than a ticket is known."""
        store, time = self._storage.store, _checked_time(request)
        counter = f"spool/{self._runs.session_id(caller, request.spool)}"
        if request.number <= int(store.meta(counter) or 0):
            return
        if (run_id := self._run_for(caller, request, time)) is None:
            return
        report = requests.Report(run_id, request.steps, request.start.cwd)
        run, context = self._recorder.admit(caller, report)
        store.set_meta(counter, str(request.number))
        verdicts, run.late_at = iter(request.verdicts), time
        if request.removed:
            run.late_claim = steps.Claim(request.removed, sum(request.removed.values()))
        try:
            for step in request.steps:
                if isinstance(step, steps.Decide):
                    judge = functools.partial(_as_decided, next(verdicts), request.policy_hash)
                    calls.decide(run, caller, step, context.cwd, context.places, judge)
                elif isinstance(step, steps.End):
                    self._runs.end(run, step)
                else:
                    step_handlers.record(run, step, context)
        finally:
            run.late_at = run.late_claim = None

    def _run_for(self, caller: Caller, request: requests.HandOver, time: str) -> str | None:
        """None if the event only ends a run that has ended."""
        start = replace(request.start, origin="hook", occurred_at=time)
        found = self._recorder.find(caller, requests.Find(start.session or "", start.cwd))
        if found.run and not start.resumed:
            return found.run.run_id
        if found.has_ended and request.steps and isinstance(request.steps[0], steps.End):
            return None
        return self._recorder.start(caller, start).run_id


def _checked_time(request: requests.HandOver) -> str:
    decisions = sum(isinstance(step, steps.Decide) for step in request.steps)
    if (
        decisions == len(request.verdicts)
        and all(verdict.decision != "ask" for verdict in request.verdicts)
        and not any(isinstance(step, steps.End) for step in request.steps[:-1])
    ):
        with suppress(ValueError, OverflowError, OSError):
            return stamp(seconds_of(request.time))
    raise HushtrailError("the spooled event is malformed.", "bad_request")


def _as_decided(
    verdict: requests.Verdict, policy_hash: str, draft: Draft, data: PolicyDecision, *_: object
) -> list[Cause]:
    """What the agent was told. The signer would decide on scrubbed arguments, and too late."""
    data.decision, data.policy_hash, data.decided_locally = verdict.decision, policy_hash, True
    data.rule_ids = [draft.label(rule_id) for rule_id in verdict.rule_ids[:MAX_NAMES]]
    data.reasons = [draft.label(reason, MAX_CLEAR_BYTES) for reason in verdict.reasons[:MAX_NAMES]]
    return []
