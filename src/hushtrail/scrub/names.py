"""Which names are a secret's."""

import re

from hushtrail.scrub.spans import DOUBTFUL, LIKELY, NEVER, PASSWORD, POSSIBLE

_PASSWORDS = frozenset((b"password", b"passwd", b"passphrase", b"pgpassword", b"sshpass"))
_SECRETS = frozenset((b"secret", b"secrets", b"token", b"credential", b"credentials", b"apikey"))
_NEED_COMPANY = frozenset((b"key", b"pass"))
_FORMS = frozenset((b"string", b"value", b"phrase"))
# A key of these kinds finds something; it unlocks nothing.
_LOOKUPS = re.compile(
    rb"primary|foreign|sort|cache|partition|row|object|idempotency|unique|index|lookup"
    rb"|group|map|dict|hash|routing|s3|issue|project|range|item|record|dedupe?|storage|i18n"
    rb"|anon|site|trailer|translation|label|meta|metadata|field|column|shard|context"
)
_PUBLIC = frozenset((b"public", b"pub", b"publishable"))
# A token of these kinds marks a place or a request. Nobody rotates it.
_MARKERS = re.compile(rb"page|next|continuation|pagination|cursor|sync|resume|[cx]srf|cancellation")
# After a secret's word, these make the name that of a fact about the secret, or about a test.
_FACTS = re.compile(
    rb"rates?|counts?|usage|threshold|limit|budget|total|cost|size|length|ttl|timeout|lifetime"
    rb"|expir(?:y|es|ation)|at|ms|seconds|type|mode|format|policy|store|helper|provider|enabled"
    rb"|required|set"
)
_IDS = re.compile(
    rb"ids?|sha\d*|commit|hash|digest|fingerprint|version|name|bucket|user|host|address|arn|prefix"
)
# These only say which one it is: DB_PASSWORD_PROD.
_VARIANTS = re.compile(rb"prod(?:uction)?|staging|dev|live|old|new|value|v?\d{1,2}")
_SETTINGS = re.compile(
    rb"(?:host|user|db)name|login|email|port|region|env(?:ironment)?|database|namespace|url|uri|file"
    rb"|path|dir|date|time(?:stamp)?|created|updated|uid|etag|accessor|metadata|tags|labels|stages"
    rb"|duration|policies|domain|endpoint|issuer|audience|scopes?|header|ref|c|crc\d*"
)
_LISTS_OF_SECRETS = (b"passwd", b"secrets", b"credentials", b"git-credentials")
_HAS_LOGIN = re.compile(rb"db|database|pg|\w*sql|redis|mongo|smtp|e?mail|ftp|ssh|admin|root|user")
_UNLOCKS = re.compile(
    rb"api|secret|access|private|auth|signing|encryption|master|license|account|app|client|service"
)
_PARTS = re.compile(rb"[^_.-]+")
_WORDS = re.compile(rb"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")
_FILE = re.compile(
    rb"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|[ch]|cpp|sh|md|txt|json|ya?ml|toml|html|env"
    rb"|ini|cfg|conf|xml|log|pem|tf)\Z"
)

# RE2. It lets through every name that counts, and few others.
TRIGGER = (
    rb"(?:(?:(?i:passw(?:or)?d\d?|passphrase|secrets?|token|credentials?|apikey|sshpass|pwd)"
    rb"|KEY|PASS|[_.-](?i:key|pass)|[A-Za-z0-9](?:Key|Pass))(?:[_.-][\w.-]{0,96})?"
    rb"|\b(?i:key|pass)[_.-][\w.-]{1,96})"
)


def words_in(name: bytes) -> list[bytes]:
    return [word.lower() for word in _WORDS.findall(name)]


