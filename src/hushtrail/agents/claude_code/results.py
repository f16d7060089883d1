"""Take the text that a tool read or wrote out of Claude Code's envelope."""

import re
from typing import Any

from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.protocol.steps import Outcome, Permission, ToolUse

_TEXT_FIELD = {"Read": "content", "Write": "content", "Grep": "content", "WebFetch": "result"}
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_REMINDER = "\n\n<system-reminder>"
_WRITTEN = re.compile(r"File created successfully|The file .* has been updated")
_SAVED = re.compile(
    r"(?:<persisted-output>|Error: result \()[^/\\]{0,200}saved to"
    r"[^\n]{0,1000}?[/\\]tool-results[/\\](\w[\w.-]{0,200}\w)"
)
_REFUSED = "The user doesn't want to proceed"
_STOPPED = re.compile(rf"{_REFUSED}[^\n]*this call was stopped while running")
_UNASKED = "Hushtrail asks for approval"  # our question, where there is nobody to put it to
_INTERRUPTED = re.compile(r"\[Request interrupted|Interrupted by user")
_FAILED = re.compile(r"<tool_use_error>|Exit code \d")
_REJECTED = re.compile(
    r"doesn't want to (proceed|take)|was rejected|(needs|requires?) approval|requested permissions"
    r"|Permission (to|for) .{0,500}denied|hook (error|blocking error|denied)|was blocked",
    re.DOTALL,
)


def content_of(tool: str, response: Any) -> Any:
    """The text, where the envelope has one; otherwise all of it."""
    if isinstance(response, list):
        return _joined(response)
    if not isinstance(response, dict):
        return response
    streams = response.get("stdout"), response.get("stderr", "")
    if tool in ("Bash", "PowerShell") and all(isinstance(text, str) for text in streams):
        return "\n".join(filter(None, streams))
    holder = response.get("file") if tool == "Read" else response
    if isinstance(holder, dict) and isinstance(holder.get(_TEXT_FIELD.get(tool)), str):
        text = holder[_TEXT_FIELD[tool]]
        return text if text or tool != "Grep" else response
    if tool in ("Agent", "Task") and isinstance(response.get("content"), list):
        return _joined(response["content"])
    return response


def _joined(blocks: list[Any]) -> Any:
    texts = [b.get("text") for b in blocks if isinstance(b, dict) and b.get("type") == "text"]
    is_all_text = blocks and len(texts) == len(blocks) and all(isinstance(t, str) for t in texts)
    return "\n".join(map(str, texts)) if is_all_text else blocks


def as_on_disk(use: ToolUse, told: Any) -> Any:
    """A subagent's lines have no envelope, only the words that were made of it for the model."""
    if not isinstance(told, str):
        return told
    if use.tool == "Write" and _WRITTEN.match(told) and isinstance(use.args, dict):
        return use.args.get("content", told)
    if use.tool == "Read":
        numbered = told.partition(_REMINDER)[0].rstrip("\n")
        text, lines = _LINE_NUMBER.subn("", numbered)
        return text if lines == numbered.count("\n") + 1 else told
    return told


def saved_as(told: Any) -> str | None:
    """The name of the file that has the whole output, if the model was given only its start."""
    saved = _SAVED.match(told) if isinstance(told, str) else None
    return saved[1] if saved else None


def unhooked_outcome(said: Any, is_error: bool | None) -> Outcome:
    """How a call that had no post-tool hook ended, judged by what the model was told."""
    if is_error is False:
        return "ok"
    start = said[:2000] if isinstance(said, str) else ""
    if _INTERRUPTED.match(start) or _STOPPED.match(start):
        return "interrupted"
    if _FAILED.match(start):
        return "failed"
    if start.startswith(_UNASKED) or _REJECTED.search(start):
        return "rejected"
    return "failed" if is_error else "done"


def permission_in(said: Any, line: Json | None = None) -> Permission | None:
    """What became of a permission prompt, by what the model was told and the transcript's line.

    Earlier versions use the words of a refusal also for Escape during the call. No hook has those.
    """
    start, marks = said[:2000] if isinstance(said, str) else "", line or {}
    decided = object_of(marks, "permissionDecision")
    source = text_of(decided, "source")
    has_begun = marks.get("toolCallEnded") == "stopped_during_run" or _STOPPED.match(start)
    if has_begun or decided.get("decision") == "accept":
        return "granted"
    if start.startswith(_UNASKED):
        return "unasked"
    if marks.get("toolDenialByPerson") is True or source == "user_reject":
        return "refused"
    if decided.get("decision") == "reject" and source in ("config", "hook"):
        return "unasked"
    return "refused" if line is None and start.startswith(_REFUSED) else None
