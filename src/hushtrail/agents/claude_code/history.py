"""Claude Code's past transcripts, in which the lines must also stand in for the hooks."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hushtrail.agents.claude_code import events
from hushtrail.agents.claude_code.dialect import DIALECT
from hushtrail.agents.claude_code.results import content_of
from hushtrail.agents.claude_code.transcript import read_line
from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.history import History, Reader, Thread, small_file
from hushtrail.agents.lines import parse
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import (
    AnyStep,
    Called,
    Complete,
    Message,
    Note,
    Observe,
    Prompt,
    ToolUse,
)

_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_REMINDER = "\n\n<system-reminder>"
_WRITTEN = re.compile(r"File created successfully|The file .* has been updated")
_NOT_TYPED = ("<local-command-", "<bash-std", "<task-notification>", "[Request interrupted")


class ClaudeCodeHistory(History):
    dialect = DIALECT

    def folders(self) -> list[Path]:
        return [self.dialect.user_folder() / "projects"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        thread = None
        for line in head:
            session = text_of(line, "sessionId")
            if not session or "type" not in line:
                continue
            if not isinstance(line.get("message"), dict):
                thread = thread or Thread(session)
            elif line.get("isSidechain") is True and (agent_id := text_of(line, "agentId")):
                return Thread(session, agent_id, _agent_type(path), text_of(line, "cwd"))
            elif session == path.stem:
                return Thread(session, cwd=text_of(line, "cwd"))
            elif not (thread and thread.cwd):
                # A renamed file, unless these lines were carried over from an earlier session.
                thread = Thread(session, cwd=text_of(line, "cwd"))
        return thread

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        return [*path.with_suffix("").rglob("*.jsonl"), *path.parent.glob("agent-*.jsonl")]

    def reader(self, thread: Thread) -> Reader:
        return _Reader(is_subagent=thread.agent_id is not None).read


def _agent_type(path: Path) -> str | None:
    return text_of(parse(small_file(path.with_suffix(".meta.json"))) or {}, "agentType")


class _Reader:
    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._open_calls: Recent[ToolUse] = Recent(4096)

    def read(self, line: Json) -> list[AnyStep]:
        steps: list[AnyStep] = []
        told = read_line(line)
        for step in told:
            if isinstance(step, Message):
                steps += self._said(line, step)
            elif isinstance(step, Complete):
                steps.append(self._result(line, step, is_alone=len(told) == 1))
            else:
                steps += [*self._prompt(line), step]
        return steps or _aside(line)

    def _said(self, line: Json, message: Message) -> list[AnyStep]:
        self._open_calls.update({use.call_id: use for use in message.calls})
        steps: list[AnyStep] = [message, *map(Called, message.calls)]
        is_last = line["message"].get("stop_reason") == "end_turn" and "text" in message.parts
        if is_last and not self._is_subagent:
            steps.append(Note("turn.end", {"status": "completed"}))
        return steps

    def _prompt(self, line: Json) -> list[AnyStep]:
        flags = ("isMeta", "isSidechain", "isCompactSummary")
        if any(line.get(flag) is True for flag in flags):
            return []
        text = _typed(line["message"].get("content"))
        return [Prompt(text)] if text and not text.startswith(_NOT_TYPED) else []

    def _result(self, line: Json, told: Complete, *, is_alone: bool) -> AnyStep:
        """The step that the call's hook would have given. `told` is what the model was told."""
        use = self._open_calls.pop(told.call_id, None)
        told.second_hand, told.call = False, use
        if use is None or told.outcome not in ("ok", "failed"):
            return told
        envelope = line.get("toolUseResult") if is_alone else None
        payload = {"tool_use_id": use.call_id, "tool_name": use.tool, "tool_input": use.args}
        if told.outcome == "failed":
            payload |= {"hook_event_name": "PostToolUseFailure", "error": told.result}
        else:
            response = _as_on_disk(use, told.result) if envelope is None else envelope
            payload |= {"hook_event_name": "PostToolUse", "tool_response": response}
        return events.parse_event(payload).steps[0]


def _typed(content: Any) -> str:
    """A prompt's text, without its images."""
    if isinstance(content, list):
        content = content_of("", [b for b in content if isinstance(b, dict) and "text" in b])
    return content if isinstance(content, str) else ""


def _as_on_disk(use: ToolUse, told: Any) -> Any:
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


def _aside(line: Json) -> list[AnyStep]:
    """Lines that are not messages: a compaction, and text that the model got without a call."""
    if line.get("subtype") == "compact_boundary":
        trigger = text_of(object_of(line, "compactMetadata"), "trigger")
        return [Note("context.compacted", {"trigger": trigger})]
    attachment = object_of(line, "attachment")
    kind, name = attachment.get("type"), text_of(attachment, "filename")
    if kind == "file" and name:
        return [Observe(content_of("Read", attachment.get("content")), name, trusted=False)]
    if kind == "edited_text_file" and name:
        return [Observe(attachment.get("snippet"), name, trusted=False)]
    if kind == "queued_command" and (text := _typed(attachment.get("prompt"))):
        return [] if text.startswith(_NOT_TYPED) else [Prompt(text)]
    return []


HISTORY = ClaudeCodeHistory()
