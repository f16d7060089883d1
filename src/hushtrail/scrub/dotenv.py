"""The .env rule: when a call touches such a file, every value goes, whatever its name."""

import re
from fnmatch import fnmatchcase

from hushtrail.scrub import context
from hushtrail.scrub.looks import is_random
from hushtrail.scrub.names import is_setting, names_no_secret, words_in
from hushtrail.scrub.placeholders import is_placeholder
from hushtrail.scrub.sites import trust_in
from hushtrail.scrub.spans import DOUBTFUL, PASSWORD, POSSIBLE, Scan
from hushtrail.scrub.words import MAX_LINE_BREAKS, Value, line_end, quoted, word_end

# The last branch is a file; the others step over an object in code that has an env of its own.
_MENTION = re.compile(
    r"(?<![\w/-])(?:(?:process|import\\?\.meta|self|this)\\?\.env|(?:deno|bun)\.env\.[gs]et)"
    r"|(?-i:(?<=\w)\.Env)|(\.env(?:rc)?)(?![a-z0-9(])",
    re.IGNORECASE,
)
_LONGEST_OBJECT = 16
# How the three after it begin. It starts with its dot, which lets `re` skip to that.
_OPENING = re.compile(r"\.(?:[eE](?:[nN][vV]|[a-zA-Z\]-]{0,14}+[*?\[])|[?\[{])")
_ENV = re.compile(r"\.env(?:rc)?(?![a-z0-9(])", re.IGNORECASE)
_DOT_GLOB = re.compile(
    r"\.(?<![\w*?\].\\]\.)(?=[e?\[])[env*?\[\]a-z-]{1,16}+(?![\w.])", re.IGNORECASE
)
_BRACE_GLOB = re.compile(r"\.\{(?:[\w.]{1,20},){0,20}env[,.}]", re.IGNORECASE)

_COLOURS = rb"(?:\x1b\[[0-9;]{0,16}+[mK])*+"
_ENV_FILE = rb"[^\r\n\0=]{0,200}?\.env[^\s=]{0,100}?:"  # its path may hold a drive and blanks
_PREFIX = rb"(?:%b|[^\s:=]{1,200}:|%b(?:\d+:)?)?%b(?:< |#+[ \t]*)?" % (
    context.GREP,
    _ENV_FILE,
    context.MARKERS,
)
_LINE = re.compile(
    rb"(?:\A|(?<=[\r\n\0]))%b(?:(?:export|set|declare -x)[ \t]+)?" % _PREFIX
    + rb"%b(\d{0,3}[A-Za-z_\xc3-\xd4][\w.\x80-\xd4-]*+)%b" % (_COLOURS, _COLOURS)
    + rb"[ \t]*+=(?!=(?:[\s=]|\d+\.|\Z))[ \t]*+"  # not a comparison or a pinned version
)
_FROM_SIGN = re.compile(rb"=[^\r\n\0]*+")
_INLINE = re.compile(rb"(?:(?<=\\n)|(?<![\w.\\-]))([A-Za-z_]\w*+)=(?!=)")
_AFTER_NAME = re.compile(rb"=(?<=\w=)(?!=)")
_WRITES = re.compile(rb"\b(?:echo|printf|sed|Add-Content|Set-Content)\b|<<<")
_STARTS_STRING = re.compile(rb"""(?:["']|\\n)(?:export )?\Z""")
_LAST_WORD = re.compile(rb"\S{1,4096}+\r?\n")
_INSIDE = {
    quote: re.compile(rb"(?:[^\\\r\n\0%b]|\\[^nr\r\n])*+" % quote) for quote in (b'"', b"'", b"`")
}
_LONE_TOKEN = re.compile(  # and no commit's id
    rb"""["']?+(?![0-9a-f]{40}\b)([^\s,"']{12,4096}+)["']?(?:[ \t]++#|\Z)"""
)
_LONG_TOKEN = re.compile(rb"(?=.*[A-Z])[A-Za-z0-9][\w+/-]{15,}={0,2}")
_PASSPHRASE = re.compile(rb"(?:[A-Za-z][a-z]{2,}+[-_.]){3,6}+\d{1,4}+")
# Projects and machines get names of the same form.
_RESOURCE = re.compile(
    rb"(?i)project|cluster|model|queue|topic|service|instance|site|slug|app|repo|branch|image|tag"
    rb"|group|zone|table|index|db|prod|dev|stag|test|local|east|west|central"
)


