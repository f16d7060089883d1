"""Give ids to calls that come without one, and find the call that each result belongs to."""

import os
from dataclasses import dataclass
from typing import Any

from hushtrail.agents.dialect import Follower, HookEvent, has_note
from hushtrail.agents.recent import Recent
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.protocol.plain import plain
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import Complete, Decide, ToolUse


@dataclass
class KnownCall:
    call_id: str
    tool: str
    kind: str | None
    arguments: str  # a fingerprint
    agent_id: str | None = None

    @classmethod
    def of(cls, use: ToolUse, agent_id: str | None = None) -> "KnownCall":
        return cls(use.call_id, use.tool, use.kind, fingerprint(use.args), agent_id)


def fingerprint(value: Any) -> str:
    """For memory only: it is not salted."""
    return digest_of(canonical(plain(value, set())))


def new_id() -> str:
    return f"unnamed-{os.urandom(8).hex()}"


def same_call(calls: list[KnownCall], use: ToolUse) -> KnownCall | None:
    """The oldest of these with the same tool and arguments."""
    arguments = fingerprint(use.args)
    return next((c for c in calls if (c.tool, c.arguments) == (use.tool, arguments)), None)


def same_tool(calls: list[KnownCall], use: ToolUse) -> KnownCall | None:
    return next((call for call in calls if call.tool == use.tool), None)


class Pairing(Follower):
    """A step whose call id is empty gets one here."""

    def __init__(self) -> None:
        self.running: Recent[KnownCall] = Recent()

    def settle(self, hook_event: HookEvent) -> None:
        for step in hook_event.steps:
            if isinstance(step, Decide) and not step.call.call_id:
                self.name(step)
                self.running[step.call.call_id] = KnownCall.of(step.call, step.agent_id)
            elif isinstance(step, Complete) and step.call and not step.call_id:
                self._pair(step, step.call)
        if has_note(hook_event, "turn.end"):
            self.running.clear()  # what the user refused has had no result, and will have none

    def name(self, step: Decide) -> None:
        step.call.call_id = new_id()

    def call_of(self, use: ToolUse) -> KnownCall | None:
        """Another hook may have rewritten the arguments. Nested calls end innermost first."""
        running = list(self.running.values())
        return same_call(running, use) or same_tool(running[::-1], use)

    def _pair(self, step: Complete, use: ToolUse) -> None:
        call = self.call_of(use)
        step.call_id = use.call_id = call.call_id if call else new_id()
        step.unpaired = call is None  # as after a restart: the signer may know it by its arguments
        if call:
            step.agent_id = call.agent_id
            self.running.pop(call.call_id, None)

    def answered(self, hook_event: HookEvent, verdict: Verdict) -> None:
        for step in hook_event.steps:
            call = self.running.get(step.call.call_id) if isinstance(step, Decide) else None
            if call and verdict.decision in ("deny", "ask"):
                del self.running[call.call_id]
            elif call and call.call_id != verdict.call_id:  # a retry: its first id was recorded
                self.running[verdict.call_id] = self.running.pop(call.call_id)
                call.call_id = verdict.call_id
