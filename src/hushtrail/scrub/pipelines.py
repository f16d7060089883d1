"""A rough reading of a command line: its pipelines, and the words of each stage.

It is enough to tell what a command prints. What a command does is for `hushtrail.shell` to say.
"""

import re
from collections.abc import Iterator

_INSIDE = r"[^()]*+"
for _ in range(3):
    _INSIDE = rf"(?:[^()]|\({_INSIDE}\))*+"
SUBSTITUTION = rf"\$\({_INSIDE}\)|`[^`]*+`"
_DOUBLE = rf'"((?:{SUBSTITUTION}|\\.|[^"\\])*+)"'
_WORD = rf"""(?:{SUBSTITUTION}|\$\{{[^{{}}]*+\}}|{_DOUBLE}|'[^']*+'|\\[^\n]|[^\s;&|<>()"'\\])++"""
_TOKEN = re.compile(rf"#[^\n]*+|\\\n|&&|\|\||\d?>&\d|[\d&]?>>?|<+|[;&|()\n]|{_WORD}", re.DOTALL)
_QUOTED = re.compile(rf"{SUBSTITUTION}|{_DOUBLE}|'([^']*+)'", re.DOTALL)
_HEREDOC = re.compile(
    r"""(?<!<)<<-?[ \t]*+["'\\]?(\w++)["']?([^\n]*+\n)(?:(?![ \t]*+\1\b)[^\n]*+\n?)*+[ \t]*+\w*+"""
)
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "while", "time", "!", "{", "}"))

Stage = list[str]  # words as they are written, with > before a file that takes the output


def pipelines(script: str) -> Iterator[list[Stage]]:
    stages: list[Stage] = [[]]
    is_skipped = False
    for found in _TOKEN.finditer(_HEREDOC.sub(r"\2", script) + "\n"):
        token = found[0]
        if token == "|":
            stages.append([])
        elif token in ("&&", "||", ";", "&", "(", ")", "\n"):
            if stages[-1]:
                yield [stage for stage in stages if stage]
                stages = [[]]
        elif token in (">", ">>", "1>", "&>"):
            stages[-1].append(">")
        elif token in ("2>", "2>>") or is_skipped:
            is_skipped = not is_skipped
        elif not (token[0] in "#<" or ">&" in token[:3] or token == "\\\n"):
            stages[-1] += [token] if stages[-1] or token not in _KEYWORDS else []


def unquoted(word: str) -> str:
    """Without its quotes. A substitution inside it stays as it is written."""
    return _QUOTED.sub(lambda part: part[0] if part[0][0] in "$`" else part[0][1:-1], word)
