"""Commands and documents whose job is to store a secret. The value's name need not say so."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from hushtrail.scrub import stdin
from hushtrail.scrub.context import line_before
from hushtrail.scrub.flags import argument, is_flag_value
from hushtrail.scrub.names import is_secret_file, is_setting, trust_in
from hushtrail.scrub.sites import Site
from hushtrail.scrub.spans import LIKELY, NEVER, PASSWORD, POSSIBLE, Rule, Scan
from hushtrail.scrub.words import MAX_LINE_BREAKS, Value, line_end, quoted

_MAX_WORDS, _MAX_COMMAND = 64, 4096
_GAP = re.compile(rb"(?:[ \t]|[\\`]\r?\n)++(?![|&;<>#)\r\n]|\d>|\Z)")
_PAIR = re.compile(rb"([A-Za-z_][\w./\[\]-]{0,127}+)=(?![@=]|-?\Z)")
_FLAG = re.compile(rb"(--?[A-Za-z][\w-]*+)(=?)")
_SHORT_FLAG = re.compile(rb"(-\w)=?")  # with its value joined to it
_NAME = re.compile(rb"[A-Za-z_/][\w./-]{0,127}")
_USAGE = re.compile(
    rb"\[.*\]|[A-Z]+(?:[_-][A-Z]+)*|(?i:(?:the[_-]|secret[_-]?)?value\d?)|@.*|file://.*"
)
_VALUE_FLAGS = b"--value --body --data --string-value --bytes-value --secret-value --secret-binary"
_NAME_FLAGS = (b"--name", b"-n", b"--secret-id")
_SWITCHES = re.compile(
    rb"--(?:secret|masked|protected|hidden|force|path|stage|silent|plaintext|sensitive)"
    rb"|(?i:-AsPlainText|-Force|-String)"
)

_NEVER = rb"(?!)"


class Store(NamedTuple):
    """Where a command takes the secret, besides its standard input."""

    command: bytes
    flags: bytes = b""  # those whose value it is
    place: int | None = None  # among the words that are no flags
    pairs: bool = False  # NAME=value
    only_with: bytes = b""  # without this, it stores a plain setting unless the name is a secret's


_STORES = (
    Store(rb"(?i:secrets?)[ :](?:set|put|add|create|import|update|edit)", _VALUE_FLAGS, pairs=True),
    Store(rb"gh secret set", b"-b"),
    Store(rb"secrets versions add|store-secret|secret-tool store|systemd-creds encrypt"),
    Store(rb"(?:create|update|put)-secret(?:-value)?", _VALUE_FLAGS),
    Store(rb"create secret (?:generic|docker-registry)"),
    Store(rb"ssm put-parameter", b"--value", only_with=b"SecureString"),
    Store(
        rb"(?:vault|bao) (?:kv (?:put|patch)|write)", pairs=True, only_with=b"kv|secret|cubbyhole"
    ),
    Store(rb"(?:vault|bao) (?:login|operator unseal)|ansible-vault encrypt_string", place=0),
    Store(rb"(?i:ConvertTo-SecureString)", place=0),
    Store(rb"(?i:Set-Secret)", b"-Secret", place=1),
    Store(rb"(?:doppler secrets|user-secrets|sst secrets?|infisical secrets) set", place=1),
    Store(rb"bws secret create|credstash put", place=1),
    Store(rb"chamber write", place=2),
    Store(rb"pulumi (?:config|env) set", place=-1, only_with=b"--secret"),
    Store(rb"netlify env:set|convex env set", place=1, only_with=b"--secret"),
    Store(rb"glab variable set", b"-v --value", place=1, only_with=b"--masked|--hidden| -m "),
    Store(rb"vercel env (?:add|update)", b"--value"),
    Store(rb"gh variable set", b"-b --body", only_with=_NEVER),
    Store(rb"ssh-keygen", b"-N -P"),
    Store(rb"openssl (?:enc|aes-\d{3}-[a-z]{3})", b"-k"),
    Store(
        rb"eas env:create|variable(?:-group variable)? create",
        b"--value",
        only_with=b"secret|sensitive",
    ),
    Store(rb"travis encrypt", pairs=True),
    Store(rb"op item (?:create|edit)", pairs=True, only_with=rb"\[(?:password|concealed)\]"),
    Store(rb"security add-(?:generic|internet)-password", b"-w -X"),
    Store(rb"security (?:unlock|create)-keychain", b"-p"),
    Store(rb"htpasswd -[A-Za-z]{0,4}b[A-Za-z]{0,4}", place=-1),
    Store(rb"add-authtoken|cargo login|mysqladmin(?: \S{1,40}){0,4} password", place=0),
    Store(rb"config (?:set \S{0,120}_authToken|pypi-token\.[\w-]{1,40})", place=0),
    Store(rb"rabbitmqctl (?:add_user|change_password)|wpa_passphrase", place=1),
    Store(rb"keyctl add", place=2),
    Store(rb"mc alias set", place=3),
    Store(rb"(?:go)?pass insert|keyring set|kubeseal --raw"),
)


def _words(scan: Scan, at: int, head: bytes) -> Iterator[tuple[int, Value]]:
    """The command's arguments, each with the place at which it is written."""
    limit = at + _MAX_COMMAND
    for _ in range(_MAX_WORDS):
        gap = _GAP.match(scan.data, at, limit)
        word = gap and argument(Site(scan, b"", at, PASSWORD, head, value_at=gap.end()))
        if not gap or not word or word.after <= gap.end():
            return
        yield gap.end(), word
        at = word.after


