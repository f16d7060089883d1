"""Secrets that a shell command passes on standard input: heredocs, here-strings and echo."""

import re

from hushtrail.scrub.context import line_before
from hushtrail.scrub.sites import Site, trust_in
from hushtrail.scrub.spans import PASSWORD, Rule, Scan
from hushtrail.scrub.words import MAX_LINE_BREAKS, Value, quoted, word_end

_HEREDOC = re.compile(
    rb"""[^\n<|;&]{0,256}+<<-?[ \t]*+["'\\]?(\w{1,64}+)[^\n]{0,256}+\n"""
    + rb"((?:(?![ \t]*+\1(?![^\s)]))[^\n]*+(?:\n|\Z)){0,%d}+)" % MAX_LINE_BREAKS
)
_HERE_STRING = re.compile(rb"[^\n<|;&]{0,256}+<<<[ \t]*+")
PRINTED = (
    rb"""\b(?:echo|printf)(?: -[ne]+| ["']?%s(?:\\n)?["']?)? +"""
    rb"""(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s"'|<>()]++))"""
)
_PIPE = rb"(?:\s|\\\r?\n)*+\|(?:\s|\\\r?\n)*+"
_TO_COMMAND = rb"(?:%b(?:tr|base64|cat|tee)\b[^|;&\n]*+)*%b[^|;&\n]*+\Z" % (_PIPE, _PIPE)
_PIPED = re.compile(
    rb"""(?:%b|(?<![^\n;])(?:"([^"\n]*+)"|'([^'\n]*+)'))%b""" % (PRINTED, _TO_COMMAND)
)
_PIPED_HEREDOC = re.compile(rb"""\bcat (?=<<-? ?["'\\]?\w++["']?%b)""" % _TO_COMMAND)
_SUBSTITUTED = re.compile(rb"[^\n|;&(]{0,256}<\(%b" % PRINTED)
_ASSIGNED = re.compile(rb"""(?<![\w.-])([\w.-]++)="?\Z""")
_MAX_PRINTED = 8192


def input_of(scan: Scan, start: int, end: int) -> Value | None:
    """The literal text that is piped or redirected into the command that lies here."""
    data, head = scan.data, line_before(scan.data, start)
    if string := _HERE_STRING.match(data, end):
        return _word(scan, string.end(), head)
    first = max(start - _MAX_PRINTED, scan.read_to.get("pipe", 0))
    scan.read_to["pipe"] = max(first, start - len(head))
    is_piped = b"|" in data[max(0, start - len(head) - 4) : start]
    printed = (is_piped and _PIPED.search(data, first, start)) or _SUBSTITUTED.match(data, start)
    if printed:
        first, last = printed.span(printed.lastindex or 0)
        return Value(first, last - 2 * data.endswith(b"\\n", first, last), last)
    piped = is_piped and _PIPED_HEREDOC.search(data, start - len(head), start)
    return _heredoc(scan, piped.end() if piped else end)


def _reader(scan: Scan, start: int, end: int) -> None:
    """--password-stdin, and the other ways to have a program read a password."""
    name = scan.data[start:end].strip(b"- ") if scan.data[start] == ord("-") else b"password"
    Site(scan, name, start + 2, PASSWORD, b"").take(input_of(scan, start, end))


def _chpasswd(scan: Scan, start: int, end: int) -> None:
    value = input_of(scan, start, end)
    if value and (colon := scan.data.find(b":", value.start, value.end)) > 0:
        Site(scan, b"password", start, PASSWORD, b"").take(value._replace(start=colon + 1))


def _word(scan: Scan, at: int, head: bytes) -> Value | None:
    if at < scan.read_to.get("stdin", 0):
        return None
    end = scan.read_to["stdin"] = word_end(scan.data, at, head)
    return quoted(scan.data, at) or Value(at, end, end)


def _captured(scan: Scan, start: int, end: int) -> None:
    """PASSWORD=$(cat <<EOF"""
    head = line_before(scan.data, start)
    found = _ASSIGNED.search(head)
    if found and (trust := trust_in(found[1])):
        Site(scan, found[1], start - len(found[0]), trust, head).take(_heredoc(scan, start))


def _heredoc(scan: Scan, at: int) -> Value | None:
    if at < scan.read_to.get("stdin", 0) or not (found := _HEREDOC.match(scan.data, at)):
        return None
    scan.read_to["stdin"] = found.end()
    end = found.start(2) + len(found[2].rstrip())
    return Value(found.start(2), end, end)


RULES = (
    Rule(rb"--(?:(?:password|passphrase|token|secret)-stdin|with-(?:token|api-key))", _reader),
    Rule(rb"sudo -k?S |passwd --stdin|--passphrase-fd[ =]0", _reader),
    Rule(rb"chpasswd", _chpasswd),
    Rule(rb"\$\(cat ?<<", _captured),
)
