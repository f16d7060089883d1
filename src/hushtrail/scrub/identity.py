"""Who and where: email addresses, home paths and this machine's names. For the trace profile."""

import re
from functools import lru_cache
from string import ascii_letters, digits

from hushtrail.scrub.spans import Rule, Scan

_GENERIC = frozenset(
    b"root admin administrator user users guest default public shared ubuntu debian centos fedora"
    b" alpine arch archlinux kali linux vscode node runner codespace codespaces devcontainer docker"
    b" vagrant ec2-user azureuser pi raspberrypi app dev developer test git nobody www-data jenkins"
    b" ci build linuxbrew jovyan gitpod coder sandbox localhost local host server desktop laptop"
    b" workstation computer pc mac macbook macbook-pro macbook-air imac mac-mini mac-studio"
    b" username you me".split()
)

_LETTER = rb"(?:\w|[\xc3-\xd4][\x80-\xbf])"
_LOCAL_BYTES = bytes(range(0x80, 0xD5)) + (ascii_letters + digits + "_.%+'-").encode()
_LOCAL_START = re.compile(rb"%b(?:%b|[.%%+'-])*+\Z" % (_LETTER, _LETTER))
_DOMAIN = re.compile(
    rb"(?!v?\d+\.\d)(?:(?:%b|-){1,63}+\.){1,8}" % _LETTER
    + rb"(xn--[a-z0-9]++|[A-Za-z]{2,24}+|(?:[\xd0\xd1][\x80-\xbf]){2,24}+)(?!_*[A-Za-z0-9])"
)
_FILE_TYPES = frozenset(
    b"png jpg jpeg gif svg webp avif ico js mjs css json ts tgz service".split()
)
_REMOTE_PATH = re.compile(rb":[\w~/.]")
_URL_AUTHORITY = re.compile(rb"://[^\s/?\"']*\Z")

_NAME_CHARACTER = (
    rb"""(?:[\w.@$+-]|(?:'|\xe2\x80\x99)(?!s\b)(?=[A-Za-z])|(?<=\w)%20"""
    rb"|(?!\xe2\x80|\xe3\x80|\xef\xbc)[\xc3-\xf4][\x80-\xbf]+)"
)
_WORD = rb"(?![$.])%b++" % _NAME_CHARACTER
_ONE_WORD = re.compile(_WORD)
_WINDOWS_WORDS = re.compile(rb"%b(?: (?:%b|&|\(%b\))){1,3}" % (_WORD, _WORD, _WORD))
_DRIVE = re.compile(rb"(?:[A-Za-z]:|/[a-z])[\\/]*\Z")
_WSL_SHARE = re.compile(rb"(?i)\\wsl(?:\$|\.localhost)\\++[\w.-]++\\*\Z")
_QUOTED_DRIVE = re.compile(rb"""(["'`])[A-Za-z]:\Z""")


def email(scan: Scan, sign: int, end: int) -> None:
    data = scan.data
    before = data[max(0, sign - 256) : sign]
    local = _LOCAL_START.search(before, len(before.rstrip(_LOCAL_BYTES)))
    domain = _DOMAIN.match(data, sign + (1 if data[sign] == ord("@") else len(b"%40")))
    if not local or not domain or domain[1] in _FILE_TYPES or scan.taken_to == sign:
        return
    if (
        local[0] == b"git"
        or _REMOTE_PATH.match(data, domain.end())
        or _URL_AUTHORITY.search(before)
    ):
        return
    start = sign - len(local[0])
    after_escape = data[start - 1 : start + 1] in (b"\\n", b"\\t")
    scan.take(start + after_escape, domain.end(), "email")


def _home_path(scan: Scan, start: int, end: int) -> None:
    data = scan.data
    before = data[max(0, start - 64) : start]
    windows = data.startswith(b"\\Users", start) or _DRIVE.search(before) is not None
    if not windows and data.startswith((b"\\u", b"/u"), start):  # as in GET /users/42
        return
    if data.startswith(b"\\h", start) and not _WSL_SHARE.search(before):
        return
    name = (windows and _windows_name(data, end, before)) or _ONE_WORD.match(data, end)
    if name and (text := name[0].rstrip(b".")).lower() not in _GENERIC:
        scan.take(end, end + len(text), "account")


def _windows_name(data: bytes, at: int, before: bytes) -> re.Match[bytes] | None:
    """Up to four words, when the path goes on past them or its quote closes after them."""
    words = _WINDOWS_WORDS.match(data, at)
    if not words:
        return None
    following = data[words.end() : words.end() + 1]
    quote = _QUOTED_DRIVE.search(before)
    return words if following == data[at - 1 : at] or (quote and following == quote[1]) else None


@lru_cache(maxsize=16)
def _own_names(host: str | None, account: str | None) -> list[tuple[str, bytes, re.Pattern[bytes]]]:
    """Patterns whose one group is the name, each after its kind and what any match must hold."""
    patterns = []
    boundary = (
        rb"(?:(?<!\w)(?<![\xc3-\xd4][\x80-\xbf])|(?<=\\[nt]|\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
    )
    label = (host or "").partition(".")[0].encode(errors="surrogatepass")
    if label and label.lower() not in _GENERIC:
        word = re.escape(label)  # looked for first, since the boundary is slow to try everywhere
        patterns.append(("host", label, rb"(?=%b)%b(%b)(?!%b)" % (word, boundary, word, _LETTER)))
    if account and account.isascii() and account.lower().encode() not in _GENERIC:
        name = re.escape(account.encode())
        dashed = re.sub(rb"[^A-Za-z0-9]", b"-", account.encode())
        variable = (
            rb"(?:USER|USERNAME|LOGNAME|SUDO_USER)\\?[\"']?[\]}]?(?:[ \t]*[=:][ \t]*|[ \t]{2,})"
        )
        uses = (
            rb"(?-i:(?=[ULS]))%b(?-i:%b)\\?[\"']?(%b)(?![\w-]|\.\w)" % (boundary, variable, name),
            rb"(?=%b@)%b(?<!\w[.-])(%b)@" % (name, boundary, name),
            rb"(?:[\\/]|%%2F|%%5C)(?:home|Users)(?:[\\/]|%%2F|%%5C){1,4}(%b)(?![\w-])" % name,
            rb"-(?:home|Users)-(%b)(?![A-Za-z0-9])" % dashed,
        )
        patterns += [("account", dashed.strip(b"-").partition(b"-")[0], use) for use in uses]
    return [(kind, part.lower(), re.compile(text, re.IGNORECASE)) for kind, part, text in patterns]


def read_own_names(scan: Scan, host: str | None, account: str | None) -> None:
    """The host's first label as a word; the account only where it is used as an account."""
    lowered = scan.data.lower()
    for kind, literal, pattern in _own_names(host, account):
        if literal not in lowered:  # much quicker than the pattern, and most text has neither name
            continue
        for found in pattern.finditer(scan.data):
            scan.take(*found.span(1), kind)


RULES = (
    Rule(rb"(?:@|%40)[\w\x80-\xff-]{1,63}\.", email),
    Rule(rb"[\\/](?:home|[Uu]sers|USERS)(?:\\?/){1,2}|\\(?:(?i:users)|home)\\{1,8}", _home_path),
)
