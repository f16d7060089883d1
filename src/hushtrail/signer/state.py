"""What the signer knows about a run: a fold over its events, so that a restart loses none."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from hushtrail.evidence import events
from hushtrail.evidence.events import AnyEvent, Carried, Constraint
from hushtrail.evidence.times import seconds_of
from hushtrail.protocol.requests import MarkRef, RunInfo

REMEMBERED_CALLS = 4096
_INHERITED_CALLS = 32  # whose results may still be reported a second time


@dataclass(slots=True)
class OpenCall:
    """A call that has no result yet."""

    tool: str
    kind: str
    dotenv: bool
    is_untrusted: bool
    decision: events.PolicyDecision | None = None
    decision_run_seq: int = 0
    has_child: bool = False
    subject: dict[str, Any] = field(default_factory=dict)  # its scrubbed command or path
    cwd: str | None = None  # in memory only
    binding: events.Binding | None = None  # of its request for approval
    binding_digest: str = ""
    requested_at: float = 0
    runs_out_at: float = float("inf")  # on the monotonic clock, so in memory only
    asks_again_by: float = float("inf")  # likewise; a remote caller that does not has gone
    answer: events.Approval | None = None
    approval_used: bool = False

    @property
    def approval_id(self) -> str:
        return self.binding.approval_id if self.binding else ""

    @property
    def is_held(self) -> bool:
        """Whether the signer, and not the agent's own prompt, waits for an answer."""
        return bool(self.binding and self.binding.expires_at and not self.answer)

    @property
    def denied(self) -> bool:
        if self.answer and self.binding and self.binding.expires_at:
            return self.answer.decision == "deny"
        return self.decision is not None and self.decision.decision == "deny"


class RunSummary(Struct, omit_defaults=True):
    """What is stored of an ended run: its line in `runs`, and what its session goes on from."""

    info: RunInfo
    marks: dict[str, MarkRef] = {}
    closed_calls: dict[str, bool] = {}
    has_shown_secrets: bool = False
    subagent_has_shown_secrets: bool = False
    carried: Carried | None = None  # what still binds the session; the next run.start repeats it


class RunState:
    def __init__(self, run_id: str, earlier: RunSummary | None = None) -> None:
        self.info = RunInfo(run_id, agent="", origin="", started="")
        self.start = events.RunStart(agent="", origin="")
        self.model: str | None = None
        self._prompts: list[tuple[int, str]] = []  # the last two, by run_seq and time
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

    def summary(self) -> RunSummary:
        constraints = [(each.run_id, each.run_seq) for each in self.constraints]
        incidents = list(self.standing.items())
        return RunSummary(
            self.info,
            self.marks,
            dict(list(self.closed_calls.items())[-_INHERITED_CALLS:]),
            self.has_shown_secrets,
            self.subagent_has_shown_secrets,
            Carried(constraints, incidents) if constraints or incidents else None,
        )

    def prompt_at(self, moment: float) -> int | None:
        """A turn's changes can be reported after the next prompt."""
        earlier = (seq for seq, time in self._prompts[::-1] if seconds_of(time) <= moment)
        return next(earlier, self._prompts[0][0] if self._prompts else None)

    def apply(self, event: AnyEvent) -> None:
        data = event.data
        self.info.records = event.run_seq + 1
        self.info.late += data.recorded_late
        self.model = data.model or self.model
        if data.transcript:
            self._marked(data.transcript, event.run_seq)
        if redaction := data.redaction:
            self.info.scrubbed += redaction.removed_any
            if redaction.count:
                self.has_shown_secrets = True
                self.subagent_has_shown_secrets |= data.agent_id is not None
        if isinstance(data, events.CallData):
            self._apply_to_call(data, event)
        else:
            self._apply_to_run(event)
            self._apply_to_oversight(event)

    def _apply_to_call(self, data: events.CallData, event: AnyEvent) -> None:
        match data:
            case events.ToolCall():
                self.info.calls += 1
                self.just_compacted = False
                call = OpenCall(data.tool, data.kind, data.dotenv, data.untrusted)
                call.subject = {"command": data.command, "path": data.file_path or data.path}
                self.open_calls[data.call_id] = call
            case events.PolicyDecision():
                call = self.open_calls[data.call_id]
                call.decision, call.decision_run_seq = data, event.run_seq
                self.info.flagged += data.decision == "flag"
                self.info.asked += data.decision == "ask"
                self.info.denied += call.denied
            case events.ToolResult():
                self._completed(data)
            case events.ApprovalRequested():
                call = self.open_calls[data.call_id]
                call.binding, call.binding_digest = data.binding, data.binding_digest
                call.requested_at = seconds_of(event.time)
            case events.Approval():
                self._answered(data)
            case events.ApprovalUsed():
                self.open_calls[data.call_id].approval_used = True

    def _apply_to_run(self, event: AnyEvent) -> None:
        match data := event.data:
            case events.RunStart():
                self._started(data, event.happened_at)
            case events.RunFinal():
                self.info.ended = event.happened_at
            case events.UserPrompt():
                self.just_compacted = False
                if data.agent_id is None:
                    self._prompts = [*self._prompts[-1:], (event.run_seq, event.happened_at)]
            case events.ContextCompacted():
                self.just_compacted = True
            case events.SubagentStart():
                if parent := self.open_calls.get(data.parent_call_id or ""):
                    parent.has_child = True
            case events.CaptureGap():
                self.info.gaps += 1
            case events.TranscriptChange():
                self.marks[data.file or ""] = MarkRef(
                    self.info.run_id, event.run_seq, 0, data.size or 0
                )

    def _apply_to_oversight(self, event: AnyEvent) -> None:
        match data := event.data:
            case events.ConstraintSet():
                self.constraints.append(Constraint(self.info.run_id, event.run_seq))
            case events.ConstraintLifted():
                self.constraints.remove(Constraint(data.run_id, data.run_seq))
            case events.Incident():
                self.info.incidents += 1
                self.info.cited_policy = self.start.policy_hash
                if data.action != "notify":
                    self.standing[data.rule] = data.action

    def _marked(self, mark: events.TranscriptMark, run_seq: int) -> None:
        """Keep the furthest mark: after a restart, marks start again from the file's beginning."""
        known = self.marks.get(mark.file)
        if known is None or mark.length >= known.length:
            self.marks[mark.file] = MarkRef(
                self.info.run_id, run_seq, mark.length, mark.history or 0
            )

    def _started(self, start: events.RunStart, time: str) -> None:
        self.start = start
        info, carried = self.info, start.carried or Carried()
        info.agent, info.origin, info.started = start.agent, start.origin, time
        info.cwd, info.repo = start.cwd or None, start.repo or None
        info.continues, info.replay_of = start.continues, start.replay_of
        info.analyzes, info.principal = start.analyzes, start.principal
        self.constraints = [Constraint(*fields) for fields in carried.constraints]
        self.standing = dict(carried.incidents)

    def _answered(self, answer: events.Approval) -> None:
        call = self.open_calls[answer.call_id]
        call.answer = answer
        self.info.denied += call.denied
        if answer.channel == "agent":
            self.info.cited_policy = self.start.policy_hash
            if answer.decision == "approve" and answer.approver:
                self.agent_approvals.append((answer.approver.uid, answer.approver.user))

    def _completed(self, result: events.ToolResult) -> None:
        call = self.open_calls.pop(result.call_id, None)
        self.info.failed += result.outcome == "failed"
        self.closed_calls[result.call_id] = call is not None and call.dotenv
        if len(self.closed_calls) > REMEMBERED_CALLS:
            del self.closed_calls[next(iter(self.closed_calls))]
