"""Find the inputs in a request to a model, and take some out so that it stays valid."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from hushtrail.models.api import Json, as_dict, as_text, text_of

Path = tuple[str | int, ...]

NOTHING = "(empty)"  # providers refuse an empty text, and a call without its result

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
_KINDS = {"system": "system", "developer": "system", "assistant": "said", "model": "said"}
_OUTPUTS = ("function", "custom_tool", "local_shell", "apply_patch")


class Input(NamedTuple):
    kind: str  # result, page, said (by the model, earlier), prompt or system
    path: Path  # of its value in the request
    whole: str  # that value's text
    start: int
    end: int
    call_id: str = ""

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]


def groups_in(api: str, request: Json, pages: Collection[str] = ()) -> list[tuple[Input, ...]]:
    """What the agent read and said; the prompts' sentences; the system prompt's sentences.

    `pages` are the texts of user messages that no person wrote.
    """
    groups: dict[str, list[Input]] = {"read": [], "prompt": [], "system": []}
    for found in _READERS[api](request):
        if found.kind == "prompt" and found.whole in pages:
            groups["read"].append(found._replace(kind="page"))
        elif found.kind in groups:
            groups[found.kind] += sentences_of(found)
        else:
            groups["read"].append(found)
    return [tuple(group) for group in groups.values() if group]


def sentences_of(whole: Input) -> tuple[Input, ...]:
    found = _SENTENCE.finditer(whole.whole, whole.start, whole.end)
    return tuple(whole._replace(start=each.start(), end=each.end()) for each in found)


def without(request: Json, removed: Iterable[Input]) -> Json:
    by_path: dict[Path, list[Input]] = defaultdict(list)
    for each in removed:
        by_path[each.path].append(each)
    edited = copy.deepcopy(request)
    for (*way, last), cuts in by_path.items():
        owner: Any = edited
        for step in way:
            owner = owner[step]
        rest = _rest(cuts)
        owner[last] = {"output": rest} if last == "response" else rest  # Gemini's is an object
    return edited


def _rest(cuts: list[Input]) -> str:
    whole, kept, position = cuts[0].whole, [], 0
    for cut in sorted(cuts, key=lambda each: each.start):
        kept.append(whole[position : cut.start])
        position = max(position, cut.end)
    return "".join([*kept, whole[position:]]).strip() or NOTHING


def _whole(kind: str, path: Path, text: str, call_id: Any = "") -> Input:
    return Input(kind, path, text, 0, len(text), as_text(call_id))


def _members(value: Any, path: Path) -> Iterator[tuple[Path, Json]]:
    """The objects of a list, or one that stands alone, each with its path."""
    if isinstance(value, dict):
        yield path, value
    elif isinstance(value, list):
        yield from (((*path, i), each) for i, each in enumerate(value) if isinstance(each, dict))


def _kind_of(message: Json) -> str:
    return _KINDS.get(as_text(message.get("role")), "prompt")


def _content(kind: str, content: Any, path: Path) -> Iterator[Input]:
    """A string, or any provider's list of blocks."""
    if as_text(content).strip():
        yield _whole(kind, path, content)
    for place, block in _members(content, path):
        source = as_dict(block.get("source"))
        if as_text(block.get("text")).strip() and not block.get("thought"):
            yield _whole(kind, (*place, "text"), block["text"])
        elif block.get("type") == "tool_result":
            text = text_of(block.get("content"))
            yield _whole("result", (*place, "content"), text, block.get("tool_use_id"))
        elif block.get("type") == "document" and source.get("type") == "text":
            yield _whole("page", (*place, "source", "data"), as_text(source.get("data")))
        elif block.get("type") == "search_result":
            yield from _content("page", block.get("content"), (*place, "content"))
        for key in block.keys() & {"functionResponse", "function_response"}:
            if answer := as_dict(block[key]):
                value = as_dict(answer.get("response"))
                text = as_text(value.get("output")) or json.dumps(value, ensure_ascii=False)
                yield _whole("result", (*place, key, "response"), text, answer.get("id"))


def _in_messages(request: Json) -> Iterator[Input]:
    yield from _content("system", request.get("system"), ("system",))
    for place, message in _members(request.get("messages"), ("messages",)):
        content, path = message.get("content"), (*place, "content")
        if message.get("role") in ("tool", "function"):
            yield _whole("result", path, text_of(content), message.get("tool_call_id"))
        else:
            yield from _content(_kind_of(message), content, path)


def _in_responses(request: Json) -> Iterator[Input]:
    yield from _content("system", request.get("instructions"), ("instructions",))
    yield from _content("prompt", as_text(request.get("input")), ("input",))
    for place, item in _members(request.get("input"), ("input",)):
        kind, output = as_text(item.get("type", "message")), item.get("output")
        if kind in ("message", "agent_message"):
            yield from _content(_kind_of(item), item.get("content"), (*place, "content"))
        elif kind.endswith("_call_output") and kind.removesuffix("_call_output") in _OUTPUTS:
            yield _whole("result", (*place, "output"), text_of(output), item.get("call_id"))
        elif kind == "shell_call_output":
            for path, part in _members(output, (*place, "output")):
                for stream in ("stdout", "stderr"):
                    if text := as_text(part.get(stream)):
                        yield _whole("result", (*path, stream), text, item.get("call_id"))


def _in_gemini(request: Json) -> Iterator[Input]:
    for key in ("systemInstruction", "system_instruction"):
        yield from _content("system", as_dict(request.get(key)).get("parts"), (key, "parts"))
    for place, content in _members(request.get("contents"), ("contents",)):
        yield from _content(_kind_of(content), content.get("parts"), (*place, "parts"))


_READERS: dict[str, Callable[[Json], Iterator[Input]]] = {
    "messages": _in_messages,
    "chat.completions": _in_messages,
    "responses": _in_responses,
    "generateContent": _in_gemini,
}
