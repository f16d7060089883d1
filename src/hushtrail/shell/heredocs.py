"""Find a script's heredocs and quoted words, in one pass.

This is apart from the parser, which loses its way when a line has two heredocs or a syntax error.
A mistake there would put a file's content in the ledger.
"""

import re
from dataclasses import dataclass

from hushtrail.shell.quotes import unquote

_SINGLE = r"\$'(?:[^'\\]|\\.)*+'?|'[^']*+'?"
_IN_CODE = re.compile(
    rf"""\\.|{_SINGLE}|\$?\(\(|\$[(\[{{]|<<<|<<-?|(?<![^\s;&|(])#[^\n]*|["()`\n]|[ \t;&|<>]""",
    re.DOTALL,
)
_IN_STRING = re.compile(r'\\.|\$\(\(|\$[({]|["`]', re.DOTALL)
_IN_BRACKETS = re.compile(rf'\\.|{_SINGLE}|\$[({{]|["(){{}}\]]', re.DOTALL)
_DELIMITER = re.compile(r"""[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"`\\])++)""")
_ESCAPE_IN_BODY = re.compile(r"\\([$`\\])|\\\n")
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
# What ends each construct. Arithmetic ends in two steps, since `<<` is a shift inside it.
_CLOSERS = {
    '"': ['"'], "`": ["`"], "(": [")"], "$(": [")"], "${": ["}"], "$[": ["]"],
    "((": [")", "))"], "$((": [")", "))"],
}  # fmt: skip


@dataclass(slots=True)
class Heredoc:
    operator: tuple[int, int]  # the span of `<<EOF`
    delimiter: str
    strips_tabs: bool
    expands: bool
    start: int = -1  # of the body; -1 if the script ends first
    end: int = -1
    after: int = -1  # the end of the closing delimiter
    closed: bool = False

    def body(self, script: str) -> str:
        """Return what the command reads, short of expanding variables and substitutions."""
        text = script[self.start : self.end]
        if self.expands and "\\" in text:
            text = _ESCAPE_IN_BODY.sub(r"\1", text)
        if self.strips_tabs:
            text = _LEADING_TABS.sub("", text)
        return text if not text or text.endswith("\n") else text + "\n"


class Scan:
    """`heredocs` are the script's own. `words` are the spans of its outermost quoted words."""

    def __init__(self, script: str) -> None:
        self.heredocs: list[Heredoc] = []
        self.words: list[tuple[int, int]] = []
        self._script = script
        self._open: list[str] = []  # the closers that are awaited
        self._strings = 0  # how many of them are double quotes
        self._waiting: list[Heredoc] = []
        self._word_start, self._word_quoted = 0, False
        self._at = 0
        while token := self._tokens().search(script, self._at):
            self._at = token.end()
            self._take(token[0], token.start())
        self._end_word(len(script))

    def _tokens(self) -> re.Pattern[str]:
        inside = self._open[-1] if self._open else ")"
        if inside == '"':
            return _IN_STRING
        return _IN_CODE if inside in (")", "`") else _IN_BRACKETS

    def _take(self, token: str, start: int) -> None:
        inside = self._open[-1] if self._open else ""
        if token == inside[:1]:
            self._open.pop()
            self._strings -= token == '"'
        elif token == "(" and inside == "))":
            self._open.append("))")
        elif token in _CLOSERS and not (token == "(" and inside in ("}", "]")):
            self._open += _CLOSERS[token]
            self._strings += token == '"'
        elif token in ("<<", "<<-"):
            self._announce(start, strips_tabs=token == "<<-")
        elif token == "\n":
            self._read_bodies()
        if token[0] in "\"'" or token.startswith("$'"):
            self._word_quoted = True
        elif token[0] in " \t\n;&|<>()#" and not self._strings:
            self._end_word(start)

    def _end_word(self, end: int) -> None:
        if self._word_quoted:
            self.words.append((self._word_start, end))
        self._word_start, self._word_quoted = self._at, False

    def _announce(self, start: int, strips_tabs: bool) -> None:
        if word := _DELIMITER.match(self._script, self._at):
            self._at = word.end()
            delimiter = unquote(word[1])
            heredoc = Heredoc((start, word.end()), delimiter, strips_tabs, delimiter == word[1])
            self.heredocs.append(heredoc)
            self._waiting.append(heredoc)

    def _read_bodies(self) -> None:
        script = self._script
        for heredoc in self._waiting:
            heredoc.start = self._at
            heredoc.end = heredoc.after = len(script)
            if closing := self._closing_line(heredoc):
                heredoc.end, heredoc.after = closing
                heredoc.closed = True
            newline = script.find("\n", heredoc.after, heredoc.after + 2)
            in_line = script.startswith((")", "`"), heredoc.after)
            self._at = heredoc.after if newline < 0 or in_line else newline + 1
        self._waiting = []

    def _closing_line(self, heredoc: Heredoc) -> tuple[int, int] | None:
        script, delimiter, start = self._script, heredoc.delimiter, self._at
        # As in the shell, a CRLF line closes only a heredoc that was opened on one.
        endings = ("", "\r") if script.endswith("\r\n", 0, heredoc.start) else ("",)
        while start < len(script):
            end = script.find("\n", start)
            end = len(script) if end < 0 else end
            line = script[start:end].lstrip("\t") if heredoc.strips_tabs else script[start:end]
            if line.startswith(delimiter):
                rest = line[len(delimiter) :]
                if rest in endings or (self._open and rest[0] == self._open[-1]):
                    return start, end - len(rest)
            start = end + 1
        return None
