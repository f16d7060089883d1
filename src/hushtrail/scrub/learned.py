"""The secrets that one run has shown, so that they also go where nothing gives them away."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from hushtrail.scrub.forms import FormIndex
from hushtrail.scrub.looks import is_generated, is_mixed, is_place, is_random, is_words
from hushtrail.scrub.spans import CERTAIN, PASSWORD, Scan

MIN_SIZE, MAX_SIZE = 8, 4096
MAX_SECRETS, MAX_BYTES = 4096, 1 << 20
_FLOOD = 64  # more values than this under one name, or in one text

_COMMON = re.compile(
    rb"(?i)(?:passw[o0]rd|p@ssw[o0]rd|changeme|secret|admin|test|example|postgres|qwerty|token)?"
    rb"(?:0?1234?5?6?7?8?9?0?|\d?)!?|(.)\1*|your[_ -][a-z_ -]+"
)
_HUMP = re.compile(rb"\A[a-z]++[A-Z][a-z]")
_CAMEL_CASE = re.compile(rb"[a-z]*+(?:[A-Z][a-z]++)++")


def is_distinct(secret: bytes, trust: int) -> bool:
    """A secret that is also an ordinary word is not learned: it would vanish from the whole run."""
    if not MIN_SIZE <= len(secret) <= MAX_SIZE or b"[REDACTED:" in secret:
        return False
    if trust == CERTAIN or is_generated(secret):
        return True
    if _COMMON.fullmatch(secret) or is_place(secret):
        return False
    if trust == PASSWORD and (len(secret) >= 16 or is_mixed(secret) or _HUMP.search(secret)):
        return True
    if secret.isalpha():
        return len(secret) >= 16 and not _CAMEL_CASE.fullmatch(secret)
    return is_random(secret) or not is_words(secret)


def _readings(value: bytes) -> set[bytes]:
    """What the secret itself may be, given how it was written."""
    return {
        value,
        unquote_to_bytes(value),
        re.sub(rb"\\([^a-z])", rb"\1", value),
    }


class _Origin(NamedTuple):
    name: bytes  # or the kind, for a secret that had none
    text: int
    trust: int
    secret: bytes  # of which this is a reading


class Learned:
    """A bounded set of secrets, held in memory only."""

    __slots__ = ("_index", "_secrets", "_size", "added", "forgot", "texts")

    def __init__(self) -> None:
        self._secrets: dict[bytes, _Origin] = {}
        self._index = FormIndex()  # of the first secrets; the rest are added at the next search
        self._size = 0
        self.added = 0
        self.texts = 0  # the caller counts them, so that a flood in one can be told
        self.forgot = False

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        """With its index whole, so that the process that takes it in need not build it."""
        self._complete_index()
        return None, {name: getattr(self, name) for name in self.__slots__}

    def secrets(self) -> set[bytes]:
        return {origin.secret for origin in self._secrets.values()}

    def knows(self, value: bytes, trust: int) -> bool:
        return value in self._secrets and self._secrets[value].trust >= trust

    def learn(self, secret: bytes, written: bytes, trust: int, name: bytes) -> None:
        """Take in a sure secret. As it was written, it may have had more to it, such as a dot."""
        if not is_distinct(secret, trust):
            return
        origin = _Origin(name[-32:].translate(None, b"0123456789"), self.texts, trust, secret)
        for reading in sorted({secret, *(_readings(written) if len(written) <= MAX_SIZE else ())}):
            if known := self._secrets.get(reading):
                if trust > known.trust:
                    self._secrets[reading] = origin._replace(secret=known.secret)
            elif reading == secret or is_distinct(reading, trust):
                self._secrets[reading] = origin
                self._size += len(reading)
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
            name, text, trust, _ = origins[place]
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
        return bool(self._secrets) and any(self._find(data))

    def read(self, scan: Scan) -> None:
        for start, end, reading in self._find(scan.data):
            scan.learned.setdefault((start, end), self._secrets[reading].secret)
            scan.take(start, end, "learned")

    def _find(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        if not self._secrets or len(data) < MIN_SIZE:
            return iter(())
        self._complete_index()
        return self._index.find(data)

    def _complete_index(self) -> None:
        if len(self._index) < len(self._secrets):
            for secret in islice(self._secrets, len(self._index), None):
                self._index.add(secret)
