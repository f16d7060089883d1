"""Which removals are surely secrets: values that a person would rotate.

The rules remove more than that, since a leak costs more than a needless removal. Only what is sure
here is learned, fingerprinted and listed. It goes by the value, its name and the line around it.
"""

import re
from urllib.parse import unquote_to_bytes

from hushtrail.scrub import context, examples
from hushtrail.scrub.looks import is_generated, is_mixed, is_place, is_words
from hushtrail.scrub.markers import is_in_marker
from hushtrail.scrub.names import is_chosen, words_in
from hushtrail.scrub.placeholders import ENVIRONMENT_READ, is_code
from hushtrail.scrub.spans import CERTAIN, DECLARED, DOUBTFUL, PASSWORD, POSSIBLE, Scan, Span

MAX_VALUE = 16384
_KEY_LINE = re.compile(rb"[A-Za-z0-9+/]{40,}")
_WORD = re.compile(rb"""(?<![^\s"'`])[\w+/=.~-]{12,}+(?![^\s"'`,;])""")
_COMMENT = re.compile(rb"[ \t](?:#|//)")
_CODE_COMMENT = re.compile(rb"\s*+(?:\d++(?:\t|\xe2\x86\x92)\s*+)?[+-]?(?://|/\*) ")
_CALL = re.compile(rb"""[A-Za-z_][\w.:]*+(?:<[\w, ]+>)?[(\[](?:["'].*|[\w., ()\[\]]*[)\]])""")
_COMPARISON = re.compile(rb"\w [=!]==? [\w\"']")
_LOOKUP = re.compile(rb"""[A-Za-z_][\w.]*+[(\[](?:["']|\w++, )""")
_BUILT = re.compile(  # put together from other values when the program runs
    rb"\$\{\{? ?[\w.]++[}:( ]|\$\([a-z]++[ )]|\{\{ ?[\w.]++[ }]|\A<[\w -]++>|\A![a-z]++ "
    rb"|(?:\A|[:/_-])(?:\$[A-Z_]{3,}+\b|\{[a-z_]++\}|%[sv]\b)|\[REDACTED:"
    rb"|\A\{[a-z_][\w.]*+\(|\[[^\]]{0,40}(?:a-z|0-9|-\\x)"
)
_DOCUMENT = re.compile(rb"""\\n|\A\[?\{\\?"\w++\\?":""")  # several lines, or JSON
_PATH = re.compile(rb"[a-z]://|\A[.~]{0,2}/[a-z._-]++(?:/|\Z)")
_FOR_THE_PUBLIC = re.compile(rb"phc_|pk_(?:live|test)_|pk-lf-|pk\.eyJ|0x[0-9a-fA-F]{40}\Z")
_VARIABLE = re.compile(
    rb"[A-Z][A-Z0-9]*+(?:_[A-Z][A-Z0-9]*+)++|[a-z]++\d*+(?:[A-Z][a-z]{2,}+)++|!++[a-z]\w*+"
    rb"|[a-z][A-Za-z]*+(?:[?!]?\.[a-z_][A-Za-z_]*+)++"
)
# Names in cryptographic code have so many digits that they pass for random.
_CRYPTO_NAME = re.compile(
    rb"[\w.]{0,80}(?:P(?:rivate|ublic)Key|[Cc]redentials)[A-Za-z]*+\(?|[a-z_]++(?:\.[a-z_]++){2,}+\w*+"
)
_CAPITALISED_WORDS = re.compile(rb"[A-Z]{0,5}(?:[A-Z][a-z]{2,}+){2,}+")
_PASSWORD_WORDS = frozenset((b"password", b"passphrase", b"passwd", b"pwd"))
_VARIABLE_WORDS = _PASSWORD_WORDS | {
    b"pass",
    b"pw",
    b"secret",
    b"hash",
    b"input",
    b"value",
    b"field",
}
_CAMEL_CASE = re.compile(rb"[a-z]++(?:[A-Z][a-z]++)++")
_CLOSES = re.compile(rb"\s*+(?:\d++(?:\t|\xe2\x86\x92)\s*+)?[)}]")
_DECLARED = re.compile(rb"\b(?:const|let|var|val|final|static|return|assert|expect)\b|[({]|\w\.\Z")
_GIVES = re.compile(rb"""[ \t]*+[:=][\w &:=]*+\\*+["'`]?""")
_ENDS_MEMBER = re.compile(rb"""["'`]?[,;)}\]]""")


def secret_in(scan: Scan, span: Span) -> bytes | None:
    """The secret that a span holds, the same however it was written; None if there is doubt."""
    start, end, kind, trust = span
    if kind == "learned":
        return scan.learned[start, end]
    if trust <= DOUBTFUL or is_in_marker(scan.data, start, end):
        return None
    value = scan.data[start : min(end, start + MAX_VALUE)]
    if trust == DECLARED:
        return value
    if kind == "private_key":
        lines = _KEY_LINE.findall(value.replace(b"\\n", b"\n").replace(b"\\/", b"/"))
        is_real = any(not examples.is_filled(line) for line in lines)
        return b"".join(lines) if is_real else None
    if trust == CERTAIN:
        return None if examples.is_sample_token(value) else value
    if kind == "bearer" and b"..." in scan.data[end - 3 : end + 3]:
        return None  # only its start, as docs show one
    if kind == "connection_string" and scan.data.endswith(b"/%b:" % value, 0, start):
        return None  # app:app@, as development databases are set up
    value = unquote_to_bytes(value) if kind == "connection_string" else _bare(value)
    return value if _is_sure(scan, span, value) else None


