"""In Pi, plugin.js changes a call's input in place, and returns a result's new content."""

from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.shield import Given, Shield


class PiShield(Shield):
    gaps = "what you run with `!`, and files that it attaches itself"
    result_event = "tool_result"
    result_key = "event"
    keeps_shape = True

    def result(self, payload: Json) -> Any:
        event = object_of(payload, self.result_key)
        return {key: event[key] for key in ("content", "structuredContent") if key in event}

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        return {"result": result}

    def arguments(self, payload: Json) -> Any:
        return object_of(payload, "event").get("input")

    def with_arguments(self, args: Any) -> Json:
        return {"args": args}

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "deny", "reason": message}

    def given_in_line(self, line: Json) -> Iterator[Given]:
        message = object_of(line, "message")
        if message.get("role") == "toolResult" and (call_id := text_of(message, "toolCallId")):
            yield Given(message.get("content"), call_id, call_id)
