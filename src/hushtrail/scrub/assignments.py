"""Secrets that are known by their name: which rule reads the value, by what follows the name."""

import re

from hushtrail.scrub import names, sites
from hushtrail.scrub.colons import read_colon, read_mention
from hushtrail.scrub.context import line_before
from hushtrail.scrub.equals import read_equals, read_odbc
from hushtrail.scrub.looks import is_random
from hushtrail.scrub.sites import Site, name_around, site_at, trust_in
from hushtrail.scrub.spans import DOUBTFUL, LIKELY, PASSWORD, Rule, Scan
from hushtrail.scrub.words import Value, line_end, quoted, word_end

_PLAIN_LINE = re.compile(rb"([A-Za-z][\w.]*+)=([A-Za-z]*+\d[\w+/=-]*+)(?=\r?\n|\Z)")
_MORE_SETTINGS = re.compile(rb"[^\s;]{1,256};[\w ]{1,40}=")
_NAME_REST = re.compile(rb"[\w.-]*")
_ELEMENT = re.compile(
    rb"(?: [^<>]{1,100})?>\s*+(?:<!\[CDATA\[(.{1,4096}?)\]\]>|([^<]*+))\s*</([\w:.-]+)>"
)
_SAID = re.compile(rb"[\w.-]*+(?: for \S{1,64})? (?:is|was)(?: now| set to)?:? +")
_PAIRED = rb"""\\?["']?,?\s{1,40}\\?["']?[Vv]alue\\?["']?[:=]"""
_PAIR = re.compile(rb"[\w.-]*+%b[ \t]*" % _PAIRED)
_PAIR_START = re.compile(rb"""(?i)\b(?:name|key)\\?["']?[:=][ \t]*\\?["']?\Z""")
_NAME_THEN_VALUE = re.compile(rb"""[\w.-]++(?:["'], ?| <- | |\((?=["']))(["']?)([^\s"']{8,256})""")
_OTHER_OPERATOR = (
    rb"""(?:["']\]|\})?(?:[ \t]{0,16}(?:\+|\?\??|\|\|)|\[\d{0,4}\] ?| (?:string|As String) )="""
)
_OTHER_ASSIGNMENT = re.compile(rb"[\w.-]*+%b[ \t]*" % _OTHER_OPERATOR)
_NETRC_HEAD = re.compile(rb"(?:machine\s+\S+|default)\s+(?:(?:login|account|port)\s+\S+\s+)*\Z")
_SQL_ACCOUNT = re.compile(rb"(?i)\b(?:(?:create|alter) (?:user|role)|grant) ")
_NETRC_VALUE = re.compile(rb"password[ \t]+(\S+)")


def _assignment(scan: Scan, start: int, end: int) -> None:
    if end <= scan.read_to.get("name", 0) or scan.is_taken(end):
        return
    scan.read_to["name"] = end
    if _plain_line(scan, start):
        return
    site = site_at(scan, start)
    if site is None:
        return
    if site.operator == b"=" and _is_odbc_password(site):
        read_odbc(site)
    elif not site.trust:
        return
    elif site.operator == b":":
        read_colon(site)
    elif site.operator != b"=>":
        read_equals(site)
    elif site.closer or site.head.endswith(b":"):  # a hash in PHP, Perl or Ruby
        site.take(quoted(scan.data, site.value_at))


def _plain_line(scan: Scan, inside: int) -> bool:
    """A short cut for the commonest form, NAME=value alone on a line, where no doubt arises."""
    data = scan.data
    start = data.rfind(b"\n", inside - 64 if inside > 64 else 0, inside) + 1
    line = (start or inside < 64) and _PLAIN_LINE.match(data, start, start + 512)
    if not line or not line.start(2) > inside or line.end() == start + 512:
        return False
    name, value = line.groups()
    if len(value) < 12 or not (trust := trust_in(name)):
        return False
    if trust == DOUBTFUL:  # its value may be plain
        return False
    scan.take(line.start(2), line.end(), "assignment", trust)
    scan.names[line.start(2)] = (start, name)
    scan.settled += 1
    return True


def _is_odbc_password(site: Site) -> bool:
    if site.head.rstrip().endswith(b";"):
        return site.name.lower() in (b"pwd", b"password") and (
            not site.spaced and (not site.trust or site.scan.data.startswith(b"{", site.value_at))
        )
    return site.name.lower() == b"pwd" and bool(_MORE_SETTINGS.match(site.scan.data, site.value_at))


def _site_of_name(scan: Scan, inside: int, value_at: int) -> Site | None:
    rest = _NAME_REST.match(scan.data, inside)
    start, name = name_around(scan.data, inside, rest.end() if rest else inside)
    if scan.is_taken(value_at) or not (trust := trust_in(name)):
        return None
    return Site(scan, name, start, trust, line_before(scan.data, start), value_at=value_at)


def _xml_element(scan: Scan, start: int, end: int) -> None:
    before_name = max(start, scan.data.rfind(b":", start, end))  # the < or a namespace's colon
    site = _site_of_name(scan, before_name + 1, end)
    element = site and _ELEMENT.match(scan.data, site.start + len(site.name))
    if site and element and element[3].endswith(site.name):
        group = 1 if element[1] else 2
        last = element.start(group) + len(element[group].rstrip())
        site.take(Value(element.start(group), last, last))


