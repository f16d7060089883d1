"""Secrets on a command line: after a long flag, and after the short flags of known programs."""

import re
from collections.abc import Iterator
from functools import partial

from hushtrail.scrub.context import line_before, open_quote
from hushtrail.scrub.equals import across_lines, closes_string
from hushtrail.scrub.looks import is_mixed, is_random
from hushtrail.scrub.names import trust_in_flag, words_in
from hushtrail.scrub.placeholders import is_placeholder
from hushtrail.scrub.sites import Site
from hushtrail.scrub.spans import LIKELY, NEVER, PASSWORD, POSSIBLE, Rule, Scan
from hushtrail.scrub.words import OPENING, Value, line_end, quoted, with_joined, word_end

_GAP = rb"(?:[ \t]|\\\r?\n)"
_FLAG = re.compile(rb"""--([\w.-]++)(?:%b++|(\\?["'], ?)(?=\\?["']))""" % _GAP)
_NOT_A_WORD = re.compile(rb"[-<>|&;=`]|#(?!\S)|\d?>|\$\(|\"\$\(|/ ")
_LOWERCASE_WORD = re.compile(rb"[(\[]?(?:[a-z]|[\xc3-\xc5][\x80-\xbf]){0,15}[.,:;!?)\]]*")
_PLAIN_WORD = re.compile(rb"""["']?([A-Za-z0-9]{1,256}+)(?![\w./-])""")
_COMMAND_HEAD = re.compile(rb"(?:\A|[;&|] )(?:\./\S+ |[a-z][\w-]*+ (?:\w++ )?-+\w)[^\n]*\Z")
_ENDS_COMMAND = re.compile(rb" ?[;&|]| -|\r?\n|\Z")
_AUTH = re.compile(rb"--auth(?:=|%b++)" % _GAP)
_ARGUMENT = rb"""(?:[^\s"';&|]|"[^"\n]*+"|'[^'\n]*+')++"""
_ACCOUNT = re.compile(rb"[ \t]*+(?!/)%b[ \t]++(?![/*])" % _ARGUMENT)
_FIRST_WORD = re.compile(rb"[^\s,;)]{4,256}")
_MAX_COMMAND = 2048
_SPLITS_A_WORD = re.compile(rb"""[\s"'`;&|\\]|(?<=\[REDACTED):""")


def is_flag_value(flag: bytes, word: bytes) -> bool:
    """Prose and usage lines put words after a flag too: --token argument, --token TOKEN."""
    return not (
        _is_own_name(flag, word) or _NOT_A_WORD.match(word) or _LOWERCASE_WORD.fullmatch(word)
    )


def _is_own_name(flag: bytes, word: bytes) -> bool:
    """The flag's name in capitals, or its last words: --api-key API_KEY, --api-key KEY."""
    if not word.isupper():
        return False
    bare = word.strip(b"[]().,:").translate(None, b"_-").lower()
    words = words_in(flag)
    return any(bare == b"".join(words[first:]) for first in range(len(words)))


def argument(site: Site) -> Value | None:
    data, at = site.scan.data, site.value_at
    if not OPENING.match(data, at):
        end = word_end(data, at, site.head)
        return Value(at, end, end)
    if closes_string(site):
        return None
    string = quoted(data, at) or across_lines(site)
    return with_joined(data, at, string, site.head) if string else _unclosed(site)


def _unclosed(site: Site) -> Value | None:
    """A mistyped or cut command still holds its secret. In prose, a stray quote opens no value."""
    data, start = site.scan.data, site.value_at + 1
    end = line_end(data, start)
    is_stray = not site.scan.ledger or data[start - 1] not in b"\"'" or open_quote(site.head)
    word = _FIRST_WORD.match(data, start, end)
    if is_stray or not word or not is_flag_value(site.name, word[0]):
        return None
    return Value(start, end, end, data[start - 1 : start])


