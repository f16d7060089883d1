import json
import os
import pty
import subprocess
import sys
import unicodedata

import pytest
from rich.text import Text

from hushtrail.reports.escaping import json_line, safe
from hushtrail.reports.terminal import console, print_lines


@pytest.fixture(scope="module")
def hidden():
    characters = map(chr, range(sys.maxunicode + 1))
    return "".join(c for c in characters if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp"))


def test_every_control_and_format_character_becomes_visible(hidden):
    shown = safe(hidden + "\ud800\u3164\U000e0100")
    assert shown.isascii()
    assert shown.isprintable()
    assert safe("a\x1b[2J\r\n\u202eb\x9b") == r"a\x1b[2J\r\n\u202eb\x9b"


def test_ordinary_text_is_unchanged():
    text = "naïve 日本語 שלום ⚠️ C:\\dir [bold] 'x'"
    assert safe(text) == text


def test_a_json_line_hides_nothing_and_loses_nothing(hidden):
    value = {hidden: [hidden, "\ud800", "\\\u2028", 1, None]}
    line = json_line(value)
    assert line.isascii()
    assert line.isprintable()
    assert json.loads(line) == value
    assert json_line({"a": "é"}) == '{"a":"é"}'


def test_piped_text_is_neither_read_into_nor_wrapped(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    text = "[bold]x[/bold] :smile: " + "word " * 100 + "end"
    console().print(text)
    print_lines([Text(text, "red")])
    assert capsys.readouterr().out == f"{text}\n{text}\n"


def on_a_terminal(**env):
    code = (
        "from hushtrail.reports.escaping import *\n"
        "from hushtrail.reports.terminal import *\n"
        "line = IndentedText('12:00 ✓ ' + 'word ' * 11 + 'end')\n"
        "line.stylize('red'); line.hang = ' ' * 8\n"
        "print_lines([line])"
    )
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        env |= {"TERM": "xterm", "COLUMNS": "40"}
        subprocess.run([sys.executable, "-c", code], stdout=terminal, env=env, check=True)
        return os.read(screen.fileno(), 4096).decode()


def test_a_terminal_gets_colour():
    assert "\x1b[31m" in on_a_terminal()


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8", "✓"), ("ascii", r"\u2713")])
def test_a_terminal_gets_hanging_lines_and_honours_no_color(encoding, mark):
    shown = on_a_terminal(NO_COLOR="1", PYTHONIOENCODING=encoding)
    assert "\x1b[31m" not in shown
    first, second = shown.replace("\x1b[2m", "").replace("\x1b[0m", "").splitlines()
    assert first.rstrip() == f"12:00 {mark}" + " word" * 6
    assert second == " " * 8 + "word " * 5 + "end"
