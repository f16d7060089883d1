"""Read a rule's values as people type and paste them, or say why one can never match."""

import itertools
import re
from collections.abc import Iterator

from hushtrail.policy.schema import Rule, Texts, listed
from hushtrail.shell.words import expand_braces

_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\xab\xbb"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_HOME = re.compile(r"\$\{?HOME\}?(?=/|$)|%USERPROFILE%")
_WORD = re.compile(rf"(?:[{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]|\S)+")
_DASH = re.compile(r"^[\u2013\u2014\u2212]-?(?=(\w\w\w)?)")
_NEVER_MATCHES = (
    ("command", r" (?:\|\|?|&&|\d?>>?) |; ", "a pattern is one simple command, without pipes, "
     "redirections or &&. Write each on its own line, and a|b without spaces for either word"),
    ("command", r"^\w+=", "a pattern starts with the program, not with a variable"),
    ("command", r"^\^|\\[sbwd]", "a pattern is no regular expression. Use * or 'argument'"),
    ("tool", r"\(", "a tool has no brackets. Put what is in them under 'command' or 'path'"),
    ("path", r"^(?:\.\./|\$\{?(?!HOME\b)[A-Z_]+\}?/)", "a path starts at /, at ~/ or with a name, "
     "not with .. or a variable"),
)  # fmt: skip


def _lines(value: Texts) -> Iterator[str]:
    """Each line of a block is a value, with or without a list's dash."""
    for text in listed(value):
        lines = [line.strip() for line in text.translate(_INVISIBLE).splitlines()]
        for line in lines:
            if line and not (line.startswith("#") and len(lines) > 1):
                yield _unquoted(line.removeprefix("- ").removesuffix(","))


def _unquoted(text: str) -> str:
    text = text.strip()
    inner = text[1:-1]
    is_quoted = inner and text[0] in _QUOTES and text[-1] in _QUOTES
    return inner.strip() if is_quoted and not set(inner) & {text[0], text[-1]} else text


def names(value: Texts) -> list[str]:
    """Of tools, hosts or rules, none of which holds a space or a comma."""
    words = (word for line in _lines(value) for word in re.split(r"[\s,;|]+", line))
    return [name for word in words if (name := word.strip(_QUOTES))]


def paths(value: Texts) -> list[str]:
    """A name can hold a comma, so the whole counts as well as its parts."""
    found = []
    for line in _lines(value):
        line = _HOME.sub("~", re.sub(r"\\+", "/", line.replace("\\ ", " ")))
        for whole in expand_braces(line) or [line]:
            found += [line, whole, *map(_unquoted, re.split(r"[,|]", whole))]
    return [path for path in dict.fromkeys(found) if path.strip(_QUOTES)]


def commands(value: Texts) -> Iterator[list[str]]:
    """The words of each pattern."""
    for line in _lines(value):
        for part in re.split(r",\s+", line.removeprefix("$ ")):
            words = [_word(word) for word in _WORD.findall(_unquoted(part))]
            if words := [word for word in words if word]:
                words[0] = words[0].replace(",", "|")
                yield words
                if (joined := list(_with_values(words))) != words:
                    yield joined


def _word(word: str) -> str:
    word = _HOME.sub("~", re.sub(f"[{_QUOTES}]", "", word))
    return _DASH.sub(lambda dash: "--" if dash[1] else "-", word)


def _with_values(words: list[str]) -> Iterator[str]:
    """In `kubectl --context prod`, the word after the option may be its value."""
    is_taken = False
    for word, following in itertools.pairwise([*words, "-"]):
        if not is_taken and re.fullmatch(r"--[\w-]+|-\w", word) and following[0] != "-":
            yield "|".join(f"{word}={choice}" for choice in following.split("|"))
            is_taken = True
        else:
            yield from () if is_taken else [word]
            is_taken = False


def expression(text: str) -> str:
    """Without the line end that a block adds, or the curly quotes of a word processor."""
    text = text.rstrip("\n")
    return _unquoted(text) if text[:1] in "\u2018\u201c" else text


def why_unmatchable(rule: Rule) -> str | None:
    for key, sign, cause in _NEVER_MATCHES:
        for name in (key, f"unless_{key}"):
            if any(re.search(sign, line) for line in _lines(getattr(rule, name, ()))):
                return f"'{name}' could never match: {cause}"
    if any("\n" in expression(text) for text in rule.argument.values()):
        return "'argument' has an expression of several lines. Join them with |, or write \\n"
    return None