def _command(store: Store, scan: Scan, start: int, end: int) -> None:
    data, key = scan.data, store.command.decode()
    if end < scan.read_to.get(key, 0) or scan.is_taken(end):
        return
    head = line_before(data, start)
    words = list(_words(scan, end - 1, head))
    last = scan.read_to[key] = words[-1][1].after if words else end - 1
    name, values = _values(store, scan, words, head)
    is_store = re.search(store.only_with, data[start:last] + b" ")
    for own_name, value in [*values, (name, stdin.input_of(scan, start, last))]:
        if trust := _trust(own_name or name, bool(is_store)):
            text = data[value.start : value.end] if value else b""
            if not _USAGE.fullmatch(text):
                _take(scan, own_name or name or b"secret", value, trust)


def _trust(name: bytes, is_store: bool) -> int:
    if not is_store:
        return trust_in(name) if trust_in(name) >= POSSIBLE and not is_setting(name) else NEVER
    # People keep host names and user names among their secrets too.
    return POSSIBLE if is_setting(name) else max(trust_in(name), LIKELY)


def _values(
    store: Store, scan: Scan, words: list[tuple[int, Value]], head: bytes
) -> tuple[bytes, list[tuple[bytes, Value | None]]]:
    """The name that the command stores under, and each value with a name of its own, if any."""
    data, name, previous = scan.data, b"", b""
    values: list[tuple[bytes, Value | None]] = []
    places: list[Value] = []
    for at, word in words:
        flag = _FLAG.match(data, at)
        if flag and data[at : at + 2] in store.flags.split() and word.after > at + 2:
            flag = _SHORT_FLAG.match(data, at)
        elif flag and not flag[2]:
            previous = b"" if _SWITCHES.fullmatch(flag[1]) else flag[1]
            continue
        if flag:
            previous = flag[1]
            word = argument(Site(scan, b"", at, 0, head, value_at=flag.end())) or word
        text = data[word.start : word.end]
        pair = _PAIR.match(text) if store.pairs or previous == b"--from-literal" else None
        if previous in store.flags.split():
            is_prose = not (name or flag or word.quote or is_flag_value(previous, text))
            values += [] if is_prose else [(b"", word)]
        elif pair:
            inner = word._replace(start=word.start + pair.end())
            values.append((pair[1], (not word.quote and quoted(data, inner.start)) or inner))
        elif (not previous and not name) or previous in _NAME_FLAGS:
            name = text if _NAME.fullmatch(text) else name
        places += [] if previous else [word]
        previous = b""
    if store.place is not None and not values and len(places) > abs(store.place):
        word = places[store.place]
        text = data[word.start : word.end]
        if word.quote or (b"=" not in text.rstrip(b"=") and is_flag_value(b"", text)):
            return name if store.place else b"", [(b"", word)]
    return name, values


# A Kubernetes Secret, in YAML or JSON, with or without an editor's line numbers.
_MARGIN = rb"(?:[ \t]*+\d++(?:\t|\xe2\x86\x92)|\+)?"
_DATA_BLOCK = re.compile(
    rb"""(?m)^%b( *+)"?(?:data|stringData)"?:[ \t{]*+\r?\n((?:%b\1 [^\n]*+\n?|%b\r?\n)++)"""
    % (_MARGIN, _MARGIN, _MARGIN)
)
_MEMBER = re.compile(rb"""(?m)^%b( ++)"?([\w.-]++)"?: ++(?!#)""" % _MARGIN)
_BLOCK_SCALAR = re.compile(
    rb"%b( ++)\S++ ++[|>][-+]?\r?\n%b\1 ++([^\r\n]++(?:\r?\n%b\1 [^\r\n]*+)*+)" % ((_MARGIN,) * 3)
)
_DATA_OBJECT = re.compile(rb'\\?"(?:data|stringData)\\?": ?\{([^{}\n]*+)\}')
_JSON_MEMBER = re.compile(rb'"([\w.-]++)\\?": ?(?=\\?")')
_OTHER_DOCUMENT = re.compile(rb"""(?m)^%b(?:---|[ -]*+"?apiVersion"?:)|\A\Z""" % _MARGIN)
_MAX_DOCUMENT = 1 << 16


