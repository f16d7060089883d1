"""A session's events.jsonl, as steps. Its subagents' lines are in it too."""

from hushtrail.agents.copilot.tools import success_of, tool_use
from hushtrail.agents.dialect import Json, number_of, object_of, objects_of, text_of
from hushtrail.agents.history import Reader
from hushtrail.agents.lines import time_of
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import Result, exited, with_seals
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Called,
    Message,
    Note,
    Observe,
    Outcome,
    Prompt,
    ToolUse,
)

_SEALED = ("reasoningOpaque", "encryptedContent")
_PARTS = {"reasoningText": "reasoning", "content": "text", "toolRequests": "tool_use"}
_OUTCOMES: dict[str | None, Outcome] = {"denied": "rejected", "rejected": "rejected"}


class Transcript(Reader):
    def __init__(self) -> None:
        self._calls: Recent[ToolUse] = Recent()
        self._children: Recent[str] = Recent()  # by the call that started each

    def read(self, line: Json) -> list[AnyStep]:
        data = object_of(line, "data")
        agent_id = text_of(line, "agentId") or text_of(data, "parentToolCallId")
        kind, call_id = text_of(line, "type"), text_of(data, "toolCallId") or ""
        steps = self._of_call(kind, data, call_id) or self._others(kind, data, call_id, agent_id)
        for step in steps:
            step.agent_id, step.model = agent_id, text_of(data, "model")
            step.occurred_at = text_of(line, "timestamp") if time_of(line) else None
        return steps

    def _of_call(self, kind: str | None, data: Json, call_id: str) -> list[AnyStep]:
        if kind in ("tool.execution_start", "tool.user_requested") and call_id not in self._calls:
            use = self._calls[call_id] = _use(data, "toolName")
            return [Called(use)]
        if kind == "tool.execution_complete":
            result = _result
        elif (
            kind == "permission.completed" and object_of(data, "result").get("kind") == "cancelled"
        ):
            result = _cancelled  # the call gets no other end
        else:
            return []
        if (ended := self._calls.pop(call_id, None)) is None:
            return []
        step = result(ended, data).of(ended)
        step.child_agent_id = self._children.pop(call_id, None)
        return [step]

    def _others(
        self, kind: str | None, data: Json, call_id: str, agent_id: str | None
    ) -> list[AnyStep]:
        match kind:
            case "user.message" if agent_id:
                return [Observe(data.get("content"), "parent agent", trusted=False)]
            case "user.message" if _is_typed(data):
                return [Prompt(data.get("content"))]
            case "user.message" | "system.notification":
                return [Observe(data.get("content"), TRANSCRIPT_SOURCE, trusted=True)]
            case "assistant.message":
                parts = tuple(part for key, part in _PARTS.items() if data.get(key))
                calls = tuple(_use(call, "name") for call in objects_of(data, "toolRequests"))
                return [Message(with_seals(data, _SEALED, depth=1), parts, calls)]
            case "subagent.started":
                self._children[call_id] = agent_id or call_id
                return [Note("subagent.start", {"agent_type": text_of(data, "agentName")})]
            case "subagent.completed" | "subagent.failed":
                return [Note("subagent.stop", {"agent_type": text_of(data, "agentName")})]
            case "session.compaction_complete" if data.get("success") is True:
                return [Note("context.compacted", {"trigger": text_of(data, "trigger")})]
            case "abort":
                return [Note("turn.end", {"status": "interrupted"})]
        return []


def _is_typed(message: Json) -> bool:
    return message.get("source") in (None, "user") and not message.get("isAutopilotContinuation")


def _use(call: Json, name_key: str) -> ToolUse:
    call_id, name = text_of(call, "toolCallId") or "", text_of(call, name_key) or ""
    return tool_use(call_id, name, call.get("arguments", {}))


def _result(use: ToolUse, data: Json) -> Result:
    text, error = object_of(data, "result").get("content"), object_of(data, "error")
    code = number_of(object_of(data, "shellExecution"), "exitCode")
    if data.get("success") is True:
        result = success_of(use, text)
        return result if code is None else exited(result.text, code)
    outcome = _OUTCOMES.get(text_of(error, "code"), "failed")
    return Result(error.get("message", text), code, outcome)


def _cancelled(use: ToolUse, data: Json) -> Result:
    return Result(object_of(data, "result").get("reason"), outcome="rejected")
