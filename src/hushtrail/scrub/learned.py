"""The secrets that one run has shown, so that they also go where nothing gives them away."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from hushtrail.scrub.forms import FormIndex
from hushtrail.scrub.looks import is_mixed, is_random
from hushtrail.scrub.spans import CERTAIN, DOUBTFUL, PASSWORD, POSSIBLE, Scan

MIN_SIZE, MAX_SIZE = 8, 4096
MAX_SECRETS, MAX_BYTES = 4096, 1 << 20
_FLOOD = 64  # more values than this under one name, or in one text

_PLACE = re.compile(
    rb"[a-z][a-z0-9+.-]*://.*|arn:.*|[A-Za-z]:[\\/].*|[.~]{1,2}/.*|/(?:[a-z._-]+|Users)(?:/.*)?"
    rb"|(?:[\w.+-]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:[a-z]{2,12}|\d{1,3})(?::\d+)?(?:/.*)?"
    rb"|[\w./-]+\.[a-z]{2,4}|\d{4}-\d\d-\d\d.*"
)
_IDENTIFIER = re.compile(rb"[0-9a-fA-F-]+|[a-z]+_[A-Za-z0-9]+|[0-9A-Z]{26}")
_WORDS = re.compile(rb"(?:[A-Za-z]+\d{0,2}|\d+)(?:[ _./:-]+(?:[A-Za-z]+\d{0,2}|\d+))+")
_COMMON = re.compile(
    rb"(?i)(?:passw[o0]rd|p@ssw[o0]rd|changeme|secret|admin|test|example|postgres|qwerty|token)?"
    rb"(?:0?1234?5?6?7?8?9?0?|\d?)!?|(.)\1*|your[_ -][a-z_ -]+"
)
_CAMEL_CASE = re.compile(rb"[a-z]*+(?:[A-Z][a-z]++)++")
_CAPITALISED_WORD = re.compile(rb"[A-Z](?=[a-z]*[aeiou]|(?<=[AEIOU]))[a-z]{2,}")
_CODE = re.compile(rb"[A-Za-z_][A-Za-z_.]*[(\[].*[)\]][,;]?")


def is_learnable(value: bytes, trust: int) -> bool:
    """An ordinary value must not be learned: it would vanish from the rest of the run."""
    if not trust or not MIN_SIZE <= len(value) <= MAX_SIZE or b"[REDACTED:" in value:
        return False
    if trust == CERTAIN or (trust == PASSWORD and b"." in value and _is_generated_word(value)):
        return True
    if _COMMON.fullmatch(value) or _PLACE.fullmatch(value[:256]) or _CODE.fullmatch(value):
        return False
    if trust == DOUBTFUL and _IDENTIFIER.fullmatch(value):
        return False
    if trust <= POSSIBLE:
        return len(value) >= 12 and b" " not in value and is_random(value) and not _is_title(value)
    if trust == PASSWORD and (len(value) >= 16 or is_mixed(value)):
        return True
    if value.isalpha():
        return len(value) >= 16 and not _CAMEL_CASE.fullmatch(value)
    return is_random(value) or not _WORDS.fullmatch(value)


def _is_generated_word(value: bytes) -> bool:
    """Whether it is random, even if a dot in it makes it look like a file's name."""
    stem = value.partition(b".")[0]
    return stem.isalnum() and not stem.islower() and is_random(stem) and not _is_title(stem)


def _is_title(value: bytes) -> bool:
    """Whether it is mostly words, as OAuth2PasswordBearer is."""
    words = _CAPITALISED_WORD.findall(value)
    letters = len(value.translate(None, b"0123456789"))
    return len(words) > 1 and sum(map(len, words)) * 4 >= letters * 3


def _readings(value: bytes) -> set[bytes]:
    """What the secret itself may be, given how it was written."""
    return {
        value,
        value.partition(b" #")[0].rstrip(b" .,;").strip(b"\"'"),
        unquote_to_bytes(value),
        re.sub(rb"\\([^a-z])", rb"\1", value),
    }


class _Origin(NamedTuple):
    name: bytes  # or the kind, for a secret that had none
    text: int
    trust: int


class Learned:
    """A bounded set of secrets, held in memory only. A pickle has the secrets without the index."""

    __slots__ = ("_index", "_secrets", "_size", "added", "forgot", "texts")

    def __init__(self) -> None:
        self._secrets: dict[bytes, _Origin] = {}
        self._index = FormIndex()  # of the first secrets; the rest are added at the next search
        self._size = 0
        self.added = 0
        self.texts = 0  # the caller counts them, so that a flood in one can be told
        self.forgot = False

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        return None, {name: getattr(self, name) for name in self.__slots__} | {
            "_index": FormIndex()
        }

    def learn(self, value: bytes, trust: int, name: bytes) -> None:
        if len(value) > MAX_SIZE:
            return
        origin = _Origin(name[-32:].translate(None, b"0123456789"), self.texts, trust)
        if known := self._secrets.get(value):
            if trust > known.trust:
                self._secrets[value] = origin
            return
        for secret in sorted(_readings(value)):
            if secret not in self._secrets and is_learnable(secret, trust):
                self._secrets[secret] = origin
                self._size += len(secret)
                self.added += 1
        if len(self._secrets) > MAX_SECRETS or self._size > MAX_BYTES:
            self._make_room()

    def _make_room(self) -> None:
        """Forget a part of what came in floods. Only if there were none do other secrets go."""
        origins = list(self._secrets.values())
        by_both = Counter(origin[:2] for origin in origins)
        by_name = Counter(origin.name for origin in origins)
        by_text = Counter(origin.text for origin in origins)

        def worth(place: int) -> tuple[bool, bool, int, bool, int]:
            name, text, trust = origins[place]
            has_rare_name = by_name[name] <= _FLOOD
            is_alone = has_rare_name and by_text[text] <= _FLOOD
            # Among equals, the first and the latest are the likeliest to be used again.
            from_middle = abs(2 * place - len(origins))
            return by_both[name, text] <= _FLOOD, is_alone, trust, has_rare_name, from_middle

        secrets = list(self._secrets)
        for place in sorted(range(len(secrets)), key=worth):
            if len(self._secrets) <= MAX_SECRETS * 3 // 4 and self._size <= MAX_BYTES * 3 // 4:
                break
            del self._secrets[secrets[place]]
            self._size -= len(secrets[place])
        self._index, self.forgot = FormIndex(), True

    def occurs_in(self, data: bytes) -> bool:
        return any(self._find(data))

    def read(self, scan: Scan) -> None:
        for start, end in self._find(scan.data):
            scan.take(start, end, "learned")

    def _find(self, data: bytes) -> Iterator[tuple[int, int]]:
        if not self._secrets or len(data) < MIN_SIZE:
            return iter(())
        if len(self._index) < len(self._secrets):
            for secret in islice(self._secrets, len(self._index), None):
                self._index.add(secret)
        return self._index.find(data)