def _manifest(scan: Scan, start: int, end: int) -> None:
    data = scan.data
    first = max(start - _MAX_DOCUMENT, scan.read_to.get("manifest", 0))
    if first > start:
        return
    first = max([first, *(found.end() for found in _OTHER_DOCUMENT.finditer(data, first, start))])
    following = _OTHER_DOCUMENT.search(data, end, end + _MAX_DOCUMENT)
    last = scan.read_to["manifest"] = following.start() if following else end + _MAX_DOCUMENT
    for block in _DATA_BLOCK.finditer(data, first, last):
        for member in _MEMBER.finditer(data, *block.span(2)):
            _take(scan, member[2], _member_value(data, member))
    for block in _DATA_OBJECT.finditer(data, first, last):
        for member in _JSON_MEMBER.finditer(data, *block.span(1)):
            _take(scan, member[1], quoted(data, member.end()))


def _member_value(data: bytes, member: re.Match[bytes]) -> Value:
    at = member.end()
    if block := _BLOCK_SCALAR.match(data, member.start()):
        return Value(block.start(2), block.end(2), block.end(2))
    return quoted(data, at) or Value(at, line_end(data, at), line_end(data, at))


def _take(scan: Scan, name: bytes, value: Value | None, trust: int = NEVER) -> None:
    Site(scan, name, -len(name), trust or _trust(name, True), b"").take(value)


def stored_keys(document: dict[Any, Any]) -> tuple[str, ...]:
    """The members of a parsed document that hold its secrets."""
    if document.get("kind") == "Secret":
        return "data", "stringData"
    if document.get("sensitive") is True:  # one of Terraform's outputs
        return ("value",)
    return ("Value",) if document.get("Type") == "SecureString" else ()


_RESOURCE = re.compile(rb"(?:[^{}]|\{[^{}]{0,2048}+\}){0,4096}+")
_ATTRIBUTE = re.compile(
    rb"""(?m)(?:^|\\?[{,])%b[ \t]*+\\?"?((?i:(?:plaintext_)?value)|secret_data)\\?"?"""
    rb"""[ \t]*+[=:][ \t]*+(?=\\?")""" % _MARGIN
)


def _resource(scan: Scan, start: int, end: int) -> None:
    """A Terraform resource that is a secret, or a parameter whose type says so."""
    data = scan.data
    if start < scan.read_to.get("resource", 0):
        return
    opening = end - 1 if data[end - 1] == ord("{") else data.rfind(b"{", max(0, start - 512), start)
    if opening >= 0 and (body := _RESOURCE.match(data, opening + 1)):
        scan.read_to["resource"] = body.end()
        for found in _ATTRIBUTE.finditer(data, opening, body.end()):
            _take(scan, found[1], quoted(data, found.end(), MAX_LINE_BREAKS))


_BASE64 = re.compile(rb"[A-Za-z0-9+/]++={0,2}")
_BARE_WORD = re.compile(rb"""[^\s"']++""")
_WRITTEN = re.compile(rb"%b *+(?:>|\| *+(?:sudo )?tee) *+[\"']?([^\s\"';&|)]++)" % stdin.PRINTED)


def _secret_file(scan: Scan, start: int, end: int) -> None:
    """echo X > db_password.txt"""
    first = max(start - _MAX_COMMAND, scan.read_to.get("file", 0))
    scan.read_to["file"] = start
    for found in _WRITTEN.finditer(scan.data, first, end + 256):
        if found.start() > start:
            break
        group = next(number for number in (1, 2, 3) if found[number] is not None)
        if is_secret_file(found[4]) and not re.search(rb" |=.*[^=]", found[group]):
            name = found[4].rpartition(b"/")[2]
            _take(scan, name, Value(*found.span(group), found.end(group)))


def _registry_login(scan: Scan, start: int, end: int) -> None:
    """Docker's config.json and .npmrc keep user:password in base64."""
    found = _BASE64.match(scan.data, end - 16)
    if found and end > scan.taken_to and len(found[0]) % 4 == 0:
        _take(scan, b"auth", Value(*found.span(), found.end()), POSSIBLE)


def _pgpass(scan: Scan, start: int, end: int) -> None:
    """host:port:database:user:password"""
    if found := _BARE_WORD.match(scan.data, end):
        _take(scan, b"password", Value(end, found.end(), found.end()), PASSWORD)


RULES = (
    *(Rule(rb"(?:%b)[ \t\r\n]" % store.command, partial(_command, store)) for store in _STORES),
    Rule(rb"""(?:[ "']>|tee ) ?["']?[\w./~$-]{0,24}(?:secret|token|pass|key)""", _secret_file),
    Rule(rb"""kind\\?"?: ?\\?["']?Secret[^\w]""", _manifest),
    Rule(rb'resource "\w{1,40}_secret(?:_version)?" "[\w-]{1,64}" \{', _resource),
    Rule(rb"""[Tt]ype\\?"? {0,16}[:=] ?\\?"SecureString|SecureString =\n""", _resource),
    Rule(rb'"sensitive\\?": ?true', _resource),
    Rule(rb'(?:"auth\\?": ?\\?"|_auth ?= ?"?)[A-Za-z0-9+/]{16}', _registry_login),
    Rule(rb"[a-z0-9*]:(?:[56]43\d|\*):[\w*-]{1,40}:[\w*.@-]{1,40}:", _pgpass),
)
