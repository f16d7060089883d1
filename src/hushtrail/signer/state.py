"""What the signer knows about a run: a fold over its events, so that a restart loses none."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from hushtrail.evidence.times import seconds_of
from hushtrail.protocol.requests import MarkRef, RunInfo

REMEMBERED_CALLS = 4096
_INHERITED_CALLS = 32  # whose results may still be reported a second time

Data = dict[str, Any]


@dataclass(slots=True)
class OpenCall:
    """A call that has no result yet."""

    tool: str
    kind: str
    dotenv: bool
    is_untrusted: bool
    decision: Data | None = None
    decision_run_seq: int = 0
    has_child: bool = False
    cwd: str | None = None  # in memory only
    request: Data | None = None  # for approval
    requested_at: float = 0
    runs_out_at: float = float("inf")  # on the monotonic clock, so in memory only
    answer: Data | None = None
    approval_used: bool = False

    @property
    def approval_id(self) -> str:
        return str(self.request["binding"]["approval_id"]) if self.request else ""

    @property
    def is_held(self) -> bool:
        """Whether the signer, and not the agent's own prompt, waits for an answer."""
        return bool(self.request and self.request["binding"]["expires_at"] and not self.answer)

    @property
    def denied(self) -> bool:
        if self.answer and self.request and self.request["binding"]["expires_at"]:
            return bool(self.answer["decision"] == "deny")
        return self.decision is not None and self.decision["decision"] == "deny"


class Constraint(NamedTuple):
    """The record that commits to the name of a file which is not to be changed."""

    run_id: str
    run_seq: int


class Legacy(Struct, omit_defaults=True):
    """What is stored of an ended run: its line in `runs`, and what its session goes on from."""

    info: RunInfo
    marks: dict[str, MarkRef] = {}
    closed_calls: dict[str, bool] = {}
    has_shown_secrets: bool = False
    subagent_has_shown_secrets: bool = False
    carried: Data = {}  # what still binds the session; the next run.start repeats it


