"""Remove the shell's quoting from a word."""

import re
from collections.abc import Iterator

_PART = re.compile(
    r"""\$'(?P<ansi>(?:[^'\\]|\\.)*+)'?|'(?P<single>[^']*+)'?|"(?P<double>(?:[^"\\]|\\.)*+)"?"""
    r"""|\\(?P<escaped>.)|(?P<bare>[^'"\\$]++|.)""",
    re.DOTALL,
)
_IN_DOUBLE = re.compile(r'\\([$`"\\\n])')
_IN_ANSI = re.compile(
    r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U0000[0-9a-fA-F]{4}|[0-7]{1,3}|[abefnrtv\\'\"])"
)
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


def _ansi_character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "xuU":
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code.isdigit() else _CONTROLS.get(code, code)


def _escaped_character(escape: re.Match[str]) -> str:
    return escape[1].strip("\n")


def unescape_ansi(text: str) -> str:
    """Interpret the escapes of $'...', `printf` and `echo -e`."""
    return _IN_ANSI.sub(_ansi_character, text)


def unescape_double(text: str) -> str:
    return _IN_DOUBLE.sub(_escaped_character, text)


def pieces(word: str) -> Iterator[tuple[int, str]]:
    """Yield the word's value in pieces, each with its offset in the word. Nothing is expanded."""
    for part in _PART.finditer(word):
        kind = part.lastgroup or "bare"
        start, end = part.span(kind)
        if kind in ("ansi", "double"):
            escapes = _IN_ANSI if kind == "ansi" else _IN_DOUBLE
            character = _ansi_character if kind == "ansi" else _escaped_character
            for escape in escapes.finditer(word, start, end):
                yield start, word[start : escape.start()]
                yield escape.start(), character(escape)
                start = escape.end()
        yield start, word[start:end]


def unquote(word: str) -> str:
    return "".join(text for _, text in pieces(word))
