"""Take heredoc and patch bodies, which are content, out of a command line."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from hushtrail.shell.heredocs import Scan
from hushtrail.shell.patches import BEGIN, END, is_diff
from hushtrail.shell.quotes import pieces

_MAX_NESTING = 6
_RUNS_SCRIPT = re.compile(r"(?:sh|su)\b.* -\w*c +$|\b(?:eval|ssh) ")
_WRITES_HEREDOC = re.compile(r"\b(?:cat|tee|apply_patch)\b[^\n]{0,200}<<")
_HERE_STRING = re.compile(r"""@(["'])[ \t]*+\r?\n""")
_DIFF_START = re.compile(r"diff --git |Index: |--- ")
_PATCH_END = re.compile(rf"\n{re.escape(END)}(?:\r?\n)?")


class _Body(NamedTuple):
    start: int
    end: int
    text: str
    closed: bool = True


def split_bodies(command: str) -> tuple[str, list[str]]:
    """Return the command with `[CONTENT:n]` for each body, and the bodies as a file gets them."""
    found = [*_here_strings(command), *(_find(command, 0, True) if _has_marker(command) else ())]
    if not found:
        return command, []
    line: list[str] = []
    bodies, position = [], 0
    for body in _merged(found):
        bodies.append(body.text)
        line += command[position : body.start], f"[CONTENT:{len(bodies)}]"
        position = body.end
    return "".join(line) + command[position:], bodies


def _here_strings(command: str) -> Iterator[_Body]:
    """PowerShell's heredoc. Without its closing line it may be any string that ends in @."""
    position, unclosed = 0, set()
    while "@" in command and (opening := _HERE_STRING.search(command, position)):
        quote, position = opening[1], opening.end()
        end = -1 if quote in unclosed else command.find(f"\n{quote}@", position - 1)
        if end < 0:
            unclosed.add(quote)
        elif end > position:
            stop = _before_newline(command, position, end + 1)
            yield _Body(position, stop, command[position:stop])
            position = end


def _has_marker(text: str) -> bool:
    return "<<" in text or BEGIN in text or "+++ " in text


def _find(script: str, nesting: int, trusted: bool) -> list[_Body]:
    """`trusted` says that this is surely a script, so an unclosed `<<` is no shift operator."""
    if nesting > _MAX_NESTING:
        return [_Body(0, len(script), script)]
    scan = Scan(script)
    found = [
        _Body(doc.start, _before_newline(script, doc.start, doc.end), doc.body(script), doc.closed)
        for doc in scan.heredocs
        if doc.start >= 0 and (doc.start < doc.end if doc.closed else trusted)
    ]
    starts = [body.start for body in found]
    for start, end in scan.words:
        holds_heredoc = bisect.bisect_left(starts, start) < bisect.bisect_left(starts, end)
        if not holds_heredoc and _has_marker(script[start:end]):
            in_word = list(_in_word(script, start, end, nesting))
            found += in_word
            if in_word and in_word[-1].end == len(script):
                break
    # A patch that no heredoc or quotes hold is content all the same.
    found += _patches(script, sorted(found))
    return _merged(found)


def _before_newline(script: str, start: int, end: int) -> int:
    """Leave a body's last line break in the command, so that the delimiter keeps its line."""
    return start + len(script[start:end].removesuffix("\n").removesuffix("\r"))


def _in_word(script: str, start: int, end: int, nesting: int) -> Iterator[_Body]:
    """Find the bodies in a quoted word, which may be a patch or a script for another shell."""
    parts = [part for part in pieces(script[start:end]) if part[1]]
    value = "".join(text for _, text in parts)
    offsets = [0]
    for _, text in parts:
        offsets.append(offsets[-1] + len(text))

    def in_script(offset: int) -> int:
        if offset == len(value):  # before the closing quote
            return end - script.endswith(("'", '"'), start, end)
        index = bisect.bisect_right(offsets, offset) - 1
        return start + parts[index][0] + offset - offsets[index]

    if not value:
        return
    trusted = _RUNS_SCRIPT.search(script, max(0, start - 100), start) or _WRITES_HEREDOC.search(
        value
    )
    if _is_patch(value.lstrip()):
        bodies = [_Body(0, len(value), value)]
    else:
        bodies = _find(value, nesting + 1, bool(trusted))
    if not bodies and (is_diff(value) or is_diff(value.replace("\\n", "\n"))):
        bodies = [_Body(0, len(value), value)]
    for body in bodies:
        first, last = in_script(body.start), in_script(body.end)
        if body.closed or end == len(script):
            yield body._replace(start=first, end=last)
        else:  # a quote in the body ended the word early, so all that follows may be content
            yield _Body(first, len(script), script[first:], closed=False)
            return


def _is_patch(text: str) -> bool:
    if text.startswith(BEGIN):
        return "\n" in text or "\\n" in text  # the marker alone is what someone searches for
    return bool(_DIFF_START.match(text)) and is_diff(text)


def _patches(script: str, known: list[_Body]) -> list[_Body]:
    found, position = [], 0
    starts = [body.start for body in known]
    while (start := script.find(BEGIN, position)) >= 0:
        index = bisect.bisect_right(starts, start) - 1
        position = start + len(BEGIN)
        if index >= 0 and start < known[index].end:
            position = max(position, known[index].end)
        elif script.startswith(("\n", "\r\n", "\\n"), position):
            closing = _PATCH_END.search(script, start)
            position = closing.end() if closing else len(script)
            end = _before_newline(script, start, position)
            found.append(_Body(start, end, script[start:position]))
    return found


def _merged(bodies: list[_Body]) -> list[_Body]:
    """Sort the bodies, and let one that overlaps an earlier one only widen it."""
    merged: list[_Body] = []
    for body in sorted(bodies, key=lambda body: (body.start, -body.end)):
        if merged and body.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(body.end, merged[-1].end))
        else:
            merged.append(body)
    return merged
