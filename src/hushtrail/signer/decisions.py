"""Decide on a call: by the policy's rules, and by what has happened in the run so far."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from hushtrail.evidence.events import PolicyDecision, UntrustedValue
from hushtrail.policy import Call, Places
from hushtrail.policy.schema import STRENGTH
from hushtrail.scrub.markers import MISPLACED
from hushtrail.shell.actions import Action
from hushtrail.signer import constraints
from hushtrail.signer.draft import MAX_CLEAR_BYTES, Draft

BROKEN_POLICY = "policy.invalid"
_CONSTRAINT = "A prompt said not to change this file. Leave it, or ask the user."
_STANDING = {
    "hold": ("ask", "After an incident, every call of this session needs approval."),
    "quarantine": ("deny", "An incident has quarantined this session. Stop, and tell the user."),
}


class Cause(NamedTuple):
    decision: str
    rule_id: str
    reason: str


def judge(
    draft: Draft, data: PolicyDecision, call: Call, places: Places, misplaces_marker: bool = False
) -> list[Cause]:
    """Fill in a policy.decision, and return its causes, the strongest first."""
    run = draft.run
    if run.policy_error:  # running under another policy instead would drop the user's own rules
        reason = draft.label(f"The policy cannot be used: {run.policy_error}", MAX_CLEAR_BYTES)
        causes = [Cause("deny", BROKEN_POLICY, reason)]
    else:
        data.policy_hash = run.policy.hash
        causes = _causes(draft, data, call, places)
        if misplaces_marker:
            data.by_rules = data.by_rules or (causes[0].decision if causes else "allow")
            causes.insert(0, Cause("deny", "shield.marker", MISPLACED))
    if causes:
        data.decision = causes[0].decision
        data.rule_ids = [cause.rule_id for cause in causes]
        data.reasons = [cause.reason for cause in causes]
    return causes


def _causes(draft: Draft, data: PolicyDecision, call: Call, places: Places) -> list[Cause]:
    run = draft.run
    asks_about_network = run.detector.asks_about_network
    looks_closer = run.state.constraints or run.provenance.has_untrusted or asks_about_network
    followed = run.policy.actions_of(call, places) if looks_closer else None
    actions = followed or []
    if asks_about_network:
        data.network = any(action.reaches_out for action in actions)

    decision = run.policy.decide(_with_provenance(draft, data, call, actions), places, followed)
    if not (decision.rule_ids or run.state.constraints or run.state.standing):
        return []
    strengths = [match.rule.decision or "flag" for match in decision.matches] or ["flag"]
    causes = list(map(Cause, strengths, decision.rule_ids, decision.reasons))
    if run.state.constraints and (broken := list(constraints.broken_by(run, actions))):
        data.constraints = broken
        causes.append(Cause("ask", "constraint", _CONSTRAINT))
    for rule, action in run.state.standing.items():
        verdict, reason = _STANDING[action]
        causes.append(Cause(verdict, f"incident:{rule}", reason))
    if len(causes) > len(decision.rule_ids):
        data.by_rules = decision.decision
    return sorted(causes, key=lambda cause: -STRENGTH[cause.decision])


def _with_provenance(
    draft: Draft, data: PolicyDecision, call: Call, actions: Sequence[Action]
) -> Call:
    hosts = {host for action in actions for host in action.hosts}
    args = call.args
    if call.kind in ("write", "edit"):  # a link in a file's text is no place that the call goes to
        args = {name: value for name, value in args.items() if "path" in name}
    taints = draft.run.provenance.check(args, hosts)
    if not taints:
        return call
    data.provenance = [
        UntrustedValue(draft.label(field), kind, source) for field, kind, source in taints
    ]
    return msgspec.structs.replace(call, untrusted=frozenset(taint.kind for taint in taints))
