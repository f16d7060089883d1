"""Codex's past rollouts, in which the lines must also stand in for the hooks."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hushtrail.agents.codex.code_mode import unescaped
from hushtrail.agents.codex.dialect import DIALECT
from hushtrail.agents.codex.rollout import Rollout
from hushtrail.agents.codex.tools import result_of, tool_use
from hushtrail.agents.dialect import Json, TranscriptFile, number_of, object_of, objects_of, text_of
from hushtrail.agents.history import History, Reader, Thread
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import Result, exited, joined
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Called,
    Note,
    Observe,
    Prompt,
    ToolUse,
)

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_POLLS = ("write_stdin", "wait")
_TURN_ENDS = {"task_complete": "completed", "turn_aborted": "interrupted"}
_INJECTED = re.compile(r"# AGENTS\.md instructions|<([a-z]+(?:_[a-z]+)+|skill)>.*</\1>\s*\Z", re.S)
_PATCH_LITERAL = re.compile(r'"\*\*\* Begin Patch(?:[^"\\]++|\\.)*+"')


class CodexHistory(History):
    dialect = DIALECT

    def folders(self) -> list[Path]:
        home = self.dialect.user_folder()
        return [home / "sessions", home / "archived_sessions"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        for line in head:
            meta = object_of(line, "payload")
            if line.get("type") == "session_meta" and (own := text_of(meta, "id")):
                return _thread(own, meta)
            if line.get("type") == "response_item":  # the first line is lost
                own = "-".join(path.stem.split("-")[-5:])
                return Thread(own) if path.name.startswith("rollout-") else None
        return None

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        return path.parent.glob("rollout-*.jsonl")

    def reader(self, thread: Thread) -> Reader:
        return _Reader(is_subagent=thread.agent_id is not None).read


def _thread(own: str, meta: Json) -> Thread:
    spawn = object_of(object_of(object_of(meta, "source"), "subagent"), "thread_spawn")
    parent = text_of(meta, "parent_thread_id") or text_of(spawn, "parent_thread_id")
    git = object_of(meta, "git")
    facts = {"repo": text_of(git, "repository_url"), "commit": text_of(git, "commit_hash")}
    thread = Thread(own, cwd=text_of(meta, "cwd"), facts=facts)
    if parent:
        root = text_of(meta, "session_id")
        thread.session = root if root not in (None, own) else parent
        thread.agent_id, thread.agent_type = own, text_of(spawn, "agent_role")
    return thread


class _Reader:
    """A call is a `response_item` and its output. In code mode the model only calls `exec`, and
    what its script then ran is in `item_completed` events, as it would have been in the hooks."""

    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._rollout = Rollout()
        self._own_from = 0  # a subagent's rollout can start with its parent's history
        self._open: Recent[ToolUse] = Recent(4096)
        self._running: Recent[ToolUse] = Recent()  # commands that outlived their first output
        self._script: ToolUse | None = None  # until it is known to have run something
        self._patches: list[str] = []

    def read(self, line: Json) -> list[AnyStep]:
        kind, payload = line.get("type"), object_of(line, "payload")
        if kind == "session_meta":
            self._own_from = number_of(payload, "subagent_history_start_ordinal") or self._own_from
        if (number_of(line, "ordinal") or 0) < self._own_from:
            return []
        said = self._rollout.read([line], TranscriptFile(""))
        if kind == "compacted":
            return [Note("context.compacted")]
        if kind == "response_item":
            return said + self._response(line, payload)
        if kind == "event_msg" and payload.get("type") == "item_completed":
            return self._ran(object_of(payload, "item"))
        if kind == "event_msg" and (status := _TURN_ENDS.get(text_of(payload, "type") or "")):
            return [] if self._is_subagent else [Note("turn.end", {"status": status})]
        return []

    def _response(self, line: Json, item: Json) -> list[AnyStep]:
        kind, role = item.get("type"), item.get("role")
        if kind in _CALLS:
            return self._call(item)
        if kind in _OUTPUTS:
            return self._output(item)
        if role == "user" or kind == "agent_message":
            texts = (text_of(block, "text") or "" for block in objects_of(item, "content"))
            typed = "\n".join(text for text in texts if text and not _INJECTED.match(text))
            if typed and role and not self._is_subagent:
                return [Prompt(typed)]
            return [Observe(line, TRANSCRIPT_SOURCE, trusted=True)]
        return []

    def _call(self, item: Json) -> list[AnyStep]:
        name = (text_of(item, "namespace") or "") + (text_of(item, "name") or "local_shell")
        args = item.get("arguments", item.get("input", item.get("action")))
        use = tool_use(text_of(item, "call_id") or "", name, args)
        if name == "exec" and isinstance(args, str):
            self._script = ToolUse(use.call_id, name, {"command": unescaped(args)})
            self._patches = _patches_in(args)
            return []
        self._open[use.call_id] = use
        return [Called(use)]

    def _output(self, item: Json) -> list[AnyStep]:
        call_id, result = text_of(item, "call_id") or "", result_of(item.get("output"))
        if (script := self._script) and script.call_id == call_id:
            self._script = None
            self._running[call_id] = script
            # The code itself is in the model's message, where the .env rule can see it.
            return [Called(ToolUse(call_id, script.tool, {}, "other")), result.of(script)]
        if (use := self._open.pop(call_id, None)) is None:
            return []
        step = result.of(use)
        if use.tool in _POLLS and self._running:  # so that a .env file's later lines are known
            step.call = next(reversed(self._running.values()))
        elif use.tool == "exec_command" and result.exit_code is None:
            self._running[call_id] = use
        return [step]

    def _ran(self, item: Json) -> list[AnyStep]:
        call_id = text_of(item, "id") or ""
        known = self._open.get(call_id) or self._running.get(call_id)
        match item.get("type"):
            case "CommandExecution":
                result = exited(item.get("aggregated_output"), number_of(item, "exit_code"))
                use = known or tool_use(call_id, "Bash", {"command": item.get("command")})
            case "FileChange":
                said = "".join(text_of(item, stream) or "" for stream in ("stdout", "stderr"))
                result = exited(said, 0 if item.get("status") == "completed" else 1)
                use = known or tool_use(call_id, "apply_patch", self._patch_of(item))
            case "McpToolCall" if not known:
                result = _mcp_result(item)
                name = f"mcp__{item.get('server')}__{item.get('tool')}"
                use = tool_use(call_id, name, item.get("arguments"))
            case _:
                return []
        if item.get("status") == "declined":
            result = Result(result.text, outcome="rejected")
        if known:
            self._open.pop(call_id, None)
            self._running.pop(call_id, None)
            return [result.of(use)]
        self._script = None
        return [Called(use), result.of(use)]

    def _patch_of(self, item: Json) -> str:
        changes = object_of(item, "changes")
        names = [os.path.basename(path) for path in changes]
        for patch in self._patches:
            if all(name in patch for name in names):
                self._patches.remove(patch)
                return patch
        parts = (_as_patch(path, object_of(changes, path)) for path in changes)
        return f"*** Begin Patch\n{''.join(parts)}*** End Patch\n"


def _patches_in(script: str) -> list[str]:
    patches = []
    for literal in _PATCH_LITERAL.findall(script):
        with suppress(ValueError):  # JavaScript has escapes that JSON lacks
            patches.append(json.loads(literal))
    return patches


def _as_patch(path: str, change: Json) -> str:
    if change.get("type") == "add":
        lines = (text_of(change, "content") or "").removesuffix("\n").split("\n")
        return f"*** Add File: {path}\n" + "".join(f"+{line}\n" for line in lines)
    if change.get("type") == "delete":
        return f"*** Delete File: {path}\n"
    diff = (text_of(change, "unified_diff") or "").removesuffix("\n")
    return f"*** Update File: {path}\n{diff}\n"


def _mcp_result(item: Json) -> Result:
    if item.get("error"):
        return Result(item["error"], outcome="failed")
    content = joined(object_of(item, "result").get("content", item.get("result")))
    return Result(content, outcome="ok" if item.get("status") == "completed" else "failed")


HISTORY = CodexHistory()
