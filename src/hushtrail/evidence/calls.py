"""Join the records of each tool call, by the rule under "Reading a run" in docs/events.md."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hushtrail.evidence.events import (
    AnyEvent,
    Approval,
    CallData,
    Event,
    PolicyDecision,
    ToolCall,
    ToolResult,
    holds,
)

RECENTLY_CLOSED = 64  # two hooks can report one result, a moment apart


@dataclass(slots=True, eq=False)
class JoinedCall:
    """The records of one call so far. Any of them may be missing."""

    call_id: str
    events: list[AnyEvent] = field(default_factory=list)
    request: Event[ToolCall] | None = None
    decision: Event[PolicyDecision] | None = None
    approval: Event[Approval] | None = None
    result: Event[ToolResult] | None = None
    despite_denial: bool = False

    def add(self, event: AnyEvent) -> None:
        self.events.append(event)
        if holds(event, ToolCall):
            self.request = event
        elif holds(event, PolicyDecision):
            self.decision = event
        elif holds(event, ToolResult):
            self.despite_denial |= event.data.despite_denial
            if self.result is None or event.data.outcome != "no_result":
                self.result = event
        elif holds(event, Approval):
            self.approval = event

    @property
    def verdict(self) -> str:
        """What the policy decided. Empty if it never saw the call."""
        return self.decision.data.decision if self.decision else ""

    @property
    def outcome(self) -> str:
        """Empty until there is a result."""
        return self.result.data.outcome if self.result else ""

    @property
    def is_denied(self) -> bool:
        """By the policy or by an approver, whether or not it ran."""
        return self.verdict == "deny" or bool(
            self.approval and self.approval.data.decision == "deny"
        )

    @property
    def is_open(self) -> bool:
        """Whether word that it ran could still come."""
        return self.result is None or self.result.data.outcome in ("denied", "no_result")


class CallJoin:
    """Takes a run's events in order. `on_complete` gets each call once nothing more can join it."""

    def __init__(self, on_complete: Callable[[JoinedCall], None] = lambda _: None) -> None:
        self._on_complete = on_complete
        self._open: dict[str, JoinedCall] = {}
        self._closed: dict[str, JoinedCall] = {}

    def get(self, call_id: str) -> JoinedCall | None:
        return self._open.get(call_id) or self._closed.get(call_id)

    def add(self, event: AnyEvent) -> JoinedCall | None:
        """Return the call that the event now belongs to, or None if it is no record of a call."""
        data = event.data
        if not isinstance(data, CallData):
            return None
        call = self._open.pop(data.call_id, None) or self._closed.pop(data.call_id, None)
        if call and isinstance(data, ToolCall) and (call.request or not data.late):
            self._on_complete(call)
            call = None
        call = call or JoinedCall(data.call_id)
        call.add(event)
        (self._open if call.is_open else self._closed)[data.call_id] = call
        if len(self._closed) > RECENTLY_CLOSED:
            self._on_complete(self._closed.pop(next(iter(self._closed))))
        return call

    def end_run(self) -> bool:
        """Return whether calls are still open, for which a run that continues this one may join."""
        self._complete(self._closed)
        return bool(self._open)

    def finish(self) -> None:
        self._complete(self._closed)
        self._complete(self._open)

    def _complete(self, calls: dict[str, JoinedCall]) -> None:
        for call in calls.values():
            self._on_complete(call)
        calls.clear()
