"""Claude Code takes a replacement for any result but a failure."""

from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of, objects_of, text_of
from hushtrail.agents.shield import Given, Shield, Trap


class ClaudeCodeShield(Shield):
    gaps = "an MCP tool's error, a command that is killed, and files that it attaches itself"
    result_event = "PostToolUse"
    keeps_shape = True
    trap = Trap("SessionStart", "CLAUDE_ENV_FILE", "*/claude*/tasks/*.output")

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": result}}

    def with_arguments(self, args: Any) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": args}}

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "block", "reason": message}

    def given_in_payload(self, payload: Json) -> Iterator[Given]:
        """PostToolBatch has each result as the next request will."""
        for call in objects_of(payload, "tool_calls"):
            if (call_id := text_of(call, "tool_use_id")) and "tool_response" in call:
                yield Given(call["tool_response"], call_id, call_id)

    def given_in_line(self, line: Json) -> Iterator[Given]:
        """A file that it has attached by itself, as when a command has changed it."""
        attachment, key = object_of(line, "attachment"), str(line.get("uuid"))
        if attachment.get("type") in ("file", "edited_text_file"):
            yield Given(attachment, key, key)
