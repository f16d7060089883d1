"""Cursor's hook payloads, as steps."""

from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Events,
    HookEvent,
    Json,
    TranscriptFile,
    number_of,
    text_of,
    understand,
)
from hushtrail.agents.tools import Result, Tool, exited, joined, object_in, translate
from hushtrail.protocol.steps import AnyStep, Decide, End, Message, Note, Prompt, ToolUse

_FILE = {"path": "file_path", "target_file": "file_path"}
_TOOLS = {
    "Shell": Tool("shell", {"cwd": "workdir", "working_directory": "workdir"}),
    "Read": Tool("read", _FILE),
    "Write": Tool("write", _FILE | {"contents": "content"}),
    "StrReplace": Tool("edit", _FILE),
    "Delete": Tool("other", _FILE),  # policy knows a deletion by the tool's name
    "Grep": Tool("search"),
    "Glob": Tool("search", {"glob_pattern": "pattern", "target_directory": "path"}),
    "Task": Tool("subagent"),
}


def parse_event(payload: Json) -> HookEvent:
    event = text_of(payload, "hook_event_name") or ""
    # Through Claude Code's settings, an event may come under Claude Code's name for it.
    own = "beforeSubmitPrompt" if event == "UserPromptSubmit" else event[:1].lower() + event[1:]
    hook_event = understand(payload | {"hook_event_name": own}, _EVENTS, "conversation_id")
    hook_event.session = text_of(payload, "parent_conversation_id") or hook_event.session
    hook_event.session = hook_event.session or text_of(payload, "session_id")
    roots = payload.get("workspace_roots")
    if not hook_event.cwd and isinstance(roots, list) and roots and isinstance(roots[0], str):
        hook_event.cwd = roots[0]
    path = text_of(payload, "transcript_path")
    hook_event.transcripts += [TranscriptFile(path)] if path else []
    return hook_event


def _tool_use(payload: Json) -> ToolUse:
    name = text_of(payload, "tool_name") or ""
    tool = Tool("mcp") if name.startswith("MCP:") else _TOOLS.get(name)
    call_id = text_of(payload, "tool_use_id") or ""
    return translate(call_id, name, payload.get("tool_input", {}), tool)


def _result(use: ToolUse, output: object) -> Result:
    envelope = object_in(output)
    if not isinstance(envelope, dict):
        return Result(output, outcome="ok")
    texts = [envelope[key] for key in ("output", "stdout", "stderr") if key in envelope]
    if use.kind == "shell" and texts:
        return exited(joined(list(filter(None, texts))), number_of(envelope, "exitCode"))
    text = joined(envelope["content"]) if "content" in envelope else envelope
    return Result(text, outcome="failed" if envelope.get("isError") is True else "ok")


def _after_tool(payload: Json) -> list[AnyStep]:
    use = _tool_use(payload)
    step = _result(use, payload.get("tool_output")).of(use)
    step.duration_ms = number_of(payload, "duration")
    return [step]


def _after_failure(payload: Json) -> list[AnyStep]:
    step = Result(payload.get("error_message"), outcome="failed").of(_tool_use(payload))
    if payload.get("failure_type") == "permission_denied":
        step.outcome, step.second_hand = "rejected", True
    elif payload.get("is_interrupt") is True:
        step.outcome = "interrupted"
    step.duration_ms = number_of(payload, "duration")
    return [step]


def _subagent(payload: Json, note: Note) -> list[AnyStep]:
    note.fields = {"agent_type": text_of(payload, "subagent_type")}
    note.agent_id = text_of(payload, "subagent_id")
    return [note]


_EVENTS: Events = {
    "sessionStart": lambda payload: [],
    "beforeSubmitPrompt": lambda payload: [Prompt(payload.get("prompt"))],
    "preToolUse": lambda payload: [Decide(_tool_use(payload), patience_s=HOLD_SECONDS)],
    "postToolUse": _after_tool,
    "postToolUseFailure": _after_failure,
    "afterAgentThought": lambda payload: [Message(payload.get("text"), ("reasoning",))],
    "afterAgentResponse": lambda payload: [Message(payload.get("text"), ("text",))],
    "subagentStart": lambda payload: _subagent(payload, Note("subagent.start")),
    "subagentStop": lambda payload: _subagent(payload, Note("subagent.stop")),
    "preCompact": lambda p: [Note("context.compacted", {"trigger": text_of(p, "trigger")})],
    "stop": lambda payload: [Note("turn.end", {"status": text_of(payload, "status")})],
    "sessionEnd": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
