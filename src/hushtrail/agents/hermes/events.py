"""Hermes's hook payloads, as steps. All but a call's name and arguments are under `extra`."""

import re

from hushtrail.agents.dialect import (
    Events,
    HookEvent,
    Json,
    number_of,
    object_of,
    text_of,
    understand,
)
from hushtrail.agents.tools import Result, Tool, exited, object_in, translate
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Decide,
    End,
    Message,
    Note,
    Observe,
    Prompt,
    ToolUse,
)

PRE_TOOL_SECONDS = 300  # the most that Hermes allows

_FILE = {"path": "file_path"}
_TOOLS = {
    "terminal": Tool("shell", {"background": "run_in_background"}),
    "read_file": Tool("read", _FILE),
    "write_file": Tool("write", _FILE),
    "patch": Tool("edit", _FILE),
    "search_files": Tool("search", {"file_glob": "glob"}),
    "web_search": Tool("search"),
    "web_extract": Tool("fetch", {"urls": "url"}),
    "browser_navigate": Tool("fetch"),
    "delegate_task": Tool("subagent", {"goal": "prompt"}),
}
_OWN_PROMPTS = ("[ASYNC DELEGATION", "[IMPORTANT: Background", "Review the conversation above and")
_SKIPPED = ("[Tool execution cancelled", "[Tool execution skipped")
_INTERRUPTED = 130
_LINE_NUMBER = re.compile(r"^ {0,8}\d+\|", re.MULTILINE)


def parse_event(payload: Json) -> HookEvent:
    extra = object_of(payload, "extra")
    hook_event = understand(extra | payload, _EVENTS)
    hook_event.session = hook_event.session or text_of(extra, "task_id")  # inside execute_code
    return hook_event


def tool_use(call_id: str | None, name: str | None, args: object) -> ToolUse:
    tool = Tool("mcp") if (name or "").startswith("mcp_") else _TOOLS.get(name or "")
    return translate(call_id or "", name or "", args or {}, tool)


def _tool_use(payload: Json) -> ToolUse:
    call_id, name = text_of(payload, "tool_call_id"), text_of(payload, "tool_name")
    return tool_use(call_id, name, payload.get("tool_input"))


def input_of(text: object, *, is_subagent: bool) -> AnyStep:
    if is_subagent:
        return Observe(text, "parent agent", trusted=False)
    is_own = isinstance(text, str) and text.startswith(_OWN_PROMPTS)
    return Observe(text, TRANSCRIPT_SOURCE, trusted=True) if is_own else Prompt(text)


def _is_subagents(payload: Json) -> bool:
    return payload.get("platform") == "subagent"


def result_of(use: ToolUse, said: object) -> Result:
    envelope = object_in(said)
    if not isinstance(envelope, dict):
        return Result(said, outcome="interrupted" if str(said).startswith(_SKIPPED) else "done")
    if envelope.get("status") in ("blocked", "pending_approval"):  # by Hermes's own checks
        return Result(envelope.get("error") or envelope, outcome="rejected")
    if use.kind == "shell" and "output" in envelope:
        text, code = (
            envelope["output"] or envelope.get("error") or "",
            number_of(envelope, "exit_code"),
        )
        if code == _INTERRUPTED and "[Command interrupted]" in str(text):
            return Result(text, code, "interrupted")
        is_running = "session_id" in envelope and not code  # in the background
        return exited(text, None if is_running else code)
    if envelope.get("error"):
        return Result(envelope, outcome="failed")
    if use.kind == "read" and (text := text_of(envelope, "content")):
        return Result(_LINE_NUMBER.sub("", text), outcome="ok")
    return Result(envelope, outcome="ok")


def _after_tool(payload: Json) -> list[AnyStep]:
    use, status = _tool_use(payload), payload.get("status")
    step = result_of(use, payload.get("result")).of(use)
    if status == "blocked":
        step.outcome, step.second_hand = "rejected", True
    elif status == "cancelled":
        step.outcome = "interrupted"
    elif status == "error" and step.outcome in ("ok", "done"):
        step.outcome = "failed"
    step.duration_ms = number_of(payload, "duration_ms")
    return [step]


def _turn_end(payload: Json) -> list[AnyStep]:
    states = (state for state in ("interrupted", "failed", "completed") if payload.get(state))
    end = [End()] if _is_subagents(payload) else []  # its session has one turn, and no other end
    return [Note("turn.end", {"status": next(states, None)}), *end]


_EVENTS: Events = {
    "on_session_start": lambda payload: [],
    "pre_llm_call": lambda p: [input_of(p.get("user_message"), is_subagent=_is_subagents(p))],
    "pre_tool_call": lambda payload: [Decide(_tool_use(payload), patience_s=PRE_TOOL_SECONDS)],
    "post_tool_call": _after_tool,
    "post_llm_call": lambda payload: [Message(payload.get("assistant_response"))],
    "on_session_end": _turn_end,  # despite its name, it fires after every turn
    "on_session_finalize": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
