"""Make steps fit to be sent."""

from typing import Any

import msgspec

from hushtrail.protocol.plain import plain
from hushtrail.protocol.steps import AnyStep
from hushtrail.transport.link import MAX_FRAME

MAX_REQUEST = MAX_FRAME - 1024 * 1024  # room for marks, and for the request around the steps

_encode = msgspec.msgpack.Encoder().encode


def pack(steps: list[AnyStep], *, may_be_deep: bool) -> int | None:
    """Return the steps' size in a request, or None if one of them can never be sent."""
    try:
        sizes = None if may_be_deep else _sizes(steps)
    except (UnicodeError, OverflowError):  # a lone surrogate, or an integer past 64 bits
        sizes = None
    if sizes is None:
        for index, step in enumerate(steps):
            odd: set[str] = set()
            steps[index] = _make_plain(step, odd)
            steps[index].odd = tuple(odd)
        sizes = _sizes(steps)
    return sum(sizes) if max(sizes) <= MAX_REQUEST else None


def _sizes(steps: list[AnyStep]) -> list[int]:
    return [len(_encode(step)) for step in steps]


def _make_plain(value: Any, odd: set[str]) -> Any:
    """A copy, since steps share their calls, and each step must say what was odd in it."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        return type(value)(**{name: _make_plain(item, odd) for name, item in fields.items()})
    if isinstance(value, tuple):
        return tuple(_make_plain(item, odd) for item in value)
    return plain(value, odd)
