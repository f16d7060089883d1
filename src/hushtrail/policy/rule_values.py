"""Read a rule's values as people type and paste them, or say why one can never match."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from hushtrail.policy.schema import Rule, Texts, listed
from hushtrail.shell.words import expand_braces

_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\xab\xbb"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_HOME = re.compile(r"\$\{?HOME\}?(?=/|$)|%USERPROFILE%")
_WORD = re.compile(rf"(?:[{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]|\S)+")
_DASH = re.compile(r"^[\u2013\u2014\u2212]-?(?=(\w\w\w)?)")
JOINTS = ("|", "||", "&&", ";")
_PERMISSION = re.compile(r"(\w+)\((.+?)\)(?=$|,\s*\w+(?:$|[,(]))")
_NARROWED_BY = {"bash": "command", "webfetch": "host"}
_NARROWED_BY |= dict.fromkeys(("read", "write", "edit"), "path")
_CHAINED = r" (?:\|\|?|&&) |; "
_NEVER_MATCHES = (
    ("command", r" \d?>>? ", "a pattern has no redirection. Use 'path' with 'access: write'"),
    ("command", r"^\w+=", "a pattern starts with the program, not with a variable"),
    ("command", r"^\^|\\[sbwd]", "a pattern is no regular expression. Use * or 'argument'"),
    ("tool", r"\(", "this tool takes no brackets. Put what is in them under 'argument'"),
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
            words = [_word(word) for word in _WORD.findall(_unquoted(part).replace("; ", " ; "))]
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
        if not is_taken and re.fullmatch(r"--[\w-]+|-\w", word) and following[0] not in "-|&;":
            yield "|".join(f"{word}={choice}" for choice in following.split("|"))
            is_taken = True
        else:
            yield from () if is_taken else [word]
            is_taken = False


def expression(text: str) -> str:
    """Without the line end that a block adds, or the curly quotes of a word processor."""
    text = text.rstrip("\n")
    return _unquoted(text) if text[:1] in "\u2018\u201c" else text


def readings(rule: Rule) -> Iterator[Rule]:
    """A permission in Claude Code's form, such as `Bash(git push:*)`, is a rule of its own."""
    key = "tool" if "(" in "".join(listed(rule.tool)) else "command"
    others: list[str] = []
    narrowed: list[Rule] = []
    for line in _lines(getattr(rule, key)):
        for found in _PERMISSION.finditer(line):
            condition = _NARROWED_BY.get(found[1].lower(), "")
            if condition and (condition == key or not getattr(rule, condition)):
                fields: dict[str, Any] = {key: (), **_conditions(found[1], condition, found[2])}
                narrowed.append(replace(rule, **fields))
                line = line.replace(found[0], "")
        others += filter(None, [line.strip(", ")])
    yield from narrowed or [rule]
    if narrowed and others:
        fields = {key: tuple(others)}
        yield replace(rule, **fields)


def _conditions(tool: str, condition: str, value: str) -> dict[str, Any]:
    if value in ("*", "**"):
        return {"tool": tool}
    if condition == "command":
        return {"command": re.sub(r"[: ]\*$", "", value)}
    if condition == "host":
        return {"tool": tool, "host": value.removeprefix("domain:")}
    # There, one slash is the project's root and two are the machine's.
    path = re.sub(r"^\.?/", "", value)
    return {"path": path, "access": "read" if tool.lower() == "read" else "write"}


def why_unmatchable(rule: Rule) -> str | None:
    exempted = (
        *_lines(rule.unless_command),
        *_lines(rule.command if rule.decision == "allow" else ()),
    )
    if any(re.search(_CHAINED, line) for line in exempted):
        return "an exception is for one simple command, without pipes or &&. Use 'unless_host'"
    for key, sign, cause in _NEVER_MATCHES:
        for name in (key, f"unless_{key}"):
            if any(re.search(sign, line) for line in _lines(getattr(rule, name, ()))):
                return f"'{name}' could never match: {cause}"
    if any("\n" in expression(text) for text in rule.argument.values()):
        return "'argument' has an expression of several lines. Join them with |, or write \\n"
    return None
