"""Leave out of an import what the ledger has already.

Marks say how far a file was imported. This deals with the rest: what hooks recorded, what a fork
shares with its source, and a subagent that was first met in its parent's lines.
"""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from hushtrail.agents.lines import seconds
from hushtrail.evidence import events
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol.steps import AnyStep, Called, Complete, Message, Note, Observe, Prompt

_TYPES = {Prompt: "user.prompt", Message: "model.message", Observe: "input.observed"}
_HOOKED = (
    *(events.UserPrompt, events.ToolCall, events.ToolResult, events.TurnEnd),
    *(events.ContextCompacted, events.SubagentStart, events.SubagentStop),
)
_LINE_LAG = 2  # seconds between a hook and the line about the same thing


@dataclass
class _HookedPrompt:
    time: float
    size: int | None  # unless the scrub changed it
    length: float  # of the transcript at that time


class Recorded:
    """What some runs hold."""

    def __init__(self, *, hooks_every_call: bool) -> None:
        self._hooks_every_call = hooks_every_call
        self._calls: dict[str, str | None] = {}  # with its time, if the id alone is not enough
        self._dotenv_calls: set[str] = set()
        self._answered: set[str] = set()
        self._dated: set[tuple[str, str]] = set()  # the type and time of what came from lines
        self._prompts: list[_HookedPrompt] = []
        self._hooked: list[list[float]] = []  # from and to: hooks saw all that happened between
        self._live_since: float | None = None
        self._added: set[str] = set()

    def add_run(
        self, run: Iterable[events.AnyEvent], *, is_marked: bool = False, is_relative: bool = False
    ) -> None:
        """`is_marked` if it is an import of the same files, whose marks are being followed.

        What hooks saw in a relative says nothing of what they saw in this session.
        """
        span: list[float] = []
        for event in run:
            data = event.data
            if isinstance(data, events.ToolResult) and data.outcome == "no_result":
                continue
            if isinstance(data, events.ToolResult):
                self._answered.add(data.call_id)
            elif isinstance(data, events.ToolCall):
                is_repeatable = is_marked and not data.agent_id  # a model may use an id again
                self._calls[data.call_id] = data.occurred_at if is_repeatable else None
                self._dotenv_calls.update([data.call_id] if data.dotenv else [])
            if isinstance(data, events.UserPrompt | events.CaptureGap):
                span = []  # hooks may have been off since the last event
            if data.occurred_at and (data.agent_id or not is_marked):
                self._dated.add((event.type, data.occurred_at))
            elif not data.occurred_at and isinstance(data, _HOOKED) and not is_relative:
                span = self._add_hooked(data, seconds_of(event.time), span)
        self._hooked.sort()

    def expect_hooks(self) -> None:
        """The session is still being recorded."""
        self._live_since = self._hooked[-1][1] if self._hooked else 0

    def _add_hooked(self, data: events.EventData, time: float, span: list[float]) -> list[float]:
        if not span:
            self._hooked.append(span := [time, time])
        span[1] = time
        if isinstance(data, events.UserPrompt) and data.content:
            size = None if data.content.redacted else data.content.size
            length = data.transcript.length if data.transcript else inf
            self._prompts.append(_HookedPrompt(time, size, length))
        return span

    def lacks(self, step: AnyStep, length: int) -> bool:
        """`length` is where in its file the step's line ends."""
        time = seconds(step.occurred_at) or 0
        # Hooks that are still at work will themselves report the lines and calls to come.
        is_coming = self._live_since is not None and time > self._live_since
        if isinstance(step, Called):
            call_id = step.call.call_id
            if not self._lacks_call(call_id, time):
                self._answered.update([] if call_id in self._calls else [call_id])
                return False
            self._added.add(call_id)
            return not is_coming  # if it has a result, that brings the call along
        if isinstance(step, Complete):
            return self._lacks_result(step, time)
        kind = step.type if isinstance(step, Note) else _TYPES[type(step)]
        if (kind, stamp(time)) in self._dated:
            return False
        if isinstance(step, Prompt):
            return not self._take_prompt(step, time, length)
        return not is_coming and (
            isinstance(step, Message) or not self._was_hooked(time, _LINE_LAG)
        )

    def _lacks_call(self, call_id: str, time: float) -> bool:
        if call_id in self._calls:
            return self._calls[call_id] not in (None, stamp(time))
        # Some agents' hooks know a call by another id than their transcripts do.
        return self._hooks_every_call or not self._was_hooked(time)

    def _lacks_result(self, step: Complete, time: float) -> bool:
        if step.call_id in self._added:
            return True
        if step.call_id in self._answered:
            return False
        if step.call_id not in self._calls:
            return self._lacks_call(step.call_id, time)
        if step.call_id not in self._dotenv_calls:
            step.call = None  # or the signer would record it again
        return True

    def _was_hooked(self, time: float, lag: float = 0) -> bool:
        after = bisect(self._hooked, time + lag, key=lambda span: span[0])
        return after > 0 and time - lag <= self._hooked[after - 1][1]

    def _take_prompt(self, step: Prompt, time: float, length: int) -> bool:
        """A prompt has no id. Its hook fired about then, or before its line was written."""
        size = len(str(step.text).encode(errors="replace"))
        for index, hooked in enumerate(self._prompts):
            is_then = abs(time - hooked.time) <= _LINE_LAG and hooked.size in (size, None)
            if is_then or (hooked.size == size and length >= hooked.length):
                del self._prompts[index]
                return True
        return self._was_hooked(time)
