"""The events in which Codex says how a call ended: completed items, and the older `_end` events."""

from typing import Any, NamedTuple

from hushtrail.agents.dialect import Json, number_of, object_of, text_of
from hushtrail.agents.tools import joined
from hushtrail.protocol.steps import Complete, Outcome

_OUTCOMES: dict[str | None, Outcome] = {
    "completed": "ok",
    "failed": "failed",
    "declined": "rejected",
    "incomplete": "interrupted",
}


class Ending(NamedTuple):
    result: Complete
    tool: str = ""  # the call, as far as the event shows it
    args: Any = None


def outcome_of(item: Json) -> Outcome:
    return _OUTCOMES.get(text_of(item, "status"), "done")


def ending_in(item: Json) -> Ending | None:
    call_id = text_of(item, "call_id") or text_of(item, "id")
    if call_id is None:
        return None
    result = Complete(call_id, outcome_of(item))
    streams = "".join(text_of(item, stream) or "" for stream in ("stdout", "stderr"))
    match item.get("type"):
        case "CommandExecution" | "exec_command_end":
            result.result = text_of(item, "aggregated_output") or streams
            if result.outcome != "rejected" and (code := number_of(item, "exit_code")) is not None:
                result.outcome, result.exit_code = "failed" if code else "ok", code
            return Ending(result, "Bash", {"command": item.get("command")})
        case "FileChange" | "patch_apply_end":
            result.result = streams
            if result.outcome == "done":
                result.outcome = "ok" if item.get("success") else "failed"
            return Ending(result, "apply_patch", object_of(item, "changes"))
        case "McpToolCall" | "mcp_tool_call_end":
            return _mcp_ending(result, item)
        case "SubAgentActivity" if item.get("kind") == "started":
            return Ending(Complete(call_id, "ok", child_agent_id=text_of(item, "agent_thread_id")))
        case "collab_agent_spawn_end":
            child = text_of(item, "new_thread_id")
            return Ending(Complete(call_id, "ok" if child else "failed", child_agent_id=child))
    return None if result.outcome == "done" else Ending(result)


def _mcp_ending(result: Complete, item: Json) -> Ending:
    call, answer = object_of(item, "invocation") or item, object_of(item, "result")
    error, answer = item.get("error") or answer.get("Err"), object_of(answer, "Ok") or answer
    result.result = error or joined(answer.get("content", item.get("result")))
    if result.outcome in ("ok", "done"):
        result.outcome = "failed" if error or answer.get("isError") else "ok"
    return Ending(result, f"mcp__{call.get('server')}__{call.get('tool')}", call.get("arguments"))
