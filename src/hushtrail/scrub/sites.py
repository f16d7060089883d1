"""A place where a secret's name is followed by something that may give it a value."""

import re
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_letters, digits

from hushtrail.scrub import names
from hushtrail.scrub.context import COLOUR, line_before
from hushtrail.scrub.linear import Search, searcher
from hushtrail.scrub.placeholders import is_placeholder, is_plain
from hushtrail.scrub.spans import Scan
from hushtrail.scrub.words import Value

_NAME_BYTES = (ascii_letters + digits + "_.-").encode()
_MAX_NAME = 128
_CLOSER = rb"""(?:\\{0,15}["'`]|\*\*)?[\]}]?"""
_COLOURS = rb"(?:%b){0,3}" % COLOUR
TRIGGER = names.TRIGGER + _CLOSER + _COLOURS + rb"[ \t]*" + _COLOURS + rb"[:=]"
_AFTER_NAME = re.compile(
    rb"[\w.-]*+(%b)%b([ \t]*+)%b(:=|=>|[:=])%b([ \t]*+)%b"
    % (_CLOSER, _COLOURS, _COLOURS, _COLOURS, _COLOURS)
)
_LONG_FLAG = re.compile(rb"--([\w.-]{1,64}+)[ \t]+")
# The end of an escape or a colour code, which looks like the start of the name after it.
_ESCAPE_END = re.compile(rb"\\(?:[nrt]|u00\w\w)|%[0-9A-F]{2}|[\[;]\d{0,3}[mK]")


@dataclass(slots=True)
class Site:
    scan: Scan
    name: bytes
    start: int
    trust: int
    head: bytes  # the line before the name
    closer: bytes = b""  # the quote or bracket after the name
    operator: bytes = b""
    spaced: bool = False
    value_at: int = 0

    def take(self, value: Value | None) -> None:
        """Remove this value, unless it is a reference, a placeholder or plainly no secret."""
        if value and not self.keeps(self.scan.data[value.start : value.end], value.quote):
            self.take_span(value.start, value.end)

    def keeps(self, text: bytes, quote: bytes = b"") -> bool:
        return is_placeholder(text, quote) or is_plain(self.name, text, self.trust)

    def take_span(self, start: int, end: int) -> None:
        self.scan.take(start, end, "assignment", self.trust)
        self.scan.names[start] = (self.start, self.name)


@lru_cache(maxsize=512)
def _trust_in_short(name: bytes) -> int:
    return names.trust_in(name)


def trust_in(name: bytes) -> int:
    # A long name may have a token in it, which must not outlive its run in a cache.
    return _trust_in_short(name) if len(name) <= 24 else names.trust_in(name)


def name_around(data: bytes, inside: int, end: int) -> tuple[int, bytes]:
    """The start and the text of the name that ends at `end`."""
    before = data[max(0, inside - _MAX_NAME) : inside]
    length = len(before) - len(before.rstrip(_NAME_BYTES))
    start = inside - length if length < _MAX_NAME else inside
    # A backslash in C:\token is no escape: the secret's word begins right after it.
    escape = _ESCAPE_END.match(data, start - 1, end) if start else None
    if escape and escape.end() <= inside + (data[inside] != ord("t")):
        start = escape.end()
    name = data[start:end].lstrip(b"-.")
    if data.startswith(b"-D", start) and name[1:2].islower():  # a Java property
        name = name[1:]
    return end - len(name), name


def site_at(scan: Scan, inside: int) -> Site | None:
    """The site whose name holds this position. Its trust is NEVER if the name is no secret's."""
    data = scan.data
    after = _AFTER_NAME.match(data, inside)
    if not after:
        return None
    start, name = name_around(data, inside, after.start(1))
    if data.endswith(b"[REDACTED:", 0, start):
        return None
    closer, before, operator, behind = after.groups()
    head = line_before(data, start)
    spaced = bool(before or behind)
    return Site(scan, name, start, trust_in(name), head, closer, operator, spaced, after.end())


@lru_cache(maxsize=1)
def _search() -> Search:
    return searcher(TRIGGER)


def secrets_between(scan: Scan, start: int, end: int) -> list[int]:
    """Where values begin that are given to a secret's name or flag, in order."""
    flags = _LONG_FLAG.finditer(scan.data, start, end)
    places = [flag.end() for flag in flags if names.trust_in_flag(flag[1])]
    while (found := _search()(scan.data, start, end)[0])[0] >= 0:
        site = site_at(scan, found[0])
        if site and site.trust:
            places.append(site.value_at)
        start = found[1]
    return sorted(places)
