"""In opencode, plugin.js changes a call's arguments and its result in place."""

from collections.abc import Iterator
from typing import Any

from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.shield import Given, Shield


class OpencodeShield(Shield):
    gaps = "the error of a tool that throws, and files that it attaches itself"
    result_event = "tool.execute.after"
    result_key = "output"
    keeps_shape = True

    def replacement(self, result: Any, exit_code: int | None) -> Json:
        return {"output": result}

    def arguments(self, payload: Json) -> Any:
        return object_of(payload, "output").get("args")

    def with_arguments(self, args: Any) -> Json:
        return {"args": args}

    def prompt_stop(self, message: str) -> Json:
        return {"decision": "deny", "reason": message}

    def given_in_payload(self, payload: Json) -> Iterator[Given]:
        """The stored part, from which it makes its requests."""
        part = object_of(payload, "part")
        if (call_id := text_of(part, "callID")) and "output" in (state := object_of(part, "state")):
            yield Given(state["output"], call_id, call_id)
