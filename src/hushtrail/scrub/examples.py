"""Values that were made up: samples in docs, fixtures in tests and the defaults of software."""

import re
from base64 import urlsafe_b64decode
from contextlib import suppress
from string import ascii_lowercase

from hushtrail.scrub.names import words_in

# Whoever puts one of these in a value says that it is not the real one.
_STAND_INS = (
    b"your example examples sample dummy fake mock mocked stub placeholder redacted test testing"
    b" demo todo fixme changeme change replace replaceme insert here invalid wrong bogus expired"
    b" foo foobar insecure unused not"
).split()
# These are what people reach for when they need any value. Real, weak passwords have them too.
_STOCK = (
    *_STAND_INS,
    *(
        b"password passwd pass pwd pw secret token key api auth access refresh bearer jwt session"
        b" client private value string user admin root my the some a an new old other super top"
        b" very secure strong long good bad valid correct real live prod production dev local"
        b" cred creds credential credentials tokens"
        b" default source target bar baz abc xyz sk pk tok ghp pat id db app hash hashed plain"
    ).split(),
)
_STAND_IN_WORDS = frozenset(_STAND_INS)
_STOCK_WORD = b"|".join(sorted(_STOCK, key=lambda word: -len(word)))
_ONLY_STOCK = re.compile(rb"(?:%b|\d|[\W_]){1,40}+" % _STOCK_WORD)
_GLUED_STAND_IN = re.compile(rb"(?:my)?(?:your|test|fake|dummy|wrong|change)(?:%b)" % _STOCK_WORD)
_DIGITS_FOR_LETTERS = bytes.maketrans(b"013457@$", b"oieastas")
_DEFAULT = re.compile(
    rb"(?i)(?:my|db)?_?(?:p[a@]ssw[o0]rd|passwd|pass|secret|admin|root|user|guest|postgres(?:ql)?"
    rb"|mysql|redis|mongo|minio(?:admin)?|rabbitmq|neo4j|elastic|changeit|default|required|optional"
    rb"|hidden|empty|unset|disabled|value|token|username)|(.)\1*|[\W_]+"
)
_GRAMMAR = re.compile(
    rb"(?i)\b(?:the|an?|is|are|was|be|to|of|for|from|in|on|with|or|and|if|must|see|use|via|only"
    rb"|same|set|password|secret)\b|[(`:?]|(?-i:\A[A-Z][a-z]* [a-z])"
)

_ALPHABETS = (ascii_lowercase.encode(), b"01234567890", b"9876543210")
_IN_ORDER = {row[at : at + 3] for row in _ALPHABETS for at in range(len(row) - 2)}
_FILLER = re.compile(
    rb"(.)\1{3,}|deadbeef|cafebabe|%b" % b"|".join(word for word in _STOCK if len(word) > 3)
)
_SAYS_SAMPLE = re.compile(rb"EXAMPLE|[Ee]xample|(?i:placeholder|redacted|your[_-])|x{8}|X{8}")
_SAMPLE_CLAIMS = re.compile(rb'"John Doe"|"supabase-demo"|"role": ?"anon"')


def is_stand_in(value: bytes) -> bool:
    """Whether it says so itself: your-api-key, dummy, not-for-production."""
    words = (word.rstrip(b"0123456789") for word in words_in(value[:256]))
    return any(word in _STAND_IN_WORDS or _GLUED_STAND_IN.match(word) for word in words)


def is_stock(value: bytes) -> bool:
    """Whether it is nothing but stock words and numbers: my-token, SuperSecret123, s3cret."""
    text = value[:256].lower()
    if not text.strip(b"0123456789"):
        return is_filled(text)
    spelled = text.rstrip(b"0123456789!").translate(_DIGITS_FOR_LETTERS)
    return len(text.translate(None, b"0123456789")) + 8 > len(text) and bool(
        _ONLY_STOCK.fullmatch(text) or _ONLY_STOCK.fullmatch(spelled)
    )


def is_default(value: bytes) -> bool:
    """A password that comes with the software, or a word about one. All the world knows it."""
    return _DEFAULT.fullmatch(value) is not None


def is_sentence(value: bytes) -> bool:
    return _GRAMMAR.search(value) is not None


def is_filled(value: bytes) -> bool:
    """Whether it was typed to fill a length: repeats, runs such as abcdef, and stock words."""
    if _SAYS_SAMPLE.search(value):
        return True
    text = value[:256].lower()
    rest = _FILLER.sub(b"", text)
    runs = {at for at in range(len(rest) - 2) if rest[at : at + 3] in _IN_ORDER}
    left = len(rest) - len({at + step for at in runs for step in range(3)})
    return left < 12 and left * 2 < len(text)


def is_sample_token(token: bytes) -> bool:
    """Whether a value in a vendor's shape, or a JWT, is one for show or for the public."""
    if not token.startswith(b"ey") or token.count(b".") != 2:
        return is_filled(token)
    _, claims, signature = token.split(b".")
    with suppress(ValueError):
        if _SAMPLE_CLAIMS.search(urlsafe_b64decode(claims + b"==")):
            return True
    return len(signature) < 20 or is_filled(signature)
