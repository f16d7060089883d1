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
from hushtrail.protocol.steps import AnyStep, Decide, End, Message, Note, Prompt, ToolUse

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
_LINE_NUMBER = re.compile(r"^ {0,8}\d+\|", re.MULTILINE)


def parse_event(payload: Json) -> HookEvent:
    return understand(object_of(payload, "extra") | payload, _EVENTS)


def _tool_use(payload: Json) -> ToolUse:
    name = text_of(payload, "tool_name") or ""
    tool = Tool("mcp") if name.startswith("mcp_") else _TOOLS.get(name)
    call_id = text_of(payload, "tool_call_id") or ""
    return translate(call_id, name, payload.get("tool_input") or {}, tool)


def _result(use: ToolUse, said: object) -> Result:
    envelope = object_in(said)
    if not isinstance(envelope, dict):
        return Result(said)
    if use.kind == "shell" and "output" in envelope:
        text = envelope["output"] or envelope.get("error") or ""
        return exited(text, number_of(envelope, "exit_code"))
    if envelope.get("error"):
        return Result(envelope, outcome="failed")
    if use.kind == "read" and (text := text_of(envelope, "content")):
        return Result(_LINE_NUMBER.sub("", text), outcome="ok")
    return Result(envelope, outcome="ok")


def _after_tool(payload: Json) -> list[AnyStep]:
    use, status = _tool_use(payload), payload.get("status")
    step = _result(use, payload.get("result")).of(use)
    if status == "blocked":
        step.outcome, step.second_hand = "rejected", True
    elif status == "cancelled":
        step.outcome = "interrupted"
    elif status == "error":
        step.outcome = "failed"
    step.duration_ms = number_of(payload, "duration_ms")
    return [step]


def _turn_end(payload: Json) -> list[AnyStep]:
    states = (state for state in ("interrupted", "failed", "completed") if payload.get(state))
    return [Note("turn.end", {"status": next(states, None)})]


_EVENTS: Events = {
    "on_session_start": lambda payload: [],
    "pre_llm_call": lambda payload: [Prompt(payload.get("user_message"))],
    "pre_tool_call": lambda payload: [Decide(_tool_use(payload), patience_s=PRE_TOOL_SECONDS)],
    "post_tool_call": _after_tool,
    "post_llm_call": lambda payload: [Message(payload.get("assistant_response"))],
    "on_session_end": _turn_end,  # despite its name, it fires after every turn
    "on_session_finalize": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
