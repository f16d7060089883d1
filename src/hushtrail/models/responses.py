"""OpenAI's Responses API."""

import re
from typing import Any

from hushtrail.models.api import (
    Api,
    Assembly,
    Call,
    Json,
    Reply,
    Result,
    Turn,
    arguments_of,
    as_dict,
    as_text,
    counts,
    index_of,
    objects,
    text_of,
)

# The provider's own tools that run on the caller's machine, and where each has its arguments.
_LOCAL_TOOLS = {
    "shell_call": "action",
    "local_shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
}
# Where a delta goes: the item's list of parts, if it is in one, and the member that it extends.
_DELTAS = {
    "output_text": ("content", "text"),
    "refusal": ("content", "refusal"),
    "reasoning_text": ("content", "text"),
    "reasoning_summary_text": ("summary", "text"),
    "function_call_arguments": ("", "arguments"),
    "mcp_call_arguments": ("", "arguments"),
    "custom_tool_call_input": ("", "input"),
    "code_interpreter_call_code": ("", "code"),
}
_LAST_EVENTS = ("completed", "failed", "incomplete")


class Responses(Api):
    name = "responses"
    provider = "openai"
    path = re.compile(r"/responses(/compact)?$")
    reasoning_keys = ("reasoning",)

    def turns(self, request: Any) -> list[Turn]:
        request = as_dict(request)
        given, system = request.get("input"), as_text(request.get("instructions"))
        turns = [Turn("user", given)] if isinstance(given, str) else _turns(given)
        return [Turn("system", system), *turns] if system else turns

    def reply(self, response: Any) -> Reply:
        response = as_dict(response)
        turns = [turn for turn in _turns(response.get("output")) if turn.role == "assistant"]
        usage = as_dict(response.get("usage"))
        why = as_dict(response.get("incomplete_details")).get("reason") or response.get("status")
        return Reply(
            "\n".join(turn.text for turn in turns if turn.text),
            "\n".join(turn.reasoning for turn in turns if turn.reasoning),
            [call for turn in turns for call in turn.calls],
            as_text(response.get("model")),
            "" if why == "in_progress" else as_text(why),
            counts(
                input=usage.get("input_tokens"),
                output=usage.get("output_tokens"),
                reasoning=as_dict(usage.get("output_tokens_details")).get("reasoning_tokens"),
                cache_read=as_dict(usage.get("input_tokens_details")).get("cached_tokens"),
                cache_write=as_dict(usage.get("input_tokens_details")).get("cache_write_tokens"),
            ),
        )

    def question(self, model: str, system: str, prompt: str, max_tokens: int) -> tuple[str, Json]:
        body = {"model": model, "instructions": system, "input": prompt, "store": False}
        return "/v1/responses", body | {"max_output_tokens": max_tokens}

    def assembly(self) -> Assembly:
        return _Assembly()

    def showing_reasoning(self, settings: Json) -> Json | None:
        reasons = settings.get("effort") not in (None, "none")
        is_hidden = not (settings.get("summary") or settings.get("generate_summary"))
        return settings | {"summary": "auto"} if reasons and is_hidden else None


def _turns(items: Any) -> list[Turn]:
    return [turn for item in objects(items) if (turn := _turn(item))]


def _turn(item: Json) -> Turn | None:
    kind, call_id = as_text(item.get("type", "message")), as_text(item.get("call_id"))
    name, content = as_text(item.get("name")), item.get("content")
    if kind in ("message", "agent_message"):
        role = as_text(item.get("role")) or "user"
        text = text_of(content) or text_of(content, "refusal")
        return Turn("system" if role == "developer" else role, text)
    if kind == "reasoning":
        return Turn("assistant", reasoning=text_of(content) or text_of(item.get("summary")))
    if kind.endswith("_call_output"):
        output = item.get("output")
        return Turn("user", results=[Result(call_id, text_of(output) or text_of(output, "stdout"))])
    if kind == "function_call":
        args = arguments_of(item.get("arguments"))
    elif kind == "custom_tool_call":
        args = {"input": item.get("input")}
    elif kind in _LOCAL_TOOLS:
        name = kind.removesuffix("_call")
        args = item.get(_LOCAL_TOOLS[kind]) or {"actions": item.get("actions")}
    else:
        return None
    return Turn("assistant", calls=[Call(call_id, name, args)])


class _Assembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._items: dict[int, Json] = {}

    def add(self, event: Json) -> None:
        kind = as_text(event.get("type")).removeprefix("response.")
        subject, _, stage = kind.rpartition(".")
        if isinstance(event.get("response"), dict):
            self._response = event["response"]
            self.has_last_event = kind in _LAST_EVENTS
        elif kind == "error":
            self._response["error"] = event.get("error", event)
        elif subject == "output_item":
            self._put(as_dict(event.get("item")), event, is_done=stage == "done")
        elif subject in ("content_part", "reasoning_summary_part") and stage == "added":
            parts = "content" if subject == "content_part" else "summary"
            self._part(event, parts).update(as_dict(event.get("part")))
        elif subject in _DELTAS and stage == "delta":
            parts, key = _DELTAS[subject]
            owner = self._part(event, parts) if parts else self._item(event)
            self._extend(owner, key, event.get("delta"))

    def _put(self, item: Json, event: Json, *, is_done: bool) -> None:
        last = len(self._items) - 1
        is_last = last in self._items and self._items[last].get("id") == item.get("id")
        index = index_of(event, "output_index", last if is_done and is_last else last + 1)
        if not is_done:
            item.pop("encrypted_content", None)  # it can be partial until the item is done
        self._items[index] = item

    def _item(self, event: Json) -> Json:
        index = index_of(event, "output_index", max(0, len(self._items) - 1))
        return self._items.setdefault(index, {"type": "message", "role": "assistant"})

    def _part(self, event: Json, key: str) -> Json:
        item, index = self._item(event), index_of(event, f"{key}_index")
        parts = item[key] = objects(item.get(key))
        if not 0 <= index < len(parts):
            parts.append({})
            return parts[-1]
        return parts[index]

    def response(self) -> Json:
        """Some servers leave the items out of the last event."""
        response = super().response()
        return response | {"output": response.get("output") or list(self._items.values())}
