"""The calls that raw transcripts hold, and how each is said to have ended.

This shares no code with the product's readers, so that a mistake of theirs shows.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

OK, FAILED = ("ok",), ("failed",)
NOT_OK = ("failed", "rejected", "interrupted")
ANY = (*OK, *NOT_OK, "done")

_BLANKS = re.compile(r"[\s\0]*")


@dataclass
class Call:
    file: str
    tool: str
    is_subagents: bool
    outcomes: tuple[str, ...] = ()  # any of these is right; none if the file has no result
    exit_code: int | None = None

    def exited(self, code: int) -> None:
        self.outcomes, self.exit_code = FAILED if code else OK, code


def calls_in(path: Path) -> dict[str, Call]:
    """By id. A Codex web search has none, and goes by `search:` and its place."""
    lines = list(objects_in(path))
    if any("projectHash" in line for line in lines[:1]):
        return _gemini(path.name, lines)
    if any("sessionId" in line and "message" in line for line in lines):
        return _claude(path.name, lines)
    is_codex = any(
        line.get("type") == "session_meta" or "instructions" in line for line in lines[:1]
    )
    return _codex(path.name, lines) if is_codex else {}


def objects_in(path: Path) -> Iterator[Any]:
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        text = file.read().decode("utf-8-sig", "replace")
    decoder = json.JSONDecoder(strict=False)
    for line in [text] if text.startswith("{\n") else text.split("\n"):
        at = 0
        while (blanks := _BLANKS.match(line, at)) and blanks.end() < len(line):
            try:
                value, at = decoder.raw_decode(line, blanks.end())
            except ValueError:
                break
            if isinstance(value, dict):
                yield value


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else json.dumps(content)


def _claude(file: str, lines: list[Any]) -> dict[str, Call]:
    calls, results = {}, {}
    for line in lines:
        is_nested = line.get("type") == "progress"
        inner = line.get("data", {}).get("message") if is_nested else line
        message = inner.get("message") if isinstance(inner, dict) else None
        content = message.get("content") if isinstance(message, dict) else None
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "tool_use":
                is_subagents = is_nested or bool(line.get("isSidechain"))
                calls[block["id"]] = Call(file, block["name"], is_subagents)
            elif block.get("type") == "tool_result":
                results[block["tool_use_id"]] = block, inner.get("toolUseResult")
    for call_id in calls.keys() & results.keys():
        (block, envelope), call = results[call_id], calls[call_id]
        text = _text(block.get("content"))
        if not block.get("is_error"):
            was_stopped = isinstance(envelope, dict) and envelope.get("interrupted")
            call.outcomes = ("interrupted",) if was_stopped else OK
        elif code := re.match(r"Exit code (\d+)", text):
            call.outcomes, call.exit_code = FAILED, int(code[1])
        else:
            call.outcomes = ("rejected",) if text.startswith("The user doesn't want") else NOT_OK
    return calls


def _codex(file: str, lines: list[Any]) -> dict[str, Call]:
    meta = lines[0].get("payload", {})
    is_subagent = "subagent" in str(meta.get("source"))
    items = [line.get("payload", line) for line in lines]
    if is_subagent:  # what it replays of its parent's history ends with these words
        told = (
            n for n, i in enumerate(items) if "newly spawned agent" in str(i.get("output"))[:40]
        )
        items = items[max(told, default=-1) + 1 :]
    calls: dict[str, Call] = {}
    for number, item in enumerate(items):
        kind, call_id = item.get("type", ""), item.get("call_id")
        if kind == "item_completed":
            item = item["item"]
            kind, call_id = item["type"], item.get("id")
        if kind == "web_search_call":
            outcomes = OK if item.get("status") == "completed" else ANY
            calls[f"search:{file}:{number}"] = Call(file, "web_search", is_subagent, outcomes)
        elif kind in ("CommandExecution", "FileChange"):
            calls.setdefault(call_id, Call(file, kind, is_subagent))
        elif kind.endswith("_call") and call_id and item.get("name") != "exec":  # not a script
            calls[call_id] = Call(file, item.get("name", kind), is_subagent)
        if call := calls.get(call_id):
            _codex_ending(call, kind, item)
    return calls


def _codex_ending(call: Call, kind: str, item: Any) -> None:
    text = _text(item.get("output", ""))
    header = text.partition("\nOutput:")[0] if "\nOutput:" in text else ""
    codes = re.findall(r"^(?:Process exited with code|Exit code:) (-?\d+)$", header, re.MULTILINE)
    codes += re.findall(r'"metadata": ?\{"exit_code": ?(-?\d+)', text[-100:])
    if item.get("status") == "declined":
        call.outcomes = ("rejected",)
    elif item.get("exit_code") is not None or codes:
        call.exited(int(codes[-1]) if codes else item["exit_code"])
    elif kind in ("patch_apply_end", "FileChange"):
        call.outcomes = OK if item.get("success") or item.get("status") == "completed" else FAILED
    elif kind == "mcp_tool_call_end":
        answer = item["result"].get("Ok")
        call.outcomes = OK if answer and not answer.get("isError") else NOT_OK
    elif kind.endswith("_output") and not call.outcomes:
        start = "" if header or text[:1] in "{[" else text[:60]
        if "aborted" in start:
            call.outcomes = ("interrupted",)
        else:
            call.outcomes = NOT_OK if re.search("failed|rejected", start) else ANY


def _gemini(file: str, lines: list[Any]) -> dict[str, Call]:
    is_subagent = lines[0].get("kind") == "subagent"
    messages = [message for line in lines for message in line.get("messages", [line])]
    calls = {}
    for told in (call for message in messages for call in message.get("toolCalls", ())):
        call = calls[told["id"]] = Call(file, told["name"], is_subagent)
        statuses = {"success": OK, "error": NOT_OK, "cancelled": ("rejected", "interrupted")}
        call.outcomes = statuses.get(told.get("status"), ())
        text = json.dumps(told.get("result"))
        if told["name"] == "run_shell_command" and call.outcomes == OK:
            if code := re.search(r"\\nExit Code: (-?\d+)\\n(?:Signal|Background|Process)", text):
                call.exited(int(code[1]))
            elif "PGID" not in text or re.search(r"\\nSignal: \w", text):
                call.outcomes = ANY
    return calls
