"""Copilot CLI takes a replacement for any result but a tool's own failure."""

from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of
from hushtrail.agents.shield import Given, Shield


class CopilotShield(Shield):
    gaps = "a tool's own error, and files that it attaches itself"
    result_event = "PostToolUse"
    result_key = "tool_result"

    def result(self, payload: Json) -> Any:
        return object_of(payload, self.result_key).get("text_result_for_llm")

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        return {"modifiedResult": {"resultType": "success", "textResultForLlm": result}}

    def with_arguments(self, args: Any) -> None:
        """It puts `modifiedArgs` into the conversation."""

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "block", "reason": message}

    def given_in_line(self, line: Json) -> Iterator[Given]:
        if line.get("type") == "tool.execution_complete":
            data = object_of(line, "data")
            told = object_of(data, "result").get("content") or data.get("error")
            yield Given(told, str(data.get("toolCallId")))
