"""Credentials in URLs and in HTTP headers."""

import re

from hushtrail.scrub.context import COLOUR
from hushtrail.scrub.looks import is_mixed, is_random
from hushtrail.scrub.placeholders import EXPRESSION, is_code, is_placeholder
from hushtrail.scrub.spans import DOUBTFUL, LIKELY, MARKER, PASSWORD, POSSIBLE, Rule, Scan

_REFERENCE = rb"(?>%b|%b)" % (EXPRESSION.pattern, MARKER)
_USER = re.compile(rb"""(?:%b|[^\s\0/:?#"'`<>\[\\]|\\{1,2}[^\W_nr]){0,256}+:""" % _REFERENCE)
_AFTER_USER = re.compile(rb"""(?:%b|(?!://|\\[nr"])[^\s\0"`]){1,4096}+""" % _REFERENCE)
_PORT = re.compile(rb"""(?:\d{1,5}|\$\{?\w+\}?|\{\w*\}|<\w+>|%[sd])(?:[/?#,;')\]>]|\\/)""")
_DOTTED_HOST = re.compile(rb"(?:[\w-]+(?:\.[\w-]+)+|localhost|[\w-]+:\d+)(?:[:/?#,;']|\Z)")
_HOST_START = re.compile(rb"(?!sha256:)[\w\[${<%/?\x80-\xff]")
_BEFORE_ADDRESS = re.compile(rb"""(?:\A|[\s"'`=(])[\w.%-]{1,64}+:([^\s"'`]++)\Z""")
_ORACLE_LOGIN = re.compile(rb"""[\w$#]{1,128}+/([^\s"'`@]{1,256}+)@""")

_QUOTE = rb"""(?:\\{0,15}["'`])"""
_STYLE = rb"(?:\*\*|%b){0,3}" % COLOUR  # bold in Markdown, or a terminal's colour
_HEADER_NAME = rb"(?i:authorization)%b%b?\]?[ \t]*" % (_STYLE, _QUOTE)
_SCHEME = rb"(?i:(bearer|basic|token|negotiate|ntlm|api-?key|bot|dpop|ssws|key))"
_VALUE_MEMBER = rb",\s{0,40}%b?[Vv]alue%b?:" % (_QUOTE, _QUOTE)  # as in a HAR file
_AUTHORIZATION = re.compile(
    rb"""%b(?:%b|=>|:=|[:=,]|(?<= )(?=["']))""" % (_HEADER_NAME, _VALUE_MEMBER)
    + rb"%b(?:\\ )?[ \t]*%b(?:\[|\{(?=\"))?(?:[fbFB]?%b)?" % (_STYLE, _STYLE, _QUOTE)
    + rb"(?:%b\\?[ \t]+%b(?:%b ?[+.] ?(?=%b\w))?" % (_SCHEME, _STYLE, _QUOTE, _QUOTE)
    + rb"(?:%b(?=\w{4}|[\w-][\w.+/=~-]*+%b))?)?" % (_QUOTE, _QUOTE)
)
_CREDENTIAL = re.compile(rb"""(?:%b|\{[^{}\s]{0,80}\}|\\[/$]|[^\s\0\x1b"'`\\])*+""" % _REFERENCE)
_BARE_SIZE = 20
_SURE_SCHEMES = (b"bearer", b"basic", b"token")
_COOKIE_HEADER = re.compile(rb"""(?i)cookie(?:%b?\]?[ \t]*[:=][ \t]*\[?| )%b?""" % (_QUOTE, _QUOTE))
_COOKIE = re.compile(
    rb"""[\w.$%%!#*+|~-]{1,128}+=(?:"(?=[\w%%])([^\s";]++)"|((?:%b|[^\s\0;"'`\\])*+))(;[ \t]*)?"""
    % _REFERENCE
)
_NO_LOGIN = re.compile(
    rb"(?i)_+(?:ga|gid|gcl|fbp|cf|hj|octo)|cf_|awsalb|nid=|[\w-]*(?:[cx]srf|nonce)"
)


def _url_password(scan: Scan, start: int, end: int) -> None:
    """The password in scheme://user:password@host, even with a raw @ or / in it."""
    data = scan.data
    user = _USER.match(data, start + (5 if data[start + 1] == ord("\\") else 3))
    rest = user and _AFTER_USER.match(data, user.end())
    if not rest or b"@" not in rest[0]:
        return
    text = rest[0]
    web = data.endswith((b"http", b"https", b"ws", b"wss"), 0, start)
    at = _host_sign(text, web)
    if _PORT.match(text) and (web or not is_random(text[:at])):
        return
    if _HOST_START.match(text, at + 1) and not is_placeholder(text[:at]):
        scan.take(rest.start(), rest.start() + at, "connection_string", PASSWORD)


