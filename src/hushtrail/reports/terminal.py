"""Print styled lines to a terminal, or plain ones to a pipe."""

import io
import sys
from collections.abc import Iterable
from itertools import islice

from rich.console import Console
from rich.text import Text

_LINES_PER_WRITE = 200
_NARROWEST_WRAP = 20


class IndentedText(Text):
    """A line whose continuations start with `hang`, when `print_lines` has to wrap it."""

    hang = ""


def console(*, stderr: bool = False) -> Console:
    """Return a console that reads nothing into a text, and wraps only on a terminal."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # the locale may not be UTF-8
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=not stream.isatty()
    )


def print_lines(lines: Iterable[Text]) -> None:
    """Print many lines to standard output, much faster than one `console().print` for each."""
    out = console()
    width = out.width
    lines = iter(lines)
    while batch := list(islice(lines, _LINES_PER_WRITE)):
        if not out.soft_wrap:
            batch = [part for line in batch for part in _wrapped(out, line, width)]
        if out.is_terminal:
            out.print(Text("\n").join(batch), soft_wrap=True)
        else:
            out.file.write("".join(f"{line.plain}\n" for line in batch))
    out.file.flush()


def _wrapped(out: Console, line: Text, width: int) -> list[Text]:
    hang = line.hang if isinstance(line, IndentedText) else ""
    if not hang or line.cell_len <= width or width - len(hang) < _NARROWEST_WRAP:
        return [line]
    first, *rest = line[len(hang) :].wrap(out, width - len(hang), overflow="fold")
    return [line[: len(hang)] + first, *(Text.assemble((hang, "dim"), part) for part in rest)]
