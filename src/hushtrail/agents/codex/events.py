"""Codex's hook payloads, as steps."""

from hushtrail.agents.codex.tools import result_of, tool_use
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Events,
    HookEvent,
    Json,
    TranscriptFile,
    text_of,
    understand,
)
from hushtrail.agents.tools import Result
from hushtrail.protocol.steps import AnyStep, Decide, End, Note, Prompt, ToolUse


def parse_event(payload: Json) -> HookEvent:
    hook_event = understand(payload, _EVENTS)
    hook_event.resumed = hook_event.event == "SessionStart" and payload.get("source") == "resume"
    # A subagent's hooks name its own rollout, but for the last, which names its parent's.
    key = "agent_transcript_path" if hook_event.event == "SubagentStop" else "transcript_path"
    if path := text_of(payload, key):
        hook_event.transcripts.append(TranscriptFile(path, text_of(payload, "agent_id")))
    return hook_event


def _tool_use(payload: Json) -> ToolUse:
    call_id, name = text_of(payload, "tool_use_id"), text_of(payload, "tool_name")
    return tool_use(call_id or "", name or "", payload.get("tool_input", {}))


def _after_tool(payload: Json) -> list[AnyStep]:
    use, response = _tool_use(payload), payload.get("tool_response")
    result = Result(response) if use.tool == "Bash" else result_of(response)
    if isinstance(response, dict) and response.get("isError") is True:
        result = result._replace(outcome="failed")
    return [result.of(use)]


def _compacted(payload: Json) -> list[AnyStep]:
    return [Note("context.compacted", {"trigger": text_of(payload, "trigger")})]


_EVENTS: Events = {
    "SessionStart": lambda p: _compacted(p) if p.get("source") == "compact" else [],
    "UserPromptSubmit": lambda payload: [Prompt(payload.get("prompt"))],
    "PreToolUse": lambda payload: [Decide(_tool_use(payload), patience_s=HOLD_SECONDS)],
    "PostToolUse": _after_tool,
    "SubagentStart": lambda p: [Note("subagent.start", {"agent_type": text_of(p, "agent_type")})],
    "SubagentStop": lambda p: [Note("subagent.stop", {"agent_type": text_of(p, "agent_type")})],
    "PreCompact": _compacted,
    "Stop": lambda payload: [Note("turn.end", {"status": "completed"})],
    "SessionEnd": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