def _is_file(text: str, dot: int) -> bool:
    mentions = _MENTION.finditer(text, max(0, dot - _LONGEST_OBJECT))
    return next(mention[1] for mention in mentions if mention.end() > dot) is not None


def mentions_dotenv(text: str) -> bool:
    """Whether a command, a path or a pattern mentions a .env file."""
    could_expand = False
    for opening in _OPENING.finditer(text):
        dot = opening.start()
        if (_ENV.match(text, dot) and _is_file(text, dot)) or _BRACE_GLOB.match(text, dot):
            return True
        if glob := _DOT_GLOB.match(text, dot):
            could_expand = could_expand or fnmatchcase(".env", glob[0].lower())
    return could_expand and ("*" in text or "?" in text or "[" in text)


def read_dotenv(scan: Scan) -> None:
    if b"=" not in scan.data:
        return
    position = 0
    while line := _next_line(scan.data, position):
        _written_values(scan, position, line.start())
        value = _line_value(scan.data, line.end())
        _take(scan, line[1], value)
        position = value.after
    _written_values(scan, position, len(scan.data))


def _next_line(data: bytes, position: int) -> re.Match[bytes] | None:
    """The pattern is slow, so it is tried only on lines that have an equals sign."""
    while rest := _FROM_SIGN.search(data, position):
        start = data.rfind(b"\n", position, rest.start()) + 1 or position
        position = rest.end() + 1
        if line := _LINE.search(data, start, position):
            return line
    return None


def _take(scan: Scan, name: bytes, value: Value) -> None:
    trust = trust_in(name[-64:]) or _trust_in_other(name[-64:], scan.data, value)
    scan.take(value.start, value.end, "dotenv", trust)
    scan.settings[value.start] = name


def _trust_in_other(name: bytes, data: bytes, value: Value) -> int:
    """A call that mentions a .env file prints much else too, so only a lone token counts."""
    if name.endswith((b"_PW", b"_PWD")):
        return PASSWORD
    token = _LONE_TOKEN.match(data, value.start, value.end)
    if token and name.isupper() and is_passphrase(name, token[1]):
        return PASSWORD
    if not token or names_no_secret(name) or not is_random(token[1]):
        return DOUBTFUL
    return POSSIBLE if name.isupper() or _LONG_TOKEN.fullmatch(token[1]) else DOUBTFUL


def is_passphrase(name: bytes, value: bytes) -> bool:
    if not _PASSPHRASE.fullmatch(value) or is_setting(name):
        return False
    return not any(map(_RESOURCE.match, words_in(name) + words_in(value)))


def _line_value(data: bytes, at: int) -> Value:
    """The rest of the line, or of the line on which the value's quote closes."""
    string = quoted(data, at, 10 * MAX_LINE_BREAKS)
    if string and b"\n" in data[at : string.end] and data[string.end - 1] == ord("="):
        string = None  # that quote opens a later value
    end = line_end(data, string.after if string else at)
    return string if string and end == string.after else Value(at, end, end)


def _written_values(scan: Scan, position: int, limit: int) -> None:
    """Values that a command writes, as in echo "NAME=value" >> .env, or that a string holds."""
    data = scan.data
    while found := _next_inline(data, position, limit):
        position = at = found.end()
        head = context.line_before(data, found.start())
        # A file that a template has put into a sentence begins in mid-line.
        opens_file = (
            limit < len(data) and found[1].isupper() and _LAST_WORD.fullmatch(data, at, limit)
        )
        if not (opens_file or _WRITES.search(head) or _STARTS_STRING.search(head[-9:])):
            continue
        quote = context.open_quote(head)
        value = None if data[at : at + 1] == quote else quoted(data, at)
        if not value:
            inside = _INSIDE[quote].match(data, at) if quote else None
            end = inside.end() if inside else word_end(data, at, head)
            value = Value(at, end, end)
        if not is_placeholder(data[value.start : value.end]):
            _take(scan, found[1], value)
        position = value.after


def _next_inline(data: bytes, position: int, limit: int) -> re.Match[bytes] | None:
    while sign := _AFTER_NAME.search(data, position, limit):
        start = data.rfind(b" ", position, sign.start()) + 1 or position
        if found := _INLINE.search(data, start, min(sign.end() + 1, limit)):
            return found
        position = sign.end()
    return None