def _host_sign(text: bytes, web: bool) -> int:
    """Which @ comes before the host: a later one may belong to the path or the query."""
    at = text.find(b"@")
    while (later := text.find(b"@", at + 1)) >= 0:
        between = text[at + 1 : later]
        if re.search(rb"[/?#,;']", between) and (
            _DOTTED_HOST.match(between)
            or not (_DOTTED_HOST.match(text, later + 1) or not web)
            or b"=" in between
        ):
            break
        at = later
    return at


def _url_token(scan: Scan, start: int, end: int) -> None:
    """A token in the place of the user: https://token@host."""
    if is_random(user := scan.data[start + 3 : end - 1]) and is_mixed(user):
        scan.take(start + 3, end - 1, "connection_string", LIKELY)


def _go_dsn(scan: Scan, start: int, end: int) -> None:
    """user:password@tcp(host), which has no scheme."""
    found = _BEFORE_ADDRESS.search(scan.data[max(0, start - 256) : start])
    if found and not found[1].startswith(b"//") and not is_placeholder(found[1]):
        scan.take(start - len(found[1]), start, "connection_string", PASSWORD)


def _oracle_login(scan: Scan, start: int, end: int) -> None:
    """user/password@host."""
    found = _ORACLE_LOGIN.match(scan.data, end)
    if found and not is_placeholder(found[1]):
        scan.take(*found.span(1), "connection_string", PASSWORD)


def _credential(data: bytes, position: int) -> bytes:
    found = _CREDENTIAL.match(data, position)
    text = found[0] if found else b""
    return text if is_placeholder(text) else _without_closers(text)


def _without_closers(text: bytes) -> bytes:
    """Less the punctuation at its end, but for the brackets that it opened itself."""
    bare = text.rstrip(b".,;)]}>")
    opened = sum(map(bare.count, b"([{<")) - sum(map(bare.count, b")]}>"))
    return text[: len(bare) + max(0, opened)]


def _authorization(scan: Scan, start: int, end: int) -> None:
    """After Bearer, Basic or Token the credential goes whatever its shape."""
    header = _AUTHORIZATION.match(scan.data, start)
    if not header or scan.is_taken(header.end()) or header.end() < scan.read_to.get("header", 0):
        return
    text = _credential(scan.data, header.end())
    scan.read_to["header"] = header.end() + len(text)
    in_prose = scan.data[end - 1 : end] == b"," and scan.data[end - 2 : end - 1].isalpha()
    sure = (header[1] or b"").lower() in _SURE_SCHEMES and not in_prose
    if (sure or (is_random(text) and not is_code(text))) and not is_placeholder(text):
        scan.take(header.end(), header.end() + len(text), "bearer", LIKELY)


def _bare_bearer(scan: Scan, start: int, end: int) -> None:
    start = end - _BARE_SIZE
    if not scan.is_taken(start):
        text = _credential(scan.data, start)
        if is_mixed(text, _BARE_SIZE) and is_random(text):
            scan.take(start, start + len(text), "bearer", LIKELY)


def _cookies(scan: Scan, start: int, end: int) -> None:
    """Every value of a Cookie header. In Set-Cookie, attributes follow the first."""
    data = scan.data
    header = _COOKIE_HEADER.match(data, start + 2 * data.startswith(b"--", start))
    if not header or start < scan.read_to.get("cookie", 0):
        return
    only_first = data[max(0, start - 4) : start].lower() == b"set-"
    position = header.end()
    while cookie := _COOKIE.match(data, position):
        group = 1 if cookie[1] else 2
        if not is_placeholder(cookie[group]):
            trust = DOUBTFUL if _NO_LOGIN.match(cookie[0]) else POSSIBLE
            scan.take(*cookie.span(group), "cookie", trust)
        position = scan.read_to["cookie"] = cookie.end()
        if only_first or not cookie[3]:
            break


RULES = (
    Rule(rb":(?://|\\/\\/)[^\s/:]{0,128}:", _url_password),
    Rule(rb"://[\w-]{20,128}@", _url_token),
    Rule(rb"@(?:tcp|unix)\(", _go_dsn),
    Rule(rb"jdbc:oracle:(?:thin|oci):|sqlplus ", _oracle_login),
    Rule(_HEADER_NAME + rb"""(?:[:=,]| ["'](?:Bearer|Basic) )""", _authorization),
    Rule(rb"Bearer(?: |%%20)[\w.+/=~-]{%d}" % _BARE_SIZE, _bare_bearer),
    Rule(rb"(?i:cookie)%b?\]?[ \t]*[:=]|--cookie " % _QUOTE, _cookies),
)