def _long_flag(scan: Scan, start: int, end: int) -> None:
    data = scan.data
    flag = _FLAG.match(data, start)
    if not flag or (data[start - 1 : start].isalnum() and data[start - 2 : start] != b"\\n"):
        return
    trust = trust_in_flag(flag[1]) or _trust_in_bare_flag(flag)
    if scan.is_taken(end) or not trust:
        return
    site = Site(scan, flag[1], start + 2, trust, line_before(data, start), value_at=flag.end())
    if _NOT_A_WORD.match(data, site.value_at):
        return
    # In a list of arguments every word is quoted, so quotes say nothing.
    value = quoted(data, site.value_at) if flag[2] else argument(site)
    if not value or _is_own_name(flag[1], word := data[value.start : value.end]):
        return
    if (value.quote and not flag[2]) or is_flag_value(flag[1], word) or _is_run(site, value):
        site.take(value)


def _is_run(site: Site, value: Value) -> bool:
    """A plain word is a password all the same in a command that has more to it than prose has."""
    data = site.scan.data
    if site.trust != PASSWORD or value.end - value.start < 6 or open_quote(site.head):
        return False
    is_last = _ENDS_COMMAND.match(data, value.end) and data[value.end - 1 : value.end].isalpha()
    return bool(is_last and _COMMAND_HEAD.search(site.head))


def _trust_in_bare_flag(flag: re.Match[bytes]) -> int:
    """--key and --pass mostly name a file or a column, so only a generated value goes."""
    word = flag[1] in (b"key", b"pass") and _PLAIN_WORD.match(flag.string, flag.end())
    return POSSIBLE if word and is_mixed(word[1], 12) and is_random(word[1]) else NEVER


def _auth_flag(scan: Scan, start: int, end: int) -> None:
    """--auth takes a mode, a token or user:password."""
    data = scan.data
    flag = _AUTH.match(data, start)
    if not flag or scan.is_taken(end) or data[start - 1 : start].strip() not in b"\"'`":
        return
    if _NOT_A_WORD.match(data, flag.end()):
        return
    site = Site(scan, b"auth", start + 2, LIKELY, line_before(data, start), value_at=flag.end())
    value = argument(site)
    if value and not _after_user(site, value) and is_mixed(data[value.start : value.end]):
        site.take(value)


def _after_user(site: Site, value: Value) -> bool:
    """Take the password of user:password, and say whether the value had that form."""
    data = site.scan.data
    colon = data.find(b":", value.start, value.end)
    if colon < 0 or is_placeholder(data[value.start : value.end]):
        return False
    site.take(value._replace(start=colon + 1))
    return True


def _program_flag(flag: re.Pattern[bytes], scan: Scan, start: int, end: int) -> None:
    """The password flag among the arguments of the program whose name ends here."""
    data = scan.data
    before = data[max(0, start - 2) : start]
    if scan.is_taken(end) or (before[-1:].isalnum() and before != b"\\n"):
        return
    found = flag.match(data, end - 1, end + _MAX_COMMAND)
    if not found or _NOT_A_WORD.match(data, found.end()):
        return
    name = data[start : end - 1].split()[0]
    site = Site(scan, name, start, PASSWORD, line_before(data, found.end()), value_at=found.end())
    if value := argument(site):
        if name == b"curl":
            _after_user(site, value)
        else:
            site.take(value)


def _program(name: bytes, flag: bytes, other: bytes = _ARGUMENT) -> Rule:
    # A search ends where the program is named again, since another search starts there.
    pattern = re.compile(rb"(?:%b++(?!(?:%b)\s)%b)*?%b++%b" % (_GAP, name, other, _GAP, flag))
    return Rule(rb"(?:%b)[ \t]" % name, partial(_program_flag, pattern))


def _net_user(scan: Scan, start: int, end: int) -> None:
    """net user NAME PASSWORD"""
    data = scan.data
    account = _ACCOUNT.match(data, end, end + _MAX_COMMAND)
    if not account or scan.is_taken(end) or data[start - 1 : start].isalnum():
        return
    head = line_before(data, account.end())
    site = Site(scan, b"password", start, PASSWORD, head, value_at=account.end())
    if _NOT_A_WORD.match(data, site.value_at) or not (value := argument(site)):
        return
    word = data[value.start : value.end]
    if value.quote or is_flag_value(site.name, word) or data.startswith(b" /", value.after):
        site.take(value)


