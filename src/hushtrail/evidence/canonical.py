"""Canonical JSON (RFC 8785): the one spelling of a value that is hashed and signed."""

import sys
from typing import Any

import msgspec

MAX_INTEGER = 2**53 - 1

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


def canonical(value: Any) -> bytes:
    """Return the RFC 8785 bytes of a JSON value.

    Raises ValueError for NaN, infinity, integers past 2^53-1, lone surrogates, nesting too deep
    to walk and types that JSON lacks. The message never quotes the value.
    """
    try:
        if type(value) is str or _is_plain((value,), [], sys.maxsize):
            return _encode_sorted(value)
        import rfc8785  # rarely needed, and start-up time counts

        return rfc8785.dumps(value)
    except (ValueError, RecursionError):
        raise ValueError("the value has no canonical JSON form") from None


def encode_event(event: msgspec.Struct | dict[str, Any] | list[Any] | str) -> bytes:
    """`canonical` without the walk: an event has ASCII keys, no floats and bounded integers."""
    return _encode_sorted(event)


def texts_if_plain(value: Any, depth: int) -> list[str] | None:
    """The keys and strings in a value, if it nests no deeper and `encode_event` may be given it."""
    texts: list[str] = []
    return texts if _is_plain((value,), texts, depth) else None


def _is_plain(values: Any, texts: list[str], depth: int) -> bool:
    """Whether a sorted-keys encoder spells all these values as RFC 8785 does.

    The two differ on floats, on large integers, and on the order of keys beyond ASCII.
    """
    for value in values:
        kind = type(value)
        if kind is str:
            texts.append(value)
        elif kind is int:
            if not -MAX_INTEGER <= value <= MAX_INTEGER:
                return False
        elif kind is dict:
            if not (
                depth and _has_ascii_keys(value) and _is_plain(value.values(), texts, depth - 1)
            ):
                return False
            texts += value
        elif kind is list or kind is tuple:
            if not (depth and _is_plain(value, texts, depth - 1)):
                return False
        elif kind is not bool and value is not None:
            return False
    return True


def _has_ascii_keys(mapping: dict[Any, Any]) -> bool:
    try:
        return "".join(mapping).isascii()
    except TypeError:
        return False
