"""OpenAI's Chat Completions API, which many other providers speak too."""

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

# A delta repeats these or gives them whole. Its other strings are pieces.
_WHOLE = ("role", "id", "type", "name", "format", "signature", "thought_signature")


class ChatCompletions(Api):
    name = "chat.completions"
    provider = "openai"
    path = re.compile(r"/chat/completions$")

    def turns(self, request: Any) -> list[Turn]:
        return [_turn(message) for message in objects(as_dict(request).get("messages"))]

    def reply(self, response: Any) -> Reply:
        response = as_dict(response)
        choices = objects(response.get("choices")) or [{}]
        turns = [_turn(as_dict(choice.get("message"))) for choice in choices]
        usage = as_dict(response.get("usage"))
        return Reply(
            turns[0].text,
            turns[0].reasoning,
            [call for turn in turns for call in turn.calls],
            as_text(response.get("model")),
            as_text(choices[0].get("finish_reason")),
            counts(
                input=usage.get("prompt_tokens"),
                output=usage.get("completion_tokens"),
                reasoning=as_dict(usage.get("completion_tokens_details")).get("reasoning_tokens"),
                cache_read=as_dict(usage.get("prompt_tokens_details")).get("cached_tokens"),
                cache_write=as_dict(usage.get("prompt_tokens_details")).get("cache_write_tokens"),
            ),
        )

    def question(self, model: str, system: str, prompt: str, max_tokens: int) -> tuple[str, Json]:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        body = {"model": model, "messages": messages, "max_completion_tokens": max_tokens}
        return "/v1/chat/completions", body

    def assembly(self) -> Assembly:
        return _Assembly()


def _turn(message: Json) -> Turn:
    role, text = as_text(message.get("role")), text_of(message.get("content"))
    if role in ("tool", "function"):
        return Turn("user", results=[Result(as_text(message.get("tool_call_id")), text)])
    calls = objects(message.get("tool_calls"))
    if legacy := message.get("function_call"):
        calls.append({"function": legacy})
    return Turn(
        "system" if role == "developer" else role,
        text or as_text(message.get("refusal")),
        as_text(message.get("reasoning_content") or message.get("reasoning")),
        [_call(call) for call in calls],
    )


def _call(call: Json) -> Call:
    if custom := as_dict(call.get("custom")):
        name, args = custom.get("name"), {"input": custom.get("input")}
    else:
        function = as_dict(call.get("function"))
        name, args = function.get("name"), arguments_of(function.get("arguments"))
    return Call(as_text(call.get("id")), as_text(name), args)


class _Assembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._choices: dict[int, Json] = {}
        self._items: dict[tuple[int, int], Json] = {}  # by their list and their index

    def add(self, event: Json) -> None:
        for piece in objects(event.pop("choices", None)):
            choice = self._choices.setdefault(index_of(piece), {"finish_reason": None})
            delta = as_dict(piece.pop("delta", None))
            piece.pop("message", None)
            self._merge(choice.setdefault("message", {}), delta)
            choice |= {key: value for key, value in piece.items() if value is not None}
        event.pop("obfuscation", None)  # padding
        self._response |= {key: value for key, value in event.items() if value}

    def _merge(self, whole: Json, delta: Json) -> None:
        for key, piece in delta.items():
            if isinstance(piece, str) and key not in _WHOLE:
                self._extend(whole, key, piece)
            elif isinstance(piece, dict):
                whole[key] = as_dict(whole.get(key))
                self._merge(whole[key], piece)
            elif isinstance(piece, list):
                if not isinstance(whole.get(key), list):
                    whole[key] = []
                for item in objects(piece):
                    self._merge(self._item_for(whole[key], item), item)
            elif piece or key not in whole:
                whole[key] = piece

    def _item_for(self, items: list[Json], piece: Json) -> Json:
        """The item that a piece continues. Some providers give every call the index 0, or none."""
        place = id(items), index_of(piece)
        piece.pop("index", None)
        item = self._items.get(place)
        if item is None or any(
            piece.get(key) and item.get(key) not in (None, piece[key]) for key in ("id", "type")
        ):
            item = self._items[place] = {}
            items.append(item)
        return item

    def is_whole(self) -> bool:
        reasons = [choice["finish_reason"] for choice in self._choices.values()]
        return self.has_last_event or (bool(reasons) and all(reasons))

    def response(self) -> Json:
        choices = list(self._choices.values())
        return super().response() | {"object": "chat.completion", "choices": choices}