def _sentence(scan: Scan, start: int, end: int) -> None:
    """The password is ..."""
    said = _SAID.match(scan.data, start)
    if not said:
        return
    if site := _site_of_name(scan, start, said.end()):
        read_mention(site)


def _setting_command(scan: Scan, start: int, end: int) -> None:
    """ENV NAME value, setx NAME value, and a tool's config set NAME value."""
    _name_then_value(scan, scan.data.rfind(b" ", start, end - 1) + 1, end)


def _name_then_value(scan: Scan, start: int, end: int) -> None:
    """define("NAME", "value"), setName("value"). A generated value goes; another name stays."""
    found = _NAME_THEN_VALUE.match(scan.data, start)
    if found and is_random(found[2]) and (site := _site_of_name(scan, start, found.start(1))):
        read_mention(site)


def _other_assignment(scan: Scan, start: int, end: int) -> None:
    """NAME ?= "X", char name[] = "X", var name string = "X". Lexers add plain text to a token."""
    found = _OTHER_ASSIGNMENT.match(scan.data, start)
    if found and (site := _site_of_name(scan, start, found.end())):
        if b"+" not in found[0] and (string := quoted(scan.data, site.value_at)):
            site.take(string)
        else:
            read_mention(site)


def _sql_password(scan: Scan, start: int, end: int) -> None:
    """CREATE USER app WITH PASSWORD 'X', or IDENTIFIED BY 'X'."""
    if not scan.is_taken(end):
        site = Site(scan, b"password", start, PASSWORD, line_before(scan.data, start))
        if _SQL_ACCOUNT.search(site.head):
            site.take(quoted(scan.data, end - 1))


def _spelled_out_key(scan: Scan, start: int, end: int) -> None:
    """The API key is ..., API key: ..."""
    if not scan.is_taken(end):
        head = line_before(scan.data, start)
        read_mention(Site(scan, b"key", start, LIKELY, head, value_at=end))


def _name_and_value(scan: Scan, start: int, end: int) -> None:
    """name: DB_PASSWORD and then value: ..., as Kubernetes and .NET write a setting."""
    pair = _PAIR.match(scan.data, start)
    site = pair and _site_of_name(scan, start, pair.end())
    if site and _PAIR_START.search(site.head):
        last = 0 if (string := quoted(scan.data, site.value_at)) else line_end(scan.data, end)
        site.take(string or Value(site.value_at, last, last))


def _signed_url(scan: Scan, start: int, end: int) -> None:
    if not scan.is_taken(end):
        name = scan.data[start + 1 : end - 1].removeprefix(b"amp;").removeprefix(b"u0026")
        trust = LIKELY if len(name) == 3 else DOUBTFUL  # S3's signature is for one short request
        site = Site(scan, name, end - 1 - len(name), trust, line_before(scan.data, start))
        last = word_end(scan.data, end, site.head)
        site.take(Value(end, last, last))


def _netrc(scan: Scan, start: int, end: int) -> None:
    data = scan.data
    start = data.rfind(b"password", start, end)
    found = _NETRC_VALUE.match(data, start)
    before = data[max(0, start - 256) : start]
    if not found or not (head := _NETRC_HEAD.search(before)):
        return
    starts_line = not before[: head.start()].rpartition(b"\n")[2].strip()
    if b"login" in head[0] or (starts_line and b"." in head[0]):
        site = Site(scan, b"password", start, PASSWORD, line_before(data, start))
        last = found.end() if starts_line else word_end(data, found.start(1), site.head)
        site.take(quoted(data, found.start(1)) or Value(found.start(1), last, last))


RULES = (
    Rule(sites.TRIGGER, _assignment),
    Rule(rb"<[\w:.-]{0,40}%b(?:>| [A-Za-z]{1,16}=)" % names.TRIGGER, _xml_element),
    Rule(names.TRIGGER + rb"(?: for \S{1,64})? (?:is|was)(?: now| set to)?:? \S{8}", _sentence),
    Rule(
        rb"(?:ENV|setx?|set -[a-zU]{1,3}|setenv|#define) [\w.-]{0,48}%b " % names.TRIGGER,
        _setting_command,
    ),
    Rule(names.TRIGGER + rb"""(?:["'], ?|\(| <- )["'][^\s"']{8}""", _name_then_value),
    Rule(names.TRIGGER + _OTHER_OPERATOR, _other_assignment),
    Rule(rb"(?i:password|identified (?:with \w{1,32} )?by) '", _sql_password),
    Rule(
        rb"(?i:(?:api|access|secret|license) key(?: is:? | was |(?: \[[\w*]{1,40}\])?: | =[ \n]))",
        _spelled_out_key,
    ),
    Rule(rb"(?:[?&]|&amp;|\\u0026)(?i:sig|X-(?:Amz|Goog)-Signature)=", _signed_url),
    Rule(rb"(?:login|machine|account)\s{1,8}\S{1,80}\s{1,16}password[ \t]", _netrc),
)
LEDGER_RULES = (Rule(names.TRIGGER + _PAIRED, _name_and_value),)
