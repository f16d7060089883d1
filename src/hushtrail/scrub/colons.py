"""The value after a secret's name and a colon."""

import re

from hushtrail.scrub import context
from hushtrail.scrub.equals import closes_string, read_equals
from hushtrail.scrub.looks import is_mixed
from hushtrail.scrub.names import is_file
from hushtrail.scrub.placeholders import (
    ENVIRONMENT_READ,
    EXPRESSION,
    TYPE,
    has_default,
    is_code,
    is_member,
    is_test_result,
)
from hushtrail.scrub.sites import Site
from hushtrail.scrub.spans import PASSWORD
from hushtrail.scrub.words import Value, line_end, quoted, word_end

_KEY_QUOTE = re.compile(rb"""\\*["']\Z""")
_MEMBER_OPENS = (b"{", b",", b"(", b"[", b";", b"`")
_HEADER_FLAG = re.compile(rb"""(?:-H|--header)[ =]?\\?["']\Z""")
_ANNOTATION = re.compile(rb"""(?:%b|[A-Z][A-Za-z.]{1,40}+)(?: = +|=(?=["']))""" % TYPE)
_ONLY_TYPE = re.compile(  # and the rest of the signature that it may stand in
    rb"(?:%b|(?:[A-Z][a-z]++){2,8}[;,])(?:, \w++\??: [A-Za-z&<>\[\]]++)*+" % TYPE
    + rb"[;,)]*:?(?: ->.*| \{)?"
)
_DOUBLED_QUOTES = re.compile(rb"'((?:[^'\r\n]|'')++)'")
_COMMENT = re.compile(rb"[ \t](?:#|//)")
_PUNCTUATION = re.compile(rb"[\s,;)\]}]*")
_BLOCK_HEADER = re.compile(rb"[|>][-+0-9]{0,2}[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")
_BLOCK_LINE = re.compile(rb"(?:\r\n?|\n)((?: *\d+(?:\t|\xe2\x86\x92))?[ \t]*)([^\r\n]*)")
_LIST_GAP = re.compile(rb"[ \t]*,[ \t]*")
_PEEK = re.compile(rb"""[^\s\0"'`,;&\\]{0,200}""")
_LOCATION = re.compile(rb"\w+://|[.~]{0,2}/[a-z]+/|\d{4}-\d\d-\d\d|arn:")
_NUMBER = re.compile(rb"\d{4,}+(?= *+[,})])")
_CUT_STRING = re.compile(rb'(\\{0,15}+)"(?=[^\s\0"\\]{4})')  # JSON whose line ends in mid-value
_EMPHASIS = re.compile(rb"\*\*[ \t]+")


def read_colon(site: Site) -> None:
    data, at = site.scan.data, site.value_at
    if site.head.endswith(b"${"):
        _default_in_expansion(site)
    elif _is_key(site):
        if typed := _ANNOTATION.match(data, at, at + 300):
            site.value_at, site.spaced = typed.end(), True
            read_equals(site)
        else:
            _value_of_key(site)


def _is_key(site: Site) -> bool:
    """Not part of a path such as token::Kind, of a URL, or of a line that grep found."""
    joined = not site.spaced and site.scan.data.startswith((b":", b"//"), site.value_at)
    return not (joined or site.head.endswith(b"://") or is_file(site.name))


def _value_of_key(site: Site) -> None:
    head = _before_key(site)
    if head is None:
        _key_inside_string(site)
    elif context.key_starts_line(head) and not _EMPHASIS.match(site.scan.data, site.value_at):
        _rest_of_line(site, written=False)
    elif (line := context.after_written_break(head)) is not None and context.key_starts_line(line):
        _rest_of_line(site, written=True)
    elif head.rstrip().endswith(_MEMBER_OPENS):
        _member(site)
    else:
        read_mention(site)


def _before_key(site: Site) -> bytes | None:
    """The line before the key and its quote; None if that quote opens a longer string."""
    quote = _KEY_QUOTE.search(site.head[-16:])
    if not quote:
        return site.head
    return site.head[: -len(quote[0])] if site.closer[-1:] in (b'"', b"'") else None


