"""RE2 over bytes, without the wrapper's cost per call. Only this file uses its inner objects."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import re2

Search = Callable[[bytes, int, int], list[tuple[int, int]]]
"""Takes (data, from, to) and gives [(start, end)], which is [(-1, -1)] when nothing matches."""

_MIB = 1 << 20
# RE2 gives a third of this to a search's states, as it needs them. Real sessions need 30 MiB for
# the rules' triggers, and with less it would build them again and again.
_STATES = 160 * _MIB


def _options(memory: int) -> Any:
    options = re2.Options()
    options.log_errors = False  # RE2 would print the pattern
    options.never_capture = True
    options.max_mem = memory
    return options


def _byte_options(memory: int) -> Any:
    options = _options(memory)
    options.encoding = re2.Options.Encoding.LATIN1
    options.longest_match = True
    return options


def searcher(pattern: bytes, memory: int = _STATES) -> Search:
    """Find the leftmost, longest match. re2.compile is avoided: its cache would keep secrets."""
    compiled = re2._re2.RE2(pattern, _byte_options(memory))
    if not compiled.ok():
        raise ValueError("a pattern of the scrub's own does not compile")
    return partial(compiled.Match, re2._re2.RE2.Anchor.UNANCHORED)


def classifier(patterns: Sequence[bytes]) -> Callable[[bytes], list[int]]:
    """Tell which of the patterns match at the start of some bytes."""
    group = re2.Set.MatchSet(_byte_options(16 * _MIB))
    for pattern in patterns:
        group.Add(pattern)
    group.Compile()
    matching: Callable[[bytes], list[int]] = group._set.Match
    return matching


def user_searcher(pattern: str, max_size: int, *, whole: bool = False) -> Search:
    """Compile a user's pattern, which speaks of characters. Raises ValueError with the reason."""
    compiled = re2._re2.RE2(pattern.encode(errors="surrogatepass"), _options(8 * _MIB))
    if not compiled.ok():
        raise ValueError(f"is not RE2 syntax ({compiled.error().decode(errors='replace')})")
    if compiled.ProgramSize() > max_size:
        raise ValueError("is too large to run quickly; use smaller repeat counts")
    anchors = re2._re2.RE2.Anchor
    return partial(compiled.Match, anchors.ANCHOR_BOTH if whole else anchors.UNANCHORED)
