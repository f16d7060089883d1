"""Take one tool call through the policy: ask before it runs, and record how it went."""

import asyncio
import math
import os
import time
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.protocol import steps
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import Verdict
from hushtrail.sdk import ambient

_POLL_SECONDS = 0.2


class Denied(HushtrailError):
    """The policy, or the person whom it asked, did not let a call run."""

    def __init__(self, message: str, rule_ids: tuple[str, ...] = ()) -> None:
        super().__init__(message, "denied")
        self.rule_ids = rule_ids


class ToolCall:
    def __init__(
        self,
        tool: str,
        args: dict[str, Any],
        call_id: str | None = None,
        *,
        kind: str | None = None,
        agent_id: str | None = None,
    ) -> None:
        self.id = plain_text(call_id or f"call_{os.urandom(8).hex()}")
        self.session = ambient.session()
        self.agent_id = agent_id or ambient.subagent.get()
        self.child_agent_id: str | None = None
        arguments = {name: ambient.as_json(value) for name, value in args.items()}
        self._use = steps.ToolUse(self.id, plain_text(tool), ambient.as_json(arguments), kind)
        self._is_recorded = False
        self._started = time.monotonic()

    def begin(self) -> None:
        """Return when the call may run, which for an `ask` is once a person has approved it."""
        self._obey(self._waited(self._decided(), math.inf))

    async def begin_async(self) -> None:
        verdict = await asyncio.to_thread(self._decided)
        while verdict.approval_id:  # in short turns, so that it can be cancelled
            await asyncio.sleep(_POLL_SECONDS)
            verdict = await asyncio.to_thread(self._waited, verdict, 0)
        await asyncio.to_thread(self._obey, verdict)

    def _decided(self) -> Verdict:
        try:
            verdict = self.session.decide(steps.Decide(self._use, agent_id=self.agent_id))
        except Exception as error:
            self.session.note_miss(error)
            if isinstance(error, HushtrailError) and error.code == "bad_policy":
                return self._denial(str(error))
            is_away = isinstance(error, HushtrailError) and error.code == "unreachable"
            if refusal := None if is_away else self.session.refusal(self._use):
                return refusal
            self.session.fail_mode.ask()
            if self.session.fail_mode.is_open:
                return Verdict(self.id, "allow", [], [])
            return self._denial("It cannot be recorded, and fail_mode is closed.")
        self._is_recorded = True
        return verdict

    def _waited(self, verdict: Verdict, seconds: float) -> Verdict:
        try:
            return self.session.wait(verdict, seconds)
        except (HushtrailError, OSError):
            return self._denial("It needs approval, and the signer cannot be reached.")

    def _denial(self, reason: str) -> Verdict:
        return Verdict(self.id, "deny", [], [reason])

    def _obey(self, verdict: Verdict) -> None:
        self._started = time.monotonic()
        if verdict.decision in ("allow", "flag"):
            return
        rules = f" [{', '.join(verdict.rule_ids)}]" if verdict.rule_ids else ""
        message = f"Hushtrail denied this call: {' '.join(verdict.reasons)}{rules}"
        if self._is_recorded:
            step = steps.Complete(self.id, "denied", message, agent_id=self.agent_id)
            self.session.attempt(lambda: self.session.complete(step))
        raise Denied(message, tuple(verdict.rule_ids))

    def finish(self, outcome: steps.Outcome, result: Any = None) -> None:
        """The call has run, so a result that cannot be recorded is a gap in either fail_mode."""
        step = steps.Complete(
            self.id,
            outcome,
            ambient.as_json(result),
            duration_ms=round((time.monotonic() - self._started) * 1000),
            child_agent_id=self.child_agent_id,
            call=None if self._is_recorded else self._use,
            agent_id=self.agent_id,
        )
        self.session.attempt(lambda: self.session.complete(step))

    def fail(self, error: BaseException) -> None:
        outcome: steps.Outcome = "failed" if isinstance(error, Exception) else "interrupted"
        self.finish(outcome, f"{type(error).__name__}: {ambient.as_json(error)}")
