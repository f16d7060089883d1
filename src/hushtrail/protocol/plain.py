"""Turn whatever an agent sent into plain JSON, and say what was odd about it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

MAX_DEPTH = 200
MAX_INTEGER = 2**53 - 1

_SEQUENCES = (list, tuple)
_CONTAINERS = (*_SEQUENCES, Mapping)
_MAX_DIGITS = 2000  # int() refuses not many more
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_PARSED_DEPTH = MAX_DEPTH + 20  # room for the envelope, so that plain() still sees it as too deep


def parse_json(raw: bytes) -> Any:
    """Parse an agent's JSON, however deep. Raises ValueError if it is not JSON."""
    try:
        return msgspec.json.decode(raw)  # quicker, if it is flawless
    except (msgspec.DecodeError, ValueError, RecursionError):
        text = raw.decode("utf-8-sig", "replace")
    try:
        return _decode(text)
    except RecursionError:
        return _decode("".join(_quote_deep_parts(text)))


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= _MAX_DIGITS else digits


_decode = json.JSONDecoder(strict=False, parse_int=_integer).decode


def _quote_deep_parts(text: str) -> Iterator[str]:
    depth = copied = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == _PARSED_DEPTH:
                yield text[copied : token.start()]
                copied = token.start()
        elif token[0] in "]}":
            if depth == _PARSED_DEPTH:
                yield json.dumps(text[copied : token.end()])
                copied = token.end()
            depth -= 1
    if depth >= _PARSED_DEPTH:
        raise ValueError("the JSON is cut short")
    yield text[copied:]


def plain_text(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def plain(value: Any, odd: set[str], within: tuple[int, ...] = ()) -> Any:
    """Return value as JSON that RFC 8785 can encode. What had to change is added to odd."""
    kind = type(value)
    if kind is str and value.isascii():  # most values are, and this runs for each of them
        return value
    if kind is bool or value is None or (kind is int and abs(value) <= MAX_INTEGER):
        return value
    if kind is dict or kind is list or isinstance(value, _CONTAINERS):
        return _plain_container(value, odd, within)
    return _plain_scalar(value, odd)


def _plain_container(value: Any, odd: set[str], within: tuple[int, ...]) -> Any:
    """`within` has the ids of the containers around it."""
    if id(value) in within:
        odd.add("not_json")
        return "..."
    if len(within) >= MAX_DEPTH:
        odd.add("too_deep")
        return "".join(_spell_out(value, odd))
    within = (*within, id(value))
    if isinstance(value, _SEQUENCES):
        return [plain(item, odd, within) for item in value]
    members: dict[str, Any] = {}
    for key, item in value.items():
        name = key if type(key) is str and key.isascii() else _plain_key(key, odd)
        while name in members:  # two keys became one, and neither value may be lost
            name += f" ({len(members)})"
        members[name] = item if type(item) is str and item.isascii() else plain(item, odd, within)
    return members


def _plain_key(key: Any, odd: set[str]) -> str:
    name = _plain_scalar(key, odd)
    return name if isinstance(name, str) else json.dumps(name)


def _plain_scalar(value: Any, odd: set[str]) -> Any:
    if isinstance(value, str):
        text = plain_text(str.__str__(value))
        if text != value:
            odd.add("surrogate")
        return text
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        if abs(value) <= MAX_INTEGER:
            return int(value)
        odd.add("big_integer")
        return str(value) if value.bit_length() < 10_000 else hex(value)  # str() has a limit
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        odd.add("non_finite")
        return json.dumps(value)
    odd.add("not_json")
    is_bytes = isinstance(value, bytes | bytearray)
    return value.decode(errors="replace") if is_bytes else plain_text(str(value))


def _spell_out(value: Any, odd: set[str]) -> Iterator[str]:
    """Write JSON without recursion. A container met twice, as in a cycle, is written once."""
    seen: set[int] = set()
    pending: list[tuple[str, Any]] = [("", value)]
    closing = object()
    while pending:
        prefix, item = pending.pop()
        yield prefix
        if item is closing:
            continue
        if not isinstance(item, list | tuple | Mapping):
            yield json.dumps(_plain_scalar(item, odd), ensure_ascii=False)
        elif item and id(item) in seen:
            yield '"..."'
        else:
            seen.add(id(item))
            is_object = isinstance(item, Mapping)
            yield "{" if is_object else "["
            pending.append(("}" if is_object else "]", closing))
            pending.extend(reversed(list(_members(item, odd))))


def _members(container: Any, odd: set[str]) -> Iterator[tuple[str, Any]]:
    for index, item in enumerate(container):
        comma = "," if index else ""
        if isinstance(container, Mapping):
            yield f"{comma}{json.dumps(_plain_key(item, odd))}:", container[item]
        else:
            yield comma, item
