"""A transcript's lines, read in bounded memory."""

import codecs
import errno
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import zstandard

from hushtrail.agents import databases
from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.evidence.times import seconds_of
from hushtrail.protocol.plain import parse_json
from hushtrail.transport.link import MAX_FRAME

COMPRESSED = ".zst"

_CHUNK = 1024 * 1024
_BUFFER = 128 * 1024
_TAIL = 32 * 1024
_LATEST = seconds_of("9999-01-01")
_BETWEEN_OBJECTS = re.compile(r"(?:\s|\0|\xef\xbb\xbf)*", re.ASCII)
_first_value = json.JSONDecoder(strict=False, parse_int=str).raw_decode


class Piece(NamedTuple):
    """A line, or a part of one that is over the limit."""

    raw: bytes
    is_whole: bool


class _Decompressed(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._stream.readinto(buffer)
        except zstandard.ZstdError:
            raise OSError(errno.EINVAL, "Damaged, or not compressed with Zstandard") from None

    def close(self) -> None:
        self._stream.close()  # type: ignore[no-untyped-call]
        super().close()


def opened(path: Path) -> BinaryIO:
    """The transcript's text, to be read once from its start."""
    if databases.is_session(path):
        return databases.opened(path)
    file = path.open("rb", buffering=_BUFFER)
    return io.BufferedReader(_Decompressed(file)) if _is_compressed(path) else file


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() == COMPRESSED


def extent(path: Path) -> tuple[int, float | None]:
    """The size of the text, and the time of the last line that has one."""
    with opened(path) as file:
        if file.seekable():
            return file.seek(0, os.SEEK_END), _last_time(file)
        size, tail = 0, b""
        while chunk := file.read(_CHUNK):
            size, tail = size + len(chunk), tail[-_CHUNK:] + chunk
        return size, _last_time(io.BytesIO(tail))


def pieces(file: BinaryIO, size: int) -> Iterator[Piece]:
    """The first `size` bytes, line by line. A file that is one indented object is one line."""
    raw = file.readline(min(size, MAX_FRAME))
    if raw.removeprefix(codecs.BOM_UTF8).strip() == b"{" and size <= MAX_FRAME:
        raw += file.read(size - len(raw))
    starts_line = True
    while raw:
        size -= len(raw)
        ends_line = raw.endswith(b"\n") or len(raw) < MAX_FRAME
        yield Piece(raw, starts_line and ends_line)
        starts_line = ends_line
        raw = file.readline(min(size, MAX_FRAME))


def objects_in(raw: bytes) -> list[tuple[bytes, Json | None]]:
    """A line's objects, each with its bytes, and then with None any rest that is no object.

    There are several where an agent went on writing after a line that lacked its end.
    """
    if (line := parse(raw)) is not None:
        return [(raw, line)]
    found: list[tuple[bytes, Json | None]] = []
    text, start = raw.decode("latin-1"), 0  # so that a character is a byte
    with suppress(ValueError, RecursionError):
        while start < len(text):
            opening = _past_blanks(text, start)
            closing = _first_value(text, opening)[1]
            if (line := parse(raw[opening:closing])) is None:
                break
            end = _past_blanks(text, closing)
            found.append((raw[start:end], line))
            start = end
    return [*found, (raw[start:], None)] if start < len(raw) else found


def _past_blanks(text: str, start: int) -> int:
    blanks = _BETWEEN_OBJECTS.match(text, start)
    return blanks.end() if blanks else start


def parse(raw: bytes) -> Json | None:
    try:
        line = parse_json(raw)
    except ValueError:
        return None
    return line if isinstance(line, dict) else None


def seconds(time: str | None) -> float | None:
    """None unless this is a time that a record can hold."""
    try:
        moment = seconds_of(time) if time else 0
    except (ValueError, OverflowError):
        return None
    return moment if 0 < moment < _LATEST else None


def time_of(line: Json) -> float | None:
    line = line if "timestamp" in line else object_of(line, "session") or line
    return seconds(text_of(line, "timestamp")) or seconds(text_of(line, "startTime"))


def _last_time(file: BinaryIO) -> float | None:
    size, window = file.seek(0, os.SEEK_END), _TAIL
    while True:
        file.seek(max(0, size - window))
        lines = filter(None, map(parse, reversed(file.read(window).split(b"\n"))))
        found = next(filter(None, map(time_of, lines)), None)
        if found or window >= min(size, MAX_FRAME):
            return found
        window *= 8
