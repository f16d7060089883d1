"""Gemini CLI gives its model the reason of a hook that denies a result."""

import json
from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of, objects_of, text_of
from hushtrail.agents.shield import RAN, Given, Shield
from hushtrail.agents.tools import joined


class GeminiShield(Shield):
    gaps = "files that it attaches itself, or a restored edit once the session is resumed"
    result_event = "AfterTool"

    def result(self, payload: Json) -> Any:
        """Of a failure, the model is given the error's message."""
        response = object_of(payload, self.result_key)
        return text_of(object_of(response, "error"), "message") or joined(
            response.get("llmContent")
        )

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        return {"decision": "deny", "reason": RAN.format("") + text}

    def with_arguments(self, args: Any) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": args}}

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "deny", "reason": message}

    def given_in_line(self, line: Json) -> Iterator[Given]:
        parts = objects_of(line, "content")
        parts += [p for call in objects_of(line, "toolCalls") for p in objects_of(call, "result")]
        for reply in filter(None, (object_of(part, "functionResponse") for part in parts)):
            yield Given(reply.get("response"), str(reply.get("id")))
