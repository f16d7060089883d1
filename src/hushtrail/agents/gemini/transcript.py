"""The lines of Gemini CLI's chat recording, as steps."""

import re

from hushtrail.agents.dialect import Json, counts_in, object_of, objects_of, text_of
from hushtrail.agents.gemini import commands
from hushtrail.agents.gemini.tools import result_of, tool_use
from hushtrail.agents.history import Reader
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import unbridged
from hushtrail.agents.unhooked import may_inline_dotenv
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Called,
    Complete,
    Message,
    Note,
    Observe,
    Prompt,
    Tokens,
    ToolUse,
)

_REFERENCED = "\n--- Content from referenced files ---"
_REFERENCED_FILE = re.compile(r"\nContent from @([^\n]+):\n")
_END_OF_REFERENCED = "\n--- End of content ---"
_ENDED = ("success", "error", "cancelled")
_STOPPED = re.compile(r"User cancelled (?:tool execution|operation)|Operation cancelled by user")
_SAID_OF_A_CALL = ("id", "name", "args", "thoughtSignature")
_PARTS = {"reasoning": "thoughts", "text": "content", "tool_use": "toolCalls"}


class Transcript(Reader):
    """A message is written again whenever it changes, so only what is new in it counts."""

    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._said: set[int] = set()  # hashes, since a long session's text need not stay in memory
        self._usage = Usage()
        self._has_ended: dict[str, bool] = {}

    def read(self, line: Json) -> list[AnyStep]:
        # Older versions keep a session as one object, and `$set` can replace the whole list.
        messages = (
            objects_of(line, "messages")
            or objects_of(object_of(line, "$set"), "messages")
            or [line]
        )
        return [step for message in messages for step in self._message(message)]

    def _message(self, message: Json) -> list[AnyStep]:
        kind = message.get("type")
        steps: list[AnyStep] = []
        key = hash(repr([message.get(name) for name in ("id", "content", "thoughts")]))
        if kind in ("user", "gemini") and key not in self._said:
            self._said.add(key)
            steps = self._from_user(message) if kind == "user" else [*from_model(message)]
        if kind == "gemini":
            steps = self._usage.add(message, steps)
        for step in steps:
            step.occurred_at = text_of(message, "timestamp")
        for index, call in enumerate(objects_of(message, "toolCalls")):
            call_id = text_of(call, "id") or f"{message.get('id')}-{index}"
            steps += self._call(call_id, call, text_of(message, "timestamp"))
        return steps

    def _from_user(self, message: Json) -> list[AnyStep]:
        """Without the results that it hands back: those are in the message that made the calls."""
        if ran := commands.typed_in(message):
            return ran
        parts = (text_of(part, "text") for part in objects_of(message, "content"))
        text = text_of(message, "content") or "".join(filter(None, parts))
        typed, _, referenced = text.partition(_REFERENCED)
        is_prompt = not (self._is_subagent or typed.startswith("<session_context>"))
        steps: list[AnyStep] = []
        if expansion := commands.expansion_in(message, ()):
            steps += expansion.without_template()
        if typed and is_prompt:
            steps.append(Prompt(typed, may_inline_dotenv(typed)))
        elif typed:
            steps.append(Observe(typed, TRANSCRIPT_SOURCE, True, may_inline_dotenv(typed)))
        unnamed, *files = _REFERENCED_FILE.split(referenced.removesuffix(_END_OF_REFERENCED))
        named = [("referenced files", unnamed), *zip(files[::2], files[1::2], strict=True)]
        return steps + [
            Observe(body, name, False, may_inline_dotenv(body)) for name, body in named if body
        ]

    def _call(self, call_id: str, call: Json, asked_at: str | None) -> list[AnyStep]:
        if self._has_ended.get(call_id):
            return []
        use = use_in(call)
        use.call_id = call_id
        is_known = call_id in self._has_ended
        steps: list[AnyStep] = [] if is_known else [Called(use, occurred_at=asked_at)]
        result = result_in(call, use)
        self._has_ended[call_id] = result is not None
        if result:
            result.occurred_at = text_of(call, "timestamp") or asked_at
            steps.append(result)
        return steps


class Usage:
    """A message's tokens can come with its first line, or only when it is written again."""

    def __init__(self) -> None:
        self._stated: Recent[Tokens] = Recent(4096)

    def add(self, line: Json, steps: list[AnyStep]) -> list[AnyStep]:
        counts = counts_in(object_of(line, "tokens"), "input", "output", "thoughts", "cached")
        read, written, thought, cached = counts
        tokens = Tokens(text_of(line, "id") or "", read - cached, written + thought, cached)
        if any(counts) and self._stated.get(tokens.response) != tokens:
            model, time = text_of(line, "model"), text_of(line, "timestamp")
            steps = steps or [Note("model.usage", model=model, occurred_at=time)]
            steps[0].tokens = self._stated[tokens.response] = tokens
        return steps


def from_model(line: Json) -> list[Message]:
    calls = objects_of(line, "toolCalls")
    said = {key: line.get(key) for key in ("id", "timestamp", "thoughts", "content")}
    said["toolCalls"] = [
        {key: unbridged(call[key]) for key in _SAID_OF_A_CALL if key in call} for call in calls
    ]
    parts = tuple(part for part, key in _PARTS.items() if said[key])
    message = Message(said, parts, tuple(map(use_in, calls)), model=text_of(line, "model"))
    message.occurred_at = text_of(line, "timestamp")
    return [message] if parts else []


def use_in(call: Json) -> ToolUse:
    return tool_use(text_of(call, "id") or "", text_of(call, "name") or "", call.get("args", {}))


def result_in(call: Json, use: ToolUse) -> Complete | None:
    """None while the call is under way."""
    status = call.get("status")
    if status not in _ENDED:
        return None
    result = result_of(use.tool, call.get("result")).of(use)
    if status != "success" and result.outcome != "interrupted":
        had_begun = status == "cancelled" and _STOPPED.search(str(result.result)[:100])
        result.outcome = (
            "failed" if status == "error" else "interrupted" if had_begun else "rejected"
        )
    result.child_agent_id = text_of(call, "agentId")
    return result
