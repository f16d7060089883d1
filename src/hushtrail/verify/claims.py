"""Check a run's incidents and agents' approvals against the policy that the bundle carries."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import RECORDS, policy_member
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.decoder import event_from
from hushtrail.evidence.events import Approval, ApprovalRequested, Binding, Incident, RunStart
from hushtrail.evidence.incidents import Detector
from hushtrail.evidence.oversight import Approvals, Detection
from hushtrail.evidence.records import Record
from hushtrail.verify.jsontext import load_json
from hushtrail.verify.report import Problem

ReadMember = Callable[[str], bytes | None]

_MALFORMED = "it, or its policy, is malformed"
# If one of these has the wrong type, nobody can say what the run's claims rest on.
_RELIED_ON = frozenset({"binding", "decision", "rule_ids", "network", "approver", "records"})


class _Snapshot(msgspec.Struct):
    """The part of a policy that claims rest on. The rest may be of a later version."""

    approvals: Approvals = msgspec.field(default_factory=Approvals)
    incidents: tuple[Detection, ...] = ()


class _Untrue(Exception):
    pass


def check_claims(
    records: Iterable[Record], run_ids: set[str], read: ReadMember
) -> Iterator[Problem]:
    """Check these runs. The records must have been found intact."""
    audits: defaultdict[str, _Audit] = defaultdict(lambda: _Audit(read))
    unchecked = set(run_ids)
    for record in records:
        fields = load_json(record.event) if record.event else None
        if fields and (run_id := fields["run_id"]) in unchecked:
            try:
                audits[run_id].see(fields)
            except (_Untrue, KeyError, ValueError) as error:
                unchecked.remove(run_id)
                why = str(error) if isinstance(error, _Untrue) else _MALFORMED
                yield Problem(why, RECORDS, seq=record.seq, run_id=run_id[:100])


class _Audit:
    def __init__(self, read: ReadMember) -> None:
        self._read = read
        self._approvals = Approvals()
        self._detector = Detector(())
        self._due: deque[Incident] = deque()
        self._bindings: dict[str, Binding] = {}
        self._spent: Counter[str] = Counter()

    def see(self, fields: dict[str, Any]) -> None:
        event = event_from(fields)
        data = event.data
        if not _RELIED_ON.isdisjoint(event.mistyped):
            raise _Untrue(_MALFORMED)
        if isinstance(data, Incident):
            if not self._due or self._due.popleft() != Incident(
                data.rule, data.action, data.records
            ):
                raise _Untrue("this incident does not follow from the run's records and policy")
        elif self._due:
            raise _Untrue("the run's policy calls for an incident here, and there is none")
        elif isinstance(data, RunStart):
            self._load_policy(data.policy_hash)
        elif isinstance(data, ApprovalRequested):
            # The digest also covers fields that this version does not know.
            self._bindings[digest_of(canonical(fields["data"]["binding"]))] = data.binding
        elif isinstance(data, Approval):
            binding = self._bindings.pop(data.binding_digest, None)
            if data.channel == "agent":
                self._check_agents_answer(data, binding)
        self._due += self._detector.see(event)

    def _load_policy(self, policy_hash: str | None) -> None:
        text = self._read(policy_member(policy_hash)) if policy_hash else None
        if text is None:
            raise _Untrue(
                "the bundle lacks the policy that this run's claims must be checked against"
            )
        try:
            snapshot = msgspec.convert(load_json(text), _Snapshot)
        except HushtrailError:
            raise _Untrue("the run's policy is past the verifier's limits") from None
        self._approvals, self._detector = snapshot.approvals, Detector(snapshot.incidents)

    def _check_agents_answer(self, data: Approval, binding: Binding | None) -> None:
        if binding is None or _cited(binding) != _cited(data) or not all(_cited(data)):
            raise _Untrue("this approval answers no open request")
        who = data.approver
        if who is None:
            raise _Untrue(_MALFORMED)
        approver = self._approvals.approver_for(who.uid, who.user, binding.tool, binding.rule_ids)
        if approver is None:
            raise _Untrue("the policy does not let this agent answer this call")
        self._spent[approver.identity] += data.decision == "approve"
        if data.decision == "approve" and self._spent[approver.identity] > approver.budget:
            raise _Untrue("this approval is past the agent's budget")


def _cited(data: Approval | Binding) -> tuple[str, str, str]:
    return data.approval_id, data.decision_hash, data.args_commitment
