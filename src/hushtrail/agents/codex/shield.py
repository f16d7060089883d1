"""Codex gives its model the reason of a hook that blocks a result."""

import json
from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of
from hushtrail.agents.shield import RAN, Given, Shield
from hushtrail.agents.tools import joined


class CodexShield(Shield):
    gaps = "what it reads from a command that is still running, and an MCP tool's error"
    result_event = "PostToolUse"

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        """Not `continue: false`, after which a script in code mode still gets the original."""
        if isinstance(result, dict) and not result.get("structuredContent"):
            result = joined(result.get("content", result))
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        ending = "" if exit_code is None else f" and exited with code {exit_code}"
        return {"decision": "block", "reason": RAN.format(ending) + text}

    def with_arguments(self, args: Any) -> Json:
        """It takes new input only beside "allow", which lifts no sandbox and no question."""
        output = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        return {"hookSpecificOutput": output | {"updatedInput": args}}

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "block", "reason": message}

    def given_in_line(self, line: Json) -> Iterator[Given]:
        item = object_of(line, "payload")
        if line.get("type") == "response_item" and str(item.get("type")).endswith("call_output"):
            yield Given(item.get("output"), str(item.get("id") or item.get("call_id")))
