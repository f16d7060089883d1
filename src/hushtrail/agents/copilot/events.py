"""Copilot CLI's hook payloads, as steps. Hooks under Claude Code's names get this form."""

from hushtrail.agents.copilot.tools import success_of, tool_use
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Events,
    HookEvent,
    Json,
    object_of,
    text_of,
    understand,
)
from hushtrail.agents.tools import Result
from hushtrail.protocol.steps import AnyStep, Decide, End, Note, Observe, Prompt, ToolUse


def normalised(payload: Json) -> Json:
    """The start of a subagent alone comes in the other form, which does not name its event."""
    if "hook_event_name" in payload or not {"sessionId", "agentName"} <= payload.keys():
        return payload
    common = {"session_id": payload["sessionId"], "transcript_path": payload.get("transcriptPath")}
    return {"hook_event_name": "SubagentStart", **common, **payload}


def parse_event(payload: Json) -> HookEvent:
    return understand(payload, _EVENTS)


def _tool_use(payload: Json) -> ToolUse:
    return tool_use("", text_of(payload, "tool_name") or "", payload.get("tool_input", {}))


def _prompt(payload: Json) -> list[AnyStep]:
    if text_of(payload, "agent_id"):
        return [Observe(payload.get("prompt"), "parent agent", trusted=False)]
    return [Prompt(payload.get("prompt"))]


def _after_tool(payload: Json) -> list[AnyStep]:
    use, result = _tool_use(payload), object_of(payload, "tool_result")
    text = result.get("text_result_for_llm", result)
    has_failed = result.get("result_type", "success") != "success"
    return [(Result(text, outcome="failed") if has_failed else success_of(use, text)).of(use)]


def _stop(payload: Json) -> list[AnyStep]:
    return [] if text_of(payload, "agent_id") else [Note("turn.end", {"status": "completed"})]


_EVENTS: Events = {
    "SessionStart": lambda payload: [],
    "UserPromptSubmit": _prompt,
    "PreToolUse": lambda payload: [Decide(_tool_use(payload), patience_s=HOLD_SECONDS)],
    "PostToolUse": _after_tool,
    "PostToolUseFailure": lambda p: [Result(p.get("error"), outcome="failed").of(_tool_use(p))],
    "SubagentStart": lambda p: [Note("subagent.start", {"agent_type": text_of(p, "agent_type")})],
    "SubagentStop": lambda p: [Note("subagent.stop", {"agent_type": text_of(p, "agent_type")})],
    "PreCompact": lambda p: [Note("context.compacted", {"trigger": text_of(p, "trigger")})],
    "Stop": _stop,
    "SessionEnd": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
