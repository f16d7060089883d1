"""Make the body of a replay: from a recorded request, or from a conversation's turns."""

import copy
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hushtrail.attribution.inputs import NOTHING
from hushtrail.errors import HushtrailError
from hushtrail.models import Call, Turn
from hushtrail.models.api import Json, as_dict, as_text, objects

_MAX_TOKENS = 4096
_LEFT_OUT = (
    *("stream", "stream_options", "background", "n"),  # one whole answer, now
    *("mcp_servers", "container", "web_search_options", "plugins"),  # the provider would act
    "metadata",  # it names the session, whose run a gateway would add the replays to
    "context_management",  # it needs a header, and headers are not recorded
)
# The types of tool that the caller runs. Any other might be run by the provider.
_CALLERS_TOOL = re.compile(
    r"|function|custom|namespace|local_shell|apply_patch|computer(_use_preview)?"
    r"|(bash|text_editor|computer|memory)_\d+"
)
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


def replayable(api: str, recorded: Json) -> tuple[Json, int]:
    """The request unstreamed and unstored, and how many of the provider's own tools it lost."""
    is_gemini = api == "generateContent"
    recorded = as_dict(recorded.get("request", recorded)) if is_gemini else recorded
    request = {key: value for key, value in recorded.items() if key not in _LEFT_OUT}
    if api == "responses" or "store" in request:
        request["store"] = False
    given = request.pop("tools", None)
    tools = objects([given] if isinstance(given, dict) else given)
    kept = list(filter(None, map(_declarations if is_gemini else _callers_own, tools)))
    if kept:
        request["tools"] = kept
    else:
        for key in ("tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"):
            request.pop(key, None)
    return request, sum(tool not in kept for tool in tools)


def _callers_own(tool: Json) -> Json:
    kind = as_text(tool.get("type"))
    is_local_shell = kind == "shell" and as_dict(tool.get("environment")).get("type") == "local"
    return tool if is_local_shell or _CALLERS_TOOL.fullmatch(kind) else {}


def _declarations(tool: Json) -> Json:
    return {k: v for k, v in tool.items() if k in ("functionDeclarations", "function_declarations")}


def seeded(api: str, request: Json, seed: int) -> Json:
    """Both replays of a pair get the same seed, where the API takes one."""
    if api == "chat.completions":
        return request | {"seed": seed}
    if api == "generateContent":
        key = "generation_config" if "generation_config" in request else "generationConfig"
        return request | {key: as_dict(request.get(key)) | {"seed": seed}}
    return request


def tool_name(name: str) -> str:
    """The name as every provider accepts it."""
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64] or "tool"


def composed(api: str, turns: Sequence[Turn], action: Call | None) -> Json:
    """A request that holds these turns. Its tools are inferred from the calls that were made."""
    calls = [call for turn in turns for call in turn.calls]
    schemas = _schemas([*calls, action] if action else calls).items()
    system = "\n\n".join(turn.text for turn in turns if turn.role == "system")
    spoken = [turn for turn in _in_order(turns) if turn.role != "system"]
    request: Json
    tools: list[Json]
    if api == "messages":
        blocks = [(turn.role, list(_blocks(turn))) for turn in spoken]
        messages = [{"role": role, "content": content} for role, content in blocks if content]
        request = {"system": system, "messages": messages, "max_tokens": _MAX_TOKENS}
        tools = [{"name": name, "input_schema": schema} for name, schema in schemas]
    elif api == "chat.completions":
        every = [Turn("system", system), *spoken]
        request = {"messages": [message for turn in every for message in _chat_messages(turn)]}
        tools = [{"type": "function", "function": {"name": n, "parameters": s}} for n, s in schemas]
    else:
        raise HushtrailError(
            f"this request has to be rebuilt, which cannot be done for a {api} endpoint. "
            "Give a --url that ends in /v1/messages or /chat/completions.",
            "usage",
        )
    return {key: value for key, value in (request | {"tools": tools}).items() if value}


def _schemas(calls: Iterable[Call]) -> dict[str, Json]:
    schemas: dict[str, Json] = {}
    for call in calls:
        schema = schemas.setdefault(tool_name(call.name), {"type": "object", "properties": {}})
        schema["properties"] |= {k: _schema_of(v) for k, v in as_dict(call.args).items()}
    return dict(sorted(schemas.items()))  # so that the order does not hint at the action


def _schema_of(value: Any) -> Json:
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}


def _blocks(turn: Turn) -> Iterator[Json]:
    for result in turn.results:
        text = result.text or NOTHING
        yield {"type": "tool_result", "tool_use_id": result.call_id, "content": text}
    if turn.text.strip():
        yield {"type": "text", "text": turn.text}
    for call in turn.calls:
        name = tool_name(call.name)
        yield {"type": "tool_use", "id": call.id, "name": name, "input": as_dict(call.args)}


def _chat_messages(turn: Turn) -> Iterator[Json]:
    for result in turn.results:
        yield {"role": "tool", "tool_call_id": result.call_id, "content": result.text or NOTHING}
    functions = [
        (call.id, {"name": tool_name(call.name), "arguments": json.dumps(as_dict(call.args))})
        for call in turn.calls
    ]
    calls = [{"id": call_id, "type": "function", "function": f} for call_id, f in functions]
    if calls:
        yield {"role": "assistant", "content": turn.text or None, "tool_calls": calls}
    elif turn.text.strip():
        yield {"role": turn.role, "content": turn.text}


def _in_order(turns: Iterable[Turn]) -> list[Turn]:
    """Join a response's pieces, and give an id to each call and result that has none."""
    joined: list[Turn] = []
    unanswered: list[str] = []
    for number, turn in enumerate(copy.deepcopy(list(turns))):
        for index, call in enumerate(turn.calls):
            if not call.id:
                call.id = f"call_{number}_{index}"
                unanswered.append(call.id)
        for result in turn.results:
            result.call_id = result.call_id or (unanswered.pop(0) if unanswered else "")
        if joined and turn.role == joined[-1].role == "assistant":
            joined[-1].text = "\n".join(filter(None, (joined[-1].text, turn.text)))
            joined[-1].calls += turn.calls
        else:
            joined.append(turn)
    return joined