def _bare(value: bytes) -> bytes:
    """A value that ran to the end of its line, less the words and punctuation around it."""
    if b" " in value or b"(" in value:
        value = _COMMENT.split(value, maxsplit=1)[0]
        if b" " in value.strip() or _CALL.fullmatch(value):
            words = (word for word in _WORD.findall(value) if not is_place(word))
            value = next((word for word in words if is_generated(word)), value)
    return value.rstrip(b" \t.,;").strip(b"\"'")


def _is_sure(scan: Scan, span: Span, value: bytes) -> bool:
    if (
        len(value) < 4
        or _BUILT.search(value)
        or _PATH.search(value)
        or _FOR_THE_PUBLIC.match(value)
    ):
        return False
    if span.start not in scan.settings and _CRYPTO_NAME.fullmatch(value):
        return False
    if is_generated(value) and not (b" " in value or _CALL.fullmatch(value)):
        if span.trust == POSSIBLE and len(value) < 12:
            return False
        named_like_file = span.trust == PASSWORD and is_generated(value.partition(b".")[0])
        return named_like_file or not (is_place(value) or examples.is_filled(value))
    if span.trust == POSSIBLE or examples.is_stand_in(value) or _DOCUMENT.search(value):
        return False
    name_at, name = scan.names.get(span.start, (-1, scan.settings.get(span.start, b"")))
    in_code = _is_in_code(scan.data, name_at, name, span)
    if span.trust == PASSWORD or is_chosen(name):
        in_dotenv = span.start in scan.settings and name.isupper()
        if not in_code and _is_phrase(scan.data, span, value):
            return True
        return _is_password(value, name, in_code, in_dotenv)
    if len(value) < 8 or _is_source(value) or is_place(value):
        return False
    if examples.is_stock(value):  # as a weak password is, unless it is short enough for a trial
        is_fixture = in_code or scan.data.startswith(b"',", span.end)
        return not is_fixture and is_mixed(value, 16) and b"/" not in value
    if value.isalpha() or value.isdigit():
        return len(value) >= 16 and not _CAPITALISED_WORDS.fullmatch(value)
    return is_mixed(value) and b" " not in value and not (in_code and is_words(value))


def _is_password(value: bytes, name: bytes, in_code: bool, in_dotenv: bool) -> bool:
    """People choose weak ones. What would be a fixture in source code is real in a setting."""
    if examples.is_default(value) or ENVIRONMENT_READ.match(value) or _LOOKUP.match(value):
        return False
    if in_dotenv:
        return True
    is_setting = not in_code and (name.isupper() or b"secret" not in name.lower())
    if len(value) < 6 or (examples.is_stock(value) and not (is_setting and len(value) >= 12)):
        return False
    if _is_source(value):
        return is_setting and name.isupper() and not (value.isupper() or set(value) & set(b"( "))
    if b" " in value and (not is_setting or examples.is_sentence(value)):
        return False
    if is_mixed(value, 6) or value.isdigit():
        return True
    # A label or an enum's member repeats its name, and a translation has other letters.
    is_label = (
        not _PASSWORD_WORDS.union(words_in(name)).isdisjoint(words_in(value)) or not value.isascii()
    )
    return not is_label and (is_setting or (len(value) >= 20 and b"pass" in name.lower()))


def _is_phrase(data: bytes, span: Span, value: bytes) -> bool:
    """myDogRex is a password in a setting. In code, a variable is assigned or ends an object."""
    if span.trust != PASSWORD or not _CAMEL_CASE.fullmatch(value) or examples.is_stock(value):
        return False
    if not _VARIABLE_WORDS.isdisjoint(words_in(value)):
        return False
    return not (data.endswith(b"= ", 0, span.start) or _CLOSES.match(data, span.end))


def _is_source(value: bytes) -> bool:
    if _VARIABLE.fullmatch(value) or _CALL.fullmatch(value) or _COMPARISON.search(value):
        return True
    return (b"(" in value or b"[" in value) and is_code(value)


def _is_in_code(data: bytes, name_at: int, name: bytes, span: Span) -> bool:
    """Whether it is a program's literal, and not a line of settings, JSON or a command."""
    if name_at < 0:  # it has no name, or is a JSON value with no line around it
        return False
    between = data[name_at + len(name) : span.start]
    head = context.line_before(data, name_at)
    if name.isupper() and between[:1] == b"=":  # a setting, unless a comment gives it as an example
        return _CODE_COMMENT.match(head) is not None and data[span.start : span.end].islower()
    if data.endswith(b"--", 0, name_at) or not _GIVES.fullmatch(between):  # a flag, JSON or prose
        return False
    is_member = _ENDS_MEMBER.match(data, span.end) or data[span.end - 1] in b",;"
    if head.endswith(b";"):  # a connection string
        return False
    return bool(is_member or _DECLARED.search(head) or context.open_quote(head))
