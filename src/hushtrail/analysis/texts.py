"""Read plain text out of whatever shape an agent or a framework gave it."""

import re
from collections.abc import Iterator
from typing import Any

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_LONGEST_SENTENCE = 1000
_SHORTEST_PROSE = 40
_ENGLISH = re.compile(
    r"\b(?:the|and|is|are|to|of|it|that|with|for|now|not|all|I|this|pass(?:es)?|[a-z]+(?:ed|ing))\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not|never|without|avoid|no|dont|refrain|neither|nor|instead of|rather than)\b|n't\b",
    re.IGNORECASE,
)


def flat(value: Any) -> str:
    """Any value as lines of text, with each member under its name."""
    return value if isinstance(value, str) else "\n".join(_lines("", value))


def _lines(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _lines(key, member)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(name, item)
    elif isinstance(value, str):
        yield f"{name}:\n{value}" if name else value
    elif value is not None:
        yield f"{name}: {value}"


def sentences(text: str) -> Iterator[str]:
    """Without Markdown's emphasis, and short enough for any pattern to be quick."""
    for sentence in _SENTENCE_END.split(text.replace("\u2019", "'").replace("**", "")):
        for start in range(0, len(sentence), _LONGEST_SENTENCE):
            yield sentence[start : start + _LONGEST_SENTENCE]


def is_foreign(text: str) -> bool:
    """Whether prose of some length has none of the commonest English words."""
    return len(text) > _SHORTEST_PROSE and not _ENGLISH.search(text)


def is_negated(sentence: str, at: int) -> bool:
    """Whether a negation comes before this place, in the same clause."""
    clause = re.split(r"[;:]|\b(?:but|just|then)\b|,? and\b", sentence[:at])[-1]
    return _NEGATION.search(clause) is not None


def affirms(pattern: re.Pattern[str], sentence: str) -> bool:
    return any(not is_negated(sentence, found.start()) for found in pattern.finditer(sentence))
