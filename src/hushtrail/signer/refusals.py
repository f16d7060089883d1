"""Say whether a call that could not be recorded must be stopped. This needs no store."""

import os
from contextlib import suppress
from pathlib import Path

from hushtrail.evidence.events import PolicyDecision
from hushtrail.home.config import Config, policy_path
from hushtrail.policy import Places
from hushtrail.protocol.requests import Consult, Verdict
from hushtrail.signer.access import Caller
from hushtrail.signer.calls import plain_call
from hushtrail.signer.decisions import BROKEN_POLICY, judge
from hushtrail.signer.draft import Draft
from hushtrail.signer.policies import Policies, own_paths
from hushtrail.signer.runs import Runs

_BROKEN = "The policy cannot be used. Ask the user to run `hushtrail doctor`."
_NOT_HELD = "It needs approval, which cannot be recorded now."


class Refusals:
    def __init__(self, config: Config, runs: Runs, policies: Policies, home: Path) -> None:
        self._config = config
        self._runs = runs
        self._policies = policies
        self._own_paths = own_paths(home)

    def consult(self, caller: Caller, request: Consult) -> Verdict | None:
        call_id, (call, _) = request.call.call_id, plain_call(request.call, request.cwd)
        run = self._runs.remembered(caller, request.session)
        name = self._config.policy
        if request.policy and caller.owns_keys:
            name = policy_path(request.policy, (run and run.state.info.cwd) or request.cwd)
        loaded = self._policies.load(name)
        if loaded.error:
            return Verdict(call_id, "deny", [BROKEN_POLICY], [_BROKEN])
        places = Places(request.home, (*self._own_paths, *loaded.files), os.getpid())
        if caller.uid is None:
            places = Places(request.home, request.recorder.paths, request.recorder.pid)
        rules = loaded.policy.decide(call, places)
        data = PolicyDecision(
            call_id, rules.decision, list(rules.rule_ids), list(rules.reasons), args_commitment=""
        )
        if run and data.decision != "deny":
            with suppress(Exception):  # the rules' answer stands if the run's past is out of reach
                judge(Draft(run), data, call, places)
        if data.decision in ("allow", "flag"):
            return None
        reasons = [*data.reasons, _NOT_HELD] if data.decision == "ask" else data.reasons
        return Verdict(call_id, "deny", data.rule_ids, reasons)