def _single_dash_flag(scan: Scan, start: int, end: int) -> None:
    """As PowerShell, keytool and openssl write them."""
    data, name = scan.data, scan.data[start + 2 : end].split()[0]
    if scan.is_taken(end) or _NOT_A_WORD.match(data, end) or data.startswith(b"(", end):
        return
    site = Site(scan, name, start + 2, PASSWORD, line_before(data, start), value_at=end)
    value = argument(site)
    if value and (value.quote or is_flag_value(name, data[value.start : value.end])):
        site.take(value)


def password_arguments(words: list[bytes]) -> Iterator[tuple[int, int]]:
    """In a command that is given as a list: each word with a password, and where that begins."""
    scan = Scan(b" ".join(_SPLITS_A_WORD.sub(b"_", word) for word in words), ledger=True)
    for rule in LEDGER_RULES:
        if program := re.search(rule.trigger, scan.data):
            rule.read(scan, *program.span())
    for span in scan.spans:
        before = scan.data[: span.start].split(b" ")
        yield len(before) - 1, len(before[-1])


def _add_mask(scan: Scan, start: int, end: int) -> None:
    """GitHub Actions' way of saying that a value is secret."""
    if not scan.is_taken(end):
        site = Site(scan, b"add-mask", start, PASSWORD, line_before(scan.data, start), value_at=end)
        last = 0 if site.head.strip() else line_end(scan.data, end)  # as printed, it fills its line
        site.take(Value(end, last, last) if last else argument(site))


RULES = (
    Rule(
        rb"--[\w.-]{0,48}(?i:pass(?:w(?:or)?d|phrase)?|secrets?|token|credentials?|key|pwd)"
        rb"""(?i:[_.-]?(?:string|value|phrase))?(?:[ \t]|\\?["'],)""",
        _long_flag,
    ),
    Rule(rb"--auth[ \t=]", _auth_flag),
    Rule(rb"::add-mask::", _add_mask),
)
LEDGER_RULES = (
    _program(rb"(?:mysql|mariadb)(?:-?[a-z_]{2,10})?(?:\.exe)?", rb"-p(?=\S)"),
    _program(rb"curl(?:\.exe)?", rb"(?:-[A-Za-z]{0,6}[uU][ \t]*|--(?:proxy-)?user[ \t=]+)"),
    _program(rb"sshpass", rb"-p[ \t]*", other=rb"(?:-[a-z]|-P[ \t]*+%b)" % _ARGUMENT),
    _program(rb"(?:docker|podman|nerdctl|buildah|skopeo|registry|az|oc|cf) login", rb"-p[ \t=]*"),
    _program(rb"(?:redis|valkey)-cli", rb"(?:-a|--pass)[ \t]+"),
    _program(rb"mongo(?:sh|dump|restore|export|import)", rb"-p[ \t]+"),
    _program(rb"sqlcmd|ipmitool|mosquitto_[ps]ub", rb"-P[ \t]*"),
    _program(rb"ldap(?:search|add|modify|delete|whoami|passwd)", rb"-w[ \t]+"),
    # Prose has words there too, so a plain one goes only before a flag or a file.
    _program(rb"gpg2?", rb"--passphrase[ \t]+(?=[a-z]{4,}+[ \t]++(?:-|[\w-]*+[./]\w))"),
    Rule(rb"(?i:net(?:\.exe)?[ \t]+user)[ \t]", _net_user),
    _program(rb"cmdkey", rb"/pass:"),
    _program(rb"(?:un)?zip", rb"-P[ \t]+"),
    _program(rb"7z[az]?|unrar", rb"-p(?=\S)"),
    _program(rb"smbclient|rpcclient", rb"-U[ \t]*[\w\\/.@-]+%"),
    _program(rb"nmcli", rb"(?:password|wifi-sec\.psk)[ \t]+"),
    Rule(
        rb" -(?:(?:src|dest)?(?:store|key)pass|(?:[A-Z][a-z]{1,15})?Password|(?:Nu[Gg]et)?ApiKey"
        rb"|(?:Access)?Token|ClientSecret|SecretString) | -pass(?:in|out|word)? pass:",
        _single_dash_flag,
    ),
)
