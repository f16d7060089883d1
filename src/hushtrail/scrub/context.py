"""What stands before a name on its line."""

import re

LOOK_BACK = 256  # a bound keeps time linear on one endless line
_CUT = b"\xff"  # stands for the part of a line beyond the bound; it is in no UTF-8 text

COLOUR = rb"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]{0,16}[mK]"
_COLOUR = re.compile(COLOUR)
_BOM = b"\xef\xbb\xbf"

# Indentation, list and quote markers, a diff's sign, and the numbering of cat -n or an editor.
MARKERS = (
    rb"(?:[ \t>+*-]|\xe2\x80\xa2|\xef\xbb\xbf|\d{1,9}+(?:[.)][ \t]|\t|\xe2\x86\x92| ?\||: |  ))*+"
)
GREP = rb"(?:[^\s:=\xff]{1,200}?(?::\d+:|-\d+-)|\d+[:-])"
_DECLARATIONS = (
    rb"(?:(?i:export|set|setx|const|let|var|val|env|arg|local|readonly|declare|typeset|static|final"
    rb"|private|public|protected|my|our|string|mut|pub)[ \t]+(?:-\w+[ \t]+)?)*"
)
_KEY_START = re.compile(rb"%b?%b(?:< )?" % (GREP, MARKERS))
_NAME_START = re.compile(rb"%b?%b%b(?:\$|\$\{?(?i:env):)?" % (GREP, MARKERS, _DECLARATIONS))
_STRING = re.compile(
    rb"""\\.|(?:(?<![\w\x80-\xff])|(?<=\W[fbru])|(?<=^[fbru])|(?<=\s-\w))"""
    rb"""(["'`])(?:(?:\\.|(?!\1).)*+(\1))?"""
)
_QUOTE = re.compile(rb"[\"'`]")  # far quicker to search for than a string
_BRACKETS = (b"()", b"[]", b"{}")


def line_before(data: bytes, position: int) -> bytes:
    """The line up to this position, without colour codes."""
    start = max(0, position - LOOK_BACK)
    head = data[start:position]
    line = head[max(head.rfind(b"\n"), head.rfind(b"\r"), head.rfind(b"\0")) + 1 :]
    if start and len(line) == len(head) and not line.isspace():
        line = _CUT + line
    return (_COLOUR.sub(b"", line) if b"[" in line else line).removeprefix(_BOM)


def after_written_break(head: bytes) -> bytes | None:
    """What follows the last written \\n of a string that holds several lines, if there is one."""
    _, found, rest = head.rpartition(b"\\n")
    return rest.replace(b"\\t", b"\t") if found else None


def key_starts_line(head: bytes) -> bool:
    return _KEY_START.fullmatch(head) is not None


def name_starts_line(head: bytes) -> bool:
    """As for a key, but also after declaration words, $ and $env:."""
    return _NAME_START.fullmatch(head) is not None


def open_quote(head: bytes) -> bytes:
    """The innermost quote that is still open at the end of head, or nothing."""
    quote = b""
    for string in _STRING.finditer(head) if _QUOTE.search(head) else ():
        if string[1] and not string[2]:
            quote = string[1]
    return quote


def in_brackets(head: bytes) -> bool:
    return any(head.count(opening) > head.count(closing) for opening, closing in _BRACKETS)