class RunState:
    def __init__(self, run_id: str, earlier: Legacy | None = None) -> None:
        self.info = RunInfo(run_id, agent="", origin="", started="")
        self.start: Data = {}
        self.model: str | None = None
        self.open_calls: dict[str, OpenCall] = {}
        self.closed_calls: dict[str, bool] = {}  # the latest, and whether each touched a .env file
        self.marks: dict[str, MarkRef] = {}
        self.just_compacted = False
        self.has_shown_secrets = False
        self.subagent_has_shown_secrets = False
        self.constraints: list[Constraint] = []
        self.standing: dict[str, str] = {}  # incident rule -> hold or quarantine
        self.agent_approvals: list[tuple[int | None, str]] = []  # by uid and user
        if earlier:
            self.marks, self.closed_calls = earlier.marks, earlier.closed_calls
            self.has_shown_secrets = earlier.has_shown_secrets
            self.subagent_has_shown_secrets = earlier.subagent_has_shown_secrets

    def legacy(self) -> Legacy:
        carried = {
            "constraints": [[*constraint] for constraint in self.constraints],
            "incidents": [[*pair] for pair in self.standing.items()],
        }
        return Legacy(
            self.info,
            self.marks,
            dict(list(self.closed_calls.items())[-_INHERITED_CALLS:]),
            self.has_shown_secrets,
            self.subagent_has_shown_secrets,
            {name: items for name, items in carried.items() if items},
        )

    def apply(self, event: Data) -> None:
        data = event["data"]
        self.info.records = event["run_seq"] + 1
        self.model = data.get("model") or self.model
        if "transcript" in data:
            self._marked(data["transcript"], event["run_seq"])
        redaction = data.get("redaction")
        self.info.scrubbed += bool(redaction and (redaction["count"] or "client" in redaction))
        if redaction and redaction["count"]:
            self.has_shown_secrets = True
            self.subagent_has_shown_secrets |= "agent_id" in data
        if handler := _HANDLERS.get(event["type"]):
            handler(self, data, event)

    def _marked(self, mark: Data, run_seq: int) -> None:
        """Keep the furthest mark: after a restart, marks start again from the file's beginning."""
        known = self.marks.get(mark["file"])
        if known is None or mark["length"] >= known.length:
            history = mark.get("history", 0)
            self.marks[mark["file"]] = MarkRef(self.info.run_id, run_seq, mark["length"], history)

    def _started(self, data: Data, event: Data) -> None:
        self.start = data
        info = self.info
        info.agent, info.origin = data["agent"], data["origin"]
        info.started = data.get("occurred_at") or event["time"]
        carried = data.get("carried", {})
        self.constraints = [Constraint(*fields) for fields in carried.get("constraints", ())]
        self.standing = dict(carried.get("incidents", ()))
        for name in ("cwd", "repo", "continues", "replay_of", "analyzes"):
            setattr(info, name, data.get(name))

    def _ended(self, data: Data, event: Data) -> None:
        self.info.ended = data.get("occurred_at", event["time"])

    def _prompted(self, data: Data, event: Data) -> None:
        self.just_compacted = False

    def _compacted(self, data: Data, event: Data) -> None:
        self.just_compacted = True

    def _called(self, data: Data, event: Data) -> None:
        self.info.calls += 1
        self.just_compacted = False
        self.open_calls[data["call_id"]] = OpenCall(
            data["tool"], data["kind"], "dotenv" in data, "untrusted" in data
        )

    def _decided(self, data: Data, event: Data) -> None:
        call = self.open_calls[data["call_id"]]
        call.decision, call.decision_run_seq = data, event["run_seq"]
        self.info.flagged += data["decision"] == "flag"
        self.info.asked += data["decision"] == "ask"
        self.info.denied += call.denied

    def _requested(self, data: Data, event: Data) -> None:
        call = self.open_calls[data["call_id"]]
        call.request, call.requested_at = data, seconds_of(event["time"])

    def _answered(self, data: Data, event: Data) -> None:
        call = self.open_calls[data["call_id"]]
        call.answer = data
        self.info.denied += call.denied
        if data["channel"] == "agent":
            self.info.cited_policy = self.start["policy_hash"]
            if data["decision"] == "approve":
                self.agent_approvals.append((data["approver"]["uid"], data["approver"]["user"]))

    def _used(self, data: Data, event: Data) -> None:
        self.open_calls[data["call_id"]].approval_used = True

    def _constrained(self, data: Data, event: Data) -> None:
        self.constraints.append(Constraint(self.info.run_id, event["run_seq"]))

    def _lifted(self, data: Data, event: Data) -> None:
        self.constraints.remove(Constraint(data["run_id"], data["run_seq"]))

    def _incident(self, data: Data, event: Data) -> None:
        self.info.incidents += 1
        self.info.cited_policy = self.start["policy_hash"]
        if data["action"] != "notify":
            self.standing[data["rule"]] = data["action"]

    def _completed(self, data: Data, event: Data) -> None:
        call = self.open_calls.pop(data["call_id"], None)
        self.info.failed += data["outcome"] == "failed"
        self.closed_calls[data["call_id"]] = call is not None and call.dotenv
        if len(self.closed_calls) > REMEMBERED_CALLS:
            del self.closed_calls[next(iter(self.closed_calls))]

    def _subagent_started(self, data: Data, event: Data) -> None:
        if parent := self.open_calls.get(data.get("parent_call_id", "")):
            parent.has_child = True

    def _missed(self, data: Data, event: Data) -> None:
        self.info.gaps += 1

    def _transcript_changed(self, data: Data, event: Data) -> None:
        history = data.get("size", 0)
        self.marks[data.get("file", "")] = MarkRef(self.info.run_id, event["run_seq"], 0, history)


_HANDLERS = {
    "run.start": RunState._started,
    "run.final": RunState._ended,
    "user.prompt": RunState._prompted,
    "context.compacted": RunState._compacted,
    "tool.call": RunState._called,
    "policy.decision": RunState._decided,
    "approval.requested": RunState._requested,
    "approval": RunState._answered,
    "approval.used": RunState._used,
    "constraint.set": RunState._constrained,
    "constraint.lifted": RunState._lifted,
    "incident": RunState._incident,
    "tool.result": RunState._completed,
    "subagent.start": RunState._subagent_started,
    "capture.gap": RunState._missed,
    "trace.tamper": RunState._transcript_changed,
    "transcript.rewritten": RunState._transcript_changed,
}