def _default_in_expansion(site: Site) -> None:
    """${DB_PASSWORD:-literal} spells a secret wherever it stands."""
    data, at = site.scan.data, site.value_at
    expansion = EXPRESSION.match(data, site.start - 2)
    if expansion and has_default(expansion[0]) and not data.startswith(b"+", at):
        site.take_span(at + data.startswith(b"-", at), expansion.end() - 1)


def _rest_of_line(site: Site, written: bool) -> None:
    data, at = site.scan.data, site.value_at
    if _BLOCK_HEADER.match(data, at):
        return _block_body(site) if site.scan.ledger else None
    end = line_end(data, at, written)
    string = quoted(data, at)
    if string and _PUNCTUATION.fullmatch(data, min(string.after, end), end):
        return site.take(string)
    value = _COMMENT.split(data[at:end], maxsplit=1)[0].rstrip()
    if string and string.after >= at + len(value.rstrip(b",;")):
        value = data[string.start : string.end]
    elif _spells_no_value(site, value):
        return None
    if not site.keeps(value.rstrip(b",;")):
        site.take_span(at, end)
    return None


def _spells_no_value(site: Site, text: bytes) -> bool:
    """A type, a comment, a read of the environment, a test's name, or code."""
    if _ONLY_TYPE.fullmatch(text) or ENVIRONMENT_READ.match(text) or text.startswith(b"# "):
        return True
    return is_test_result(site.name, text) or is_member(site.name, text, site.trust)


def _block_body(site: Site) -> None:
    """The lines of a YAML block: those indented further than its key."""
    data = site.scan.data
    header = _BLOCK_HEADER.match(data, site.value_at)
    position, start, end = header.end() if header else site.value_at, 0, 0
    while line := _BLOCK_LINE.match(data, position):
        if line[2]:
            if len(line[1]) <= len(site.head):
                break
            start, end = start or line.start(2), line.end()
        position = line.end()
    site.take(Value(start, end, end))


def _member(site: Site) -> None:
    """A member of an object, a map or a call loses a quoted value, and only that string."""
    data, at = site.scan.data, site.value_at
    if not site.closer and closes_string(site):
        return
    if string := quoted(data, at):
        doubled = data.startswith(b"''", string.end) and _DOUBLED_QUOTES.match(data, at)
        site.take(Value(*doubled.span(1), doubled.end()) if doubled else string)
    elif site.scan.ledger and site.closer.endswith(b'"') and (cut := _CUT_STRING.match(data, at)):
        end = line_end(data, cut.end(), written=bool(cut[1]))
        site.take(Value(cut.end(), end, end, b'"'))
    elif site.scan.ledger and site.closer and data.startswith(b"[", at):
        position = at + 1
        while string := quoted(data, position):
            site.take(string)
            gap = _LIST_GAP.match(data, string.after)
            position = gap.end() if gap else len(data)
    elif site.scan.ledger and site.trust == PASSWORD and (number := _NUMBER.match(data, at)):
        site.take_span(*number.span())
    else:
        read_mention(site)


def _key_inside_string(site: Site) -> None:
    """A key and a colon inside a string take nothing, unless the string is a header."""
    data, at = site.scan.data, site.value_at
    if not (_HEADER_FLAG.search(site.head) or site.name.lower().startswith(b"x-")):
        return read_mention(site)
    if data[at : at + 1] not in b"\"'":
        end = word_end(data, at, site.head)
        site.take(Value(at, end, end))
    return None


def read_mention(site: Site) -> None:
    """In mid-sentence, eight or more letters and digits go, and plain words stay."""
    data, at = site.scan.data, site.value_at
    if emphasis := _EMPHASIS.match(data, at):
        at = emphasis.end()
    if string := quoted(data, at):
        text = data[string.start : string.end]
        if is_mixed(text) and text[:1] not in b" ,)" and not closes_string(site):
            site.take(string)
        return
    peek = _PEEK.match(data, at)
    word = peek[0].rstrip(b".!?:)]}>") if peek else b""
    if is_mixed(word) and not is_code(word) and not _LOCATION.match(word):
        end = at + len(data[at : word_end(data, at, site.head)].rstrip(b".:?"))
        site.take(Value(at, end, end))
