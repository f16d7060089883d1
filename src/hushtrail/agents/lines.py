"""A transcript's lines, read in bounded memory."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from hushtrail.agents.dialect import Json, text_of
from hushtrail.evidence.times import seconds_of
from hushtrail.protocol.plain import parse_json
from hushtrail.transport.link import MAX_FRAME

_TAIL = 32 * 1024
_LATEST = seconds_of("9999-01-01")
_TIME_KEYS = ("timestamp", "startTime")


class Piece(NamedTuple):
    """A line, or a part of one that is over the limit."""

    raw: bytes
    is_whole: bool


def pieces(file: BinaryIO, size: int) -> Iterator[Piece]:
    """The first `size` bytes, line by line. A file that is one indented object is one line."""
    is_document = file.readline(16).removeprefix(codecs.BOM_UTF8).strip() == b"{"
    read = file.read if is_document and size <= MAX_FRAME else file.readline
    file.seek(0)
    starts_line = True
    while raw := read(min(size, MAX_FRAME)):
        size -= len(raw)
        ends_line = raw.endswith(b"\n") or len(raw) < MAX_FRAME
        yield Piece(raw, starts_line and ends_line)
        starts_line = ends_line


def parse(raw: bytes) -> Json | None:
    try:
        line = parse_json(raw)
    except ValueError:
        return None
    return line if isinstance(line, dict) else None


def seconds(time: str | None) -> float | None:
    """None unless this is a time that a record can hold."""
    with suppress(ValueError, OverflowError):
        if time and 0 < (moment := seconds_of(time)) < _LATEST:
            return moment
    return None


def time_of(line: Json) -> float | None:
    return next(filter(None, (seconds(text_of(line, key)) for key in _TIME_KEYS)), None)


def last_time(file: BinaryIO) -> float | None:
    """The time of the last line that has one."""
    size, window = file.seek(0, os.SEEK_END), _TAIL
    while True:
        file.seek(max(0, size - window))
        lines = filter(None, map(parse, reversed(file.read(window).split(b"\n"))))
        found = next(filter(None, map(time_of, lines)), None)
        if found or window >= min(size, MAX_FRAME):
            return found
        window *= 8
