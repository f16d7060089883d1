"""What the trace remembers of a session: each agent's current turn. It is raw, and never stored."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from hushtrail.agents.dialect import Dialect, HookEvent, MessageText, text_of
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import AnyStep, Complete, Decide, End, Message, Note, Prompt, ToolUse
from hushtrail.trace.bridge import is_search
from hushtrail.trace.commands import Shell
from hushtrail.trace.envelope import Entry
from hushtrail.trace.turns import Status, Step, Usage, search_succeeded

_MAX_STEPS = 2048
_MAX_AGENTS = 64
_STATUSES: dict[object, Status] = {
    "failed": "failed",
    "error": "failed",
    "interrupted": "interrupted",
    "aborted": "interrupted",
}


def search_in(dialect: Dialect, use: ToolUse) -> tuple[str, Shell] | None:
    """The call's command and its shell, if the command starts with a search."""
    command = text_of(use.args, "command") if isinstance(use.args, dict) else None
    shell = dialect.shell_of(use)
    return (command, shell) if command and shell and is_search(command, shell) else None


def _made_up_id() -> str:
    return os.urandom(16).hex()


@dataclass
class Turn:
    subagent: str | None
    prompt: str = ""
    id: str = ""
    model: str = ""
    final_text: str = ""
    status: Status | None = None  # set when it ends
    steps: Recent[Step] = field(default_factory=lambda: Recent(_MAX_STEPS))
    _texts: Recent[Entry] = field(default_factory=lambda: Recent(_MAX_STEPS))
    _usage: Recent[Usage] = field(default_factory=lambda: Recent(_MAX_STEPS))
    _last_text_before: Recent[str] = field(default_factory=Recent)  # by call
    _started: Recent[float] = field(default_factory=Recent)  # the calls that have no result yet

    @property
    def usage(self) -> Usage | None:
        each = self._usage.values()
        total = Usage(sum(u.input_tokens for u in each), sum(u.output_tokens for u in each))
        return total if each else None

    def history(self, call_id: str) -> list[Entry]:
        """What was said before this call. One message can go on past it."""
        keys = list(self._texts)
        last = self._last_text_before.get(call_id)
        if last is not None:
            keys = keys[: keys.index(last) + 1] if last in self._texts else []
        return [self._texts[key] for key in keys]

    def add_message(self, message: MessageText, calls: Sequence[ToolUse]) -> None:
        key = message.id or _made_up_id()
        if message.usage:
            self._usage[message.request or key] = message.usage
        if message.text.strip():
            self._texts[key] = Entry(role=message.role, text=message.text)
            if message.role == "assistant":
                self.steps[key] = Step("assistant", message.text)
        for call in calls:
            if call.call_id not in self._last_text_before:
                self._last_text_before[call.call_id] = next(reversed(self._texts), "")
                if call.call_id in self.steps:  # its hook outran the text that led to it
                    self.steps.move_to_end(call.call_id)

    def start_call(self, use: ToolUse, kind: str) -> None:
        if use.call_id not in self.steps:
            self.steps[use.call_id] = Step(kind, name=use.tool, call_id=use.call_id)
            self._started[use.call_id] = time.monotonic()

    def end_call(self, result: Complete) -> None:
        started, step = self._started.pop(result.call_id, None), self.steps.get(result.call_id)
        if started is None or step is None:
            return
        ok = None if result.outcome == "done" else result.outcome == "ok"
        if step.kind == "search":
            ok = search_succeeded(str(result.result), None if result.second_hand else ok)
        ms = result.duration_ms or round((time.monotonic() - started) * 1000)
        self.steps[result.call_id] = replace(step, ms=ms, ok=ok)


@dataclass
class Thread:
    """The main agent, or one subagent."""

    turn: Turn
    compactions: int = 0
    is_compacting: bool = False  # up to three hooks announce one compaction
    _searches: int = 0
    _numbers: Recent[int] = field(default_factory=Recent)

    def number_of(self, call_id: str) -> int:
        """Count a search. A hook that is run again for one call gets the same number."""
        if call_id not in self._numbers:
            self._numbers[call_id] = self._searches = self._searches + 1
        return self._numbers[call_id]


class Turns:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._main = Thread(Turn(None))
        self._subagents: Recent[Thread] = Recent(_MAX_AGENTS)
        self._ended: list[Turn] = []

    def thread(self, subagent: str | None) -> Thread:
        if not subagent:
            return self._main
        thread = self._subagents.pop(subagent, None) or Thread(Turn(subagent))
        self._subagents[subagent] = thread
        return thread

    def take_ended(self) -> list[Turn]:
        ended, self._ended = self._ended, []
        return ended

    def note(self, steps: Sequence[AnyStep], hook_event: HookEvent | None) -> None:
        """Follow steps that have been recorded: a transcript's lines, and then the event's."""
        with suppress(Exception):  # a fault costs only the trace
            named = text_of(hook_event.payload, self.dialect.turn_key) if hook_event else None
            if hook_event and hook_event.steps and named:
                thread = self.thread(hook_event.steps[0].agent_id)
                if thread.turn.status and thread.turn.id != named:  # begun without a prompt
                    thread.turn = Turn(thread.turn.subagent)
            for step in steps:
                self._follow(step, self.thread(step.agent_id), hook_event, named)

    def _follow(
        self, step: AnyStep, thread: Thread, hook_event: HookEvent | None, named: str | None
    ) -> None:
        turn = thread.turn
        turn.model = step.model or turn.model
        if isinstance(step, Prompt):
            self._end(turn, "interrupted")  # no hook tells of a turn that the user breaks off
            prompt = step.text if isinstance(step.text, str) else ""
            thread.turn = Turn(turn.subagent, prompt, named or "", turn.model)
            thread.is_compacting = False
        elif isinstance(step, Message):
            turn.add_message(self.dialect.message_text(step), step.calls)
        elif isinstance(step, Decide):
            turn.id = named or turn.id or _made_up_id()
            turn.start_call(step.call, "search" if search_in(self.dialect, step.call) else "tool")
            thread.is_compacting = False
        elif isinstance(step, Complete):
            turn.end_call(step)
            if step.call_id in self._subagents:  # in Gemini CLI, a subagent goes by its call's id
                self._end(self._subagents[step.call_id].turn, "completed")
        elif isinstance(step, Note) and step.type == "context.compacted":
            thread.compactions += not thread.is_compacting
            thread.is_compacting = True
        elif isinstance(step, Note) and step.type in ("turn.end", "subagent.stop"):
            answer = text_of(hook_event.payload, "last_assistant_message") if hook_event else None
            self._end(turn, _STATUSES.get(step.fields.get("status"), "completed"), answer)
        elif isinstance(step, End):
            for each in (*self._subagents.values(), self._main):
                self._end(each.turn, "interrupted")

    def _end(self, turn: Turn, status: Status, answer: str | None = None) -> None:
        if turn.status:
            return
        # The hook's copy of the answer is there even when the transcript's is not yet.
        last = next(reversed(turn.steps.values()), None)
        if last and last.kind == "assistant" and (answer or last.text).strip() == last.text.strip():
            answer = turn.steps.popitem()[1].text
        turn.status, turn.final_text = status, answer or ""
        self._ended.append(turn)