def trust_in(name: bytes) -> int:
    """NEVER unless this is a secret's name; otherwise how surely its value is the secret itself."""
    parts = _PARTS.findall(name)
    company = len(parts) > 1 or name.isupper()
    last = len(parts) - 1 - (len(parts) > 1 and bool(_VARIANTS.fullmatch(parts[-1].lower())))
    trust = NEVER
    for index, part in enumerate(parts):
        words = words_in(part)
        earlier = [word.lower() for word in parts[:index]] + words[:-1]
        found = _trust_in_word(part.lower(), earlier, company)
        if not found and len(words) > 1:
            found = _trust_in_word(words[-1], earlier, True)
        if not found and len(words) > 2 and words[-2] + words[-1] in _PASSWORDS:
            found = PASSWORD
        # In TOKEN_URL the secret's word only describes another.
        trust = max(trust, found if index >= last else min(found, POSSIBLE))
    return DOUBTFUL if trust == POSSIBLE and names_no_secret(name) else trust


def names_fact(name: bytes) -> bool:
    """Whether it names a measure or a switch: pass_rate, token_usage, password-store."""
    return any(_FACTS.fullmatch(word) for word in words_in(name)[-1:])


def names_no_secret(name: bytes) -> bool:
    """Whether even a random value under this name is a fact, an id or meant for the public."""
    words = words_in(name)
    is_id = any(_IDS.fullmatch(word) for word in words[-1:])
    return is_id or names_fact(name) or not _PUBLIC.isdisjoint(words)


def is_setting(name: bytes) -> bool:
    """Whether it names something that is kept beside secrets, such as a host or a user."""
    return names_no_secret(name) or any(_SETTINGS.fullmatch(word) for word in words_in(name)[-1:])


def is_secret_file(path: bytes) -> bool:
    """Whether a file of this name holds one bare secret: /run/secrets/db, .vault-token."""
    folder, _, name = path.replace(b"\\", b"/").rpartition(b"/")
    stem = name.removesuffix(b".txt").strip(b".")
    if is_file(b"." + stem) or is_setting(stem) or stem.lower() in _LISTS_OF_SECRETS:
        return False
    is_key = stem.endswith((b"master.key", b"_key", b"-key"))
    return trust_in(stem) >= LIKELY or is_key or folder.endswith(b"/run/secrets")


def names_credential(name: str) -> bool:
    """The best guess where there is only a name, as in the first scrub's manifests."""
    trust = trust_in(name.encode())
    if name in ("PASS", "id-token"):  # a test's result, and a workflow's permission
        return False
    return trust >= LIKELY or (trust == POSSIBLE and name.isupper())


def is_chosen(name: bytes) -> bool:
    """Whether a person may have made its value up, where a token or a key is issued."""
    words = words_in(name)
    if b"pass" in words[-2:]:  # a compiler and a renderer have passes too
        return name.isupper() or any(_HAS_LOGIN.fullmatch(word) for word in words)
    return b"secret" in words[-2:]


def _trust_in_word(word: bytes, earlier: list[bytes], company: bool) -> int:
    if word.rstrip(b"0123456789") in _PASSWORDS or (word == b"pwd" and earlier[-1:] == [b"mysql"]):
        return PASSWORD
    if word == b"token" and earlier and _MARKERS.fullmatch(earlier[-1]):
        return DOUBTFUL
    if word in _SECRETS:
        return LIKELY
    if word not in _NEED_COMPANY or not company:
        return NEVER
    if word == b"pass":
        return LIKELY
    if earlier and earlier[-1] in _PUBLIC:
        return NEVER
    if earlier and _UNLOCKS.fullmatch(earlier[-1]):
        return LIKELY
    return DOUBTFUL if earlier and _LOOKUPS.fullmatch(earlier[-1]) else POSSIBLE


def trust_in_flag(flag: bytes) -> int:
    """The same for a long flag, of which only the last word counts, or the one before a form."""
    words = words_in(flag)
    if not words or words[0] in (b"with", b"no"):
        return NEVER
    company = len(words) > 1 or flag.isupper()
    if company and words[-1] in _FORMS:
        words.pop()
    return _trust_in_word(words[-1], words[:-1], company) if words else NEVER


def is_file(name: bytes) -> bool:
    """Whether this is a file's name, such as the secrets.py before a line that grep found."""
    return _FILE.search(name) is not None
