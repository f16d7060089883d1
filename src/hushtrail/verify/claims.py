"""Check a run's incidents and agents' approvals against the policy that the bundle carries."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import RECORDS, policy_member
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.incidents import Detector
from hushtrail.evidence.oversight import Approvals, Detection
from hushtrail.evidence.records import Record
from hushtrail.verify.jsontext import load_json
from hushtrail.verify.report import Problem

Json = dict[str, Any]
ReadMember = Callable[[str], bytes | None]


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
        event = load_json(record.event) if record.event else None
        if event and event["run_id"] in unchecked:
            try:
                audits[event["run_id"]].see(event)
            except (_Untrue, KeyError, TypeError, ValueError, AttributeError) as error:
                unchecked.remove(event["run_id"])
                why = (
                    str(error) if isinstance(error, _Untrue) else "it, or its policy, is malformed"
                )
                yield Problem(why, RECORDS, seq=record.seq, run_id=event["run_id"][:100])


class _Audit:
    def __init__(self, read: ReadMember) -> None:
        self._read = read
        self._approvals = Approvals()
        self._detector = Detector(())
        self._due: deque[Json] = deque()
        self._bindings: dict[str, Json] = {}
        self._spent: Counter[str] = Counter()

    def see(self, event: Json) -> None:
        kind, data = event["type"], event["data"]
        if kind == "incident":
            claimed = {name: data[name] for name in ("rule", "action", "records")}
            if not self._due or self._due.popleft() != claimed:
                raise _Untrue("this incident does not follow from the run's records and policy")
        elif self._due:
            raise _Untrue("the run's policy calls for an incident here, and there is none")
        elif kind == "run.start":
            self._load_policy(data["policy_hash"])
        elif kind == "approval.requested":
            self._bindings[digest_of(canonical(data["binding"]))] = data["binding"]
        elif kind == "approval":
            binding = self._bindings.pop(data["binding_digest"], None)
            if data["channel"] == "agent":
                self._check_agents_answer(data, binding)
        self._due += self._detector.see(event)

    def _load_policy(self, policy_hash: str) -> None:
        text = self._read(policy_member(policy_hash))
        if text is None:
            raise _Untrue(
                "the bundle lacks the policy that this run's claims must be checked against"
            )
        try:
            snapshot = msgspec.convert(load_json(text), _Snapshot)
        except HushtrailError:
            raise _Untrue("the run's policy is past the verifier's limits") from None
        self._approvals, self._detector = snapshot.approvals, Detector(snapshot.incidents)

    def _check_agents_answer(self, data: Json, binding: Json | None) -> None:
        cited = ("approval_id", "decision_hash", "args_commitment")
        if binding is None or any(binding[name] != data[name] for name in cited):
            raise _Untrue("this approval answers no open request")
        who = data["approver"]
        approver = self._approvals.approver_for(
            who["uid"], who["user"], binding["tool"], binding["rule_ids"]
        )
        if approver is None:
            raise _Untrue("the policy does not let this agent answer this call")
        self._spent[approver.identity] += data["decision"] == "approve"
        if data["decision"] == "approve" and self._spent[approver.identity] > approver.budget:
            raise _Untrue("this approval is past the agent's budget")
