"""Cut a script into short statements in one pass, for when the parser cannot take it whole.

Quotes are respected, so data stays data. What would make a statement costly moves into a variable:
a long quoted word, or a long or deep substitution. Conditions and loops are dropped, and their
bodies kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hushtrail.shell.quotes import unquote

_MAX_TOKENS = 150_000
_LONG = 1000  # characters of a word or a bracket that may stay in place
_DEEP = 3  # likewise, levels of brackets
_END_WORDS = 150  # of a longer statement, so many are kept from each end
_NAMES = 16  # variables are reused, since each subshell copies them all

_IN_CODE = re.compile(
    r"""(?P<quoted>\$'(?:[^'\\]|\\.)*+'?|'[^']*+'?|"(?:[^"\\$`]|\\.)*+")"""
    r"""|(?P<space>(?:[ \t]|\\\n)++|(?<![^\s;&|(])\#[^\n]*+)"""
    r"""|(?P<pipe>\|(?!\|)&?\s*+)|(?P<end>(?:[;\n]|&(?!>)|\|\|)[;\s]*+)"""
    r"""|(?P<open>[$<>]?\(|["`])|(?P<close>\))"""
    r"""|(?P<text>\\.|[<>]&|[^\s'"`\\$<>()|&;]++|.)""",
    re.DOTALL,
)
_IN_STRING = re.compile(r'(?P<open>\$\(|["`])|(?P<text>\\.|[^"`\\$]++|.)', re.DOTALL)
# Words that only lead up to a command. Those that are programs go only when they pile up.
_KEYWORDS = frozenset(("{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do"))
_PREFIXES = re.compile(
    r"^(?:(?:sudo|doas|env|nice|nohup|eval|command|builtin|exec|time|setsid|timeout \w+) ){8,}+"
)


@dataclass(slots=True)
class _Group:
    """A bracket or a double-quoted string that is open, or the script itself."""

    opener: str = ""
    height: int = 0
    statements: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # of the current word
    is_cut: bool = False  # words were left out

    def end_word(self) -> None:
        word, self.parts = "".join(self.parts), []
        if word and (self.words or word not in _KEYWORDS):
            self.words.append(word)

    def end_statement(self) -> None:
        self.end_word()
        words, self.words = self.words, []
        if len(words) > 2 * _END_WORDS:
            self.is_cut = True
            words = _PREFIXES.sub("", " ".join(words)).split(" ")
            words[_END_WORDS:-_END_WORDS] = _unusual(words[_END_WORDS:-_END_WORDS])
        if words:
            self.statements.append(_PREFIXES.sub("", " ".join(words)))


def _unusual(words: list[str]) -> list[str]:
    """Keep the options and far-reaching paths from the middle of a long statement."""
    kept = (word for word in words if re.fullmatch(r"(?:[-/~]|\.\.|\$HOME)[\w./*-]*", word))
    return list(dict.fromkeys(kept))[:_END_WORDS]


class Statements:
    """Iterates over pairs: a variable's name and its value, or "" and a statement."""

    def __init__(self, script: str) -> None:
        self._found: list[tuple[str, str]] = []
        self._groups = [_Group()]
        self._moved = position = 0
        self.is_whole = False
        for _ in range(_MAX_TOKENS):
            if position == len(script):
                break
            tokens = _IN_STRING if self._groups[-1].opener == '"' else _IN_CODE
            token = tokens.match(script, position)
            assert token is not None
            self._take(token.lastgroup or "", token[0])
            position = token.end()
        else:
            return  # the statement that is cut short could mean something else
        while len(self._groups) > 1:
            self._close()
        self._take("end", "")
        self.is_whole = not self._groups[0].is_cut

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._found)

    def _take(self, kind: str, text: str) -> None:
        group = self._groups[-1]
        if kind == "quoted" and len(text) > _LONG:
            name = self._name()
            self._found.append((name, unquote(text)))
            group.parts.append(f'"${{{name}}}"')
        elif kind in ("quoted", "text"):
            group.parts.append(text)
        elif kind == "space":
            group.end_word()
        elif kind == "pipe":
            group.end_word()
            group.words += ["|"] * bool(group.words)
        elif kind == "end":
            group.end_statement()
            if not group.opener:
                self._found += [("", statement) for statement in group.statements]
                group.statements = []
        elif kind == "open" and (text != group.opener or text.endswith("(")):
            self._groups.append(_Group(text))
        elif kind == "open" or group.opener.endswith("("):
            self._close()
        elif group.words:
            self._take("end", "")
        else:  # the pattern of a `case`
            group.parts = []

    def _close(self) -> None:
        group = self._groups.pop()
        outer = self._groups[-1]
        if group.opener == '"':
            text = '"' + "".join(group.parts) + '"'
        else:
            group.end_statement()
            closer = "`" if group.opener == "`" else ")"
            text = " ".join((group.opener, "; ".join(group.statements), closer))
            if len(text) > _LONG or group.height >= _DEEP:
                text, group.height = self._move_out(group), -1
        outer.is_cut |= group.is_cut
        outer.height = max(outer.height, group.height + 1)
        outer.parts.append(text)

    def _move_out(self, group: _Group) -> str:
        name = self._name()
        *first, last = group.statements or [":"]
        self._found += [("", statement) for statement in (*first, f"{name}=$( {last} )")]
        return f"${{{name}}}"

    def _name(self) -> str:
        self._moved += 1
        return f"_moved{self._moved % _NAMES}"
