"""The user's own patterns and allow-list."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from hushtrail.scrub.linear import Search, user_searcher
from hushtrail.scrub.spans import DECLARED, Scan

_KIND = re.compile(r"[a-z0-9_]{1,32}")
_MAX_PROGRAM = 4000  # RE2's instructions; its worst cost per byte grows with them
_PROBES = (b"", b"a", b" ", b"ab 1\n")
_WHOLE_SEARCHES = 16
_WINDOW = 1024


class CustomRules:
    """Kinds of secret (kind -> RE2 pattern), and patterns for whole values that must stay.

    Raises ValueError for a bad kind or pattern.
    """

    def __init__(self, patterns: Mapping[str, str], allow: Sequence[str]) -> None:
        self._sources = tuple(patterns.items()), tuple(allow)
        self._patterns = {kind: _secret_pattern(kind, text) for kind, text in patterns.items()}
        self._allow = [
            _compile(f"allow-list entry {number}", text, whole=True)
            for number, text in enumerate(allow, start=1)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        return _compiled, self._sources

    def allows(self, value: bytes) -> bool:
        return any(search(value, 0, len(value))[0][0] >= 0 for search in self._allow)

    def has_patterns(self) -> bool:
        return bool(self._patterns)

    def read(self, scan: Scan) -> None:
        for kind, search in self._patterns.items():
            for start, end in _matches(search, scan.data):
                scan.take(start, end, kind, DECLARED)
        if self._allow:
            scan.spans = [s for s in scan.spans if not self.allows(scan.data[s.start : s.end])]
            starts = {span.start for span in scan.spans}
            scan.names = {at: name for at, name in scan.names.items() if at in starts}
            scan.settled = 0


@functools.lru_cache(8)
def _compiled(patterns: tuple[tuple[str, str], ...], allow: tuple[str, ...]) -> CustomRules:
    return CustomRules(dict(patterns), allow)


def _compile(what: str, pattern: str, *, whole: bool = False) -> Search:
    if not isinstance(pattern, str):
        raise ValueError(f"{what} must be text; put it in quotes")
    try:
        return user_searcher(pattern, _MAX_PROGRAM, whole=whole)
    except ValueError as error:
        raise ValueError(f"{what} {error}") from None


def _secret_pattern(kind: str, pattern: str) -> Search:
    if not isinstance(kind, str) or not _KIND.fullmatch(kind):
        raise ValueError(f"the kind {kind!r} must be 1 to 32 of a-z, 0-9 and _, such as acme_token")
    search = _compile(f"the pattern for {kind}", pattern)
    for probe in _PROBES:
        start, end = search(probe, 0, len(probe))[0]
        if start == end >= 0:
            raise ValueError(f"the pattern for {kind} matches empty text; use + in place of *")
    return search


def _matches(search: Search, data: bytes) -> Iterator[tuple[int, int]]:
    """Every match, in linear time.

    A search for a pattern such as a.*z|a may read the whole text to return one byte. So only the
    first few may look that far, and the rest look through a window.
    """
    position = searches = 0
    while position < len(data):
        searches += 1
        if searches <= _WHOLE_SEARCHES:
            start, end = search(data, position, len(data))[0]
        else:
            start, end = _next_in_windows(search, data, position)
        if start < 0:
            return
        yield start, end
        position = max(end, start + 1)


def _next_in_windows(search: Search, data: bytes, position: int) -> tuple[int, int]:
    while True:
        limit = min(len(data), position + 2 * _WINDOW)
        start, end = search(data, position, limit)[0]
        if limit == len(data) or 0 <= start <= position + _WINDOW:
            break
        position += _WINDOW
    while limit < len(data) and end > limit - 4:  # the window may have cut a long match
        limit = min(len(data), 2 * limit - start)
        start, end = search(data, start, limit)[0]
    return start, end
