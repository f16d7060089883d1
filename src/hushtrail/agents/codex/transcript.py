"""The lines of a Codex rollout, as steps."""

import re

from hushtrail.agents.codex.calls import CALLS, Calls, OnEnding
from hushtrail.agents.codex.code_mode import scrubbable
from hushtrail.agents.dialect import Json, counts_in, number_of, object_of, objects_of, text_of
from hushtrail.agents.history import Reader
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Message,
    Note,
    Observe,
    Prompt,
    Tokens,
)

_USAGE = ("input_tokens", "output_tokens", "cached_input_tokens")
_TURN_ENDS = {"task_complete": "completed", "turn_aborted": "interrupted"}
_INJECTED = re.compile(
    r"# AGENTS\.md instructions|</?image\b[^>]*>\Z|<([a-z]+(?:_[a-z]+)+|skill)\b[^>]*>.*</\1>\s*\Z"
    r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)",
    re.DOTALL,
)
_TIMED_ID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4})-7")  # a UUID that starts with its time


class Transcript(Reader):
    def __init__(
        self, *, is_subagent: bool, keeps_replay: bool = False, on_ending: OnEnding | None = None
    ) -> None:
        self._is_subagent = is_subagent
        self._replay = None if keeps_replay else _Replay()
        self._calls = Calls(on_ending)
        self._model: str | None = None
        self._turn = ""
        self._total: Json = {}
        self._said: Recent[None] = Recent(4096)

    def read(self, line: Json) -> list[AnyStep]:
        if "session" in line:  # the first rollouts were one object
            return [
                step for item in objects_of(line, "items") for step in self._response(item, item)
            ]
        kind, payload = line.get("type"), object_of(line, "payload")
        if kind == "turn_context":
            self._model = text_of(payload, "model")
        if tokens := self._tokens(line, payload):  # a replay's too: it may be the only copy
            time = text_of(line, "timestamp")
            return [Note("model.usage", model=self._model, tokens=tokens, occurred_at=time)]
        if self._replay and self._replay.holds(line):
            return []
        self._calls.has_command_events |= "ordinal" in line
        steps: list[AnyStep] = []
        if kind == "compacted":
            steps = [Note("context.compacted")]
        elif kind == "response_item" or not payload:  # an item stood bare until September 2025
            steps = self._response(line, payload or line)
        elif kind != "turn_context":
            steps = self._calls.event(payload)
            if (status := _TURN_ENDS.get(text_of(payload, "type") or "")) and not self._is_subagent:
                steps.append(Note("turn.end", {"status": status}))
        for step in steps:
            step.occurred_at = text_of(line, "timestamp")
        return steps

    def _tokens(self, line: Json, payload: Json) -> Tokens | None:
        """Codex states its running total again and again. Only a new one means a new response."""
        if line.get("type") in ("session_meta", "turn_context"):
            self._turn = text_of(payload, "turn_id") or text_of(payload, "id") or self._turn
        info = object_of(payload, "info") if payload.get("type") == "token_count" else {}
        total = object_of(info, "total_token_usage")
        if not total or total == self._total:
            return None
        self._total = total
        read, written, cached = counts_in(object_of(info, "last_token_usage"), *_USAGE)
        response = f"{self._turn} {counts_in(total, *_USAGE)}"
        return Tokens(response, read - cached, written, cached) if read or written else None

    def finish(self) -> list[AnyStep]:
        return self._calls.finish()

    def _response(self, line: Json, item: Json) -> list[AnyStep]:
        kind, role = text_of(item, "type") or "", item.get("role")
        if kind.endswith("_output"):
            return self._calls.output(item)
        if role == "user" or kind == "agent_message":
            if role and not self._is_subagent and (typed := _typed(item)):
                return [Prompt(typed)]
            return [Observe(line, TRANSCRIPT_SOURCE, trusted=True)]
        if not (kind in CALLS or kind == "reasoning" or role == "assistant"):
            return []
        if item_id := text_of(item, "id"):
            if (key := f"{item_id} {item.get('call_id')}") in self._said:
                return []
            self._said[key] = None
        if kind not in CALLS:
            return [
                Message(item, ("reasoning" if kind == "reasoning" else "text",), model=self._model)
            ]
        use, steps = self._calls.call(item, text_of(line, "timestamp"))
        return [Message(scrubbable(item), ("tool_use",), (use,), model=self._model), *steps]


def _typed(message: Json) -> str:
    """What the person wrote. Codex adds its own context in the user's name."""
    blocks = objects_of(message, "content")
    texts = (text_of(block, "text") or "" for block in blocks)
    typed = "\n".join(text for text in texts if text and not _INJECTED.match(text))
    return typed or ("[Image]" if any("image_url" in block for block in blocks) else "")


class _Replay:
    """The history of its source, with which the rollout of a fork or of a subagent can start.

    Those lines are stamped anew, but their turns keep ids that are older than the thread's own.
    """

    def __init__(self) -> None:
        self._thread: str | None = None
        self._is_fork = False
        self._own_from = 0
        self._is_in_old_turn = False

    def holds(self, line: Json) -> bool:
        kind, payload = line.get("type"), object_of(line, "payload")
        if kind == "session_meta":
            self._thread = self._thread or text_of(payload, "id")
            self._is_fork |= payload.get("id") != self._thread or bool(
                payload.get("forked_from_id")
            )
            self._own_from = (
                self._own_from or number_of(payload, "subagent_history_start_ordinal") or 0
            )
        elif self._is_fork and (kind == "turn_context" or payload.get("type") == "task_started"):
            turn = _TIMED_ID.match(text_of(payload, "turn_id") or "")
            thread = _TIMED_ID.match(self._thread or "")
            self._is_in_old_turn = bool(turn and thread and turn[1] < thread[1])
        if self._own_from and (ordinal := number_of(line, "ordinal")) is not None:
            return ordinal < self._own_from
        return self._is_in_old_turn
