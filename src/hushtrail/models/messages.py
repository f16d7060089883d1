"""Read a model's message in whatever shape an agent or a framework gave it."""

import re
from collections.abc import Iterator
from typing import Any

from hushtrail.models.api import Json, arguments_of, as_text, objects, text_of

# Members that lead to what the model said, in transcripts, items and providers' responses.
_WAY_TO_SPEECH = ("message", "choices", "candidates", "output", "data", "content", "parts", "text")
_NOT_SPEECH = re.compile("think|reason|tool|function|call")
_WAY_TO_BLOCKS = ("message", "content", "toolCalls", "tool_calls", "thoughts")
_ARGUMENTS = ("input", "args", "arguments")


def speech(value: Any) -> str:
    """What a message says to the person: neither its reasoning nor its calls."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(filter(None, map(speech, value)))
    if not isinstance(value, dict):
        return ""
    if value.get("thought") is True or _NOT_SPEECH.search(str(value.get("type", ""))):
        return ""
    return next(filter(None, (speech(value.get(key)) for key in _WAY_TO_SPEECH)), "")


def reasoning(value: Any) -> str:
    """What the model thought, as far as its provider shows that."""
    texts = (
        as_text(block.get("thinking") or block.get("text") or block.get("description"))
        or text_of(block.get("summary"))
        for block in _blocks(value)
        if block.get("type") in ("thinking", "reasoning") or "subject" in block
    )
    return "\n".join(filter(None, texts))


def arguments_in(value: Any) -> dict[str, Any]:
    """The arguments of each call that a message asks for, by the call's id."""
    return {
        call_id: arguments_of(block[name])
        for block in _blocks(value)
        for name in _ARGUMENTS
        if name in block and (call_id := as_text(block.get("call_id") or block.get("id")))
    }


def _blocks(value: Any) -> Iterator[Json]:
    for block in [value] if isinstance(value, dict) else objects(value):
        yield block
        for name in _WAY_TO_BLOCKS:
            yield from _blocks(block.get(name))
