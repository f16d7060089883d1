"""The forms that a known secret takes, and an index that finds them at about 1 KB a secret.

The index keeps no form, only anchors: a few bytes of each. Where a text has an anchor, the forms of
its secret are worked out again and compared.
"""

import base64
import json
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, chain
from typing import NamedTuple
from urllib.parse import quote_from_bytes, quote_plus

from hushtrail.scrub.linear import Search, searcher

# Wherever an anchor lies, one of its four words begins at a multiple of four.
_WORD, _ANCHOR = 4, 7
_BLOCK = 4096
# RE2 is quicker than looking up words, but needs 10 KB for each secret.
_MAX_COMPILED, _COMPILED_MEMORY = 96, 2 << 20
_PLAIN_ANCHOR = re.compile(rb"(?<!%)(?<!%.)[A-Za-z0-9]{7}")  # most encodings leave it as it is
_PLAIN = re.compile(rb"[\w.-]+")
_PRINTABLE = re.compile(rb"[ -~]+")
_HTML_SAFE = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}

# base64, openssl and xxd -p break their output into lines, at any point of a secret.
_WRAPPED = rb"(?:[A-Za-z0-9+/]{60,80}\r?\n[ \t]{0,16})+[A-Za-z0-9+/=]+"
# Hex of printable text is decoded, which spares two anchors for nearly every secret.
_HEX_TEXT = rb"(?:[2-7][0-9a-fA-F] ?){8}[0-9a-fA-F ]*(?:\r?\n[ \t]{0,16}[0-9a-fA-F ]+)*"
_HEX = re.compile(rb"[0-9a-fA-F]{16,}")
_PIECE = re.compile(rb"\S+")

_Places = Iterator[tuple[int, int, bytes]]  # each with the secret that stands there


def _forms(secret: bytes) -> set[bytes]:
    """The secret as it is, and in URL, JSON and base64 encodings."""
    forms = {secret}
    for form in _base64_forms(secret):
        forms |= {form, form.replace(b"+", b"-").replace(b"/", b"_")}
    if not _PLAIN.fullmatch(secret):
        forms.update(text.encode() for text in _escaped_forms(secret))
    return forms


def _escaped_forms(secret: bytes) -> Iterator[str]:
    if not _PRINTABLE.fullmatch(secret):
        yield from (secret.hex(), secret.hex().upper())
    encoded = quote_from_bytes(secret, safe="")
    lowered = re.sub("%..", lambda escape: escape[0].lower(), encoded)
    by_javascript = quote_from_bytes(secret, safe="!*'()")
    by_browser = quote_plus(secret, safe="*").replace("~", "%7E")
    by_python = (quote_from_bytes(secret), quote_plus(secret))
    yield from (encoded, lowered, encoded.replace("%", "%25"), by_javascript, by_browser)
    yield from by_python
    for only_ascii in (True, False):
        escaped = json.dumps(secret.decode(errors="replace"), ensure_ascii=only_ascii)[1:-1]
        by_go = escaped.translate(_HTML_SAFE)
        yield from (escaped, escaped.replace("/", "\\/"), by_go, json.dumps(escaped)[1:-1])
    text = secret.decode(errors="replace")
    # As a shell needs it: bare, in double quotes and in single quotes.
    yield from (re.sub(r"([^\w@%+=:,./-])", r"\\\1", text), re.sub(r'([$`"\\])', r"\\\1", text))
    yield from (text.replace("'", "'\\''"), text.replace("'", "'\"'\"'"))


def _base64_forms(secret: bytes) -> Iterator[bytes]:
    for alone in (secret, secret + b"\n"):
        whole = base64.b64encode(alone)
        yield from (whole, whole.rstrip(b"="), base64.encodebytes(alone).rstrip())
    # Inside longer data it falls at one of three offsets, and its edges mix with its neighbours.
    for offset in range(3):
        whole = base64.b64encode(bytes(offset) + secret)
        yield whole[(offset * 4 + 2) // 3 : (offset + len(secret)) * 4 // 3]


def _words(anchor: bytes) -> list[int]:
    return [int.from_bytes(anchor[at : at + _WORD], sys.byteorder) for at in range(_WORD)]


@cache
def _encoded_search() -> Search:
    return searcher(b"%b|%b" % (_WRAPPED, _HEX_TEXT))


class _Entry(NamedTuple):
    secret: bytes
    joined_anchors: bytes

    def anchors(self) -> list[bytes]:
        joined = self.joined_anchors
        return [joined[at : at + _ANCHOR] for at in range(0, len(joined), _ANCHOR)]


class FormIndex:
    """Finds the secrets that were added to it, each of which has 8 bytes or more."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._by_word: dict[int, tuple[_Entry, ...]] = {}
        self._search: Search | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_search": None}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, secret: bytes) -> None:
        anchors: list[bytes] = []
        for form in sorted(_forms(secret), key=lambda form: (len(form), form)):
            if not any(anchor in form for anchor in anchors):
                anchors.append(self._anchor_in(form))
        entry = _Entry(secret, b"".join(anchors))
        alone = (entry,)
        for word in {word for anchor in anchors for word in _words(anchor)}:
            self._by_word[word] = self._by_word.get(word, ()) + alone
        self._entries.append(entry)
        self._search = None

    def _anchor_in(self, form: bytes) -> bytes:
        """If it can be, one that no other secret has: tokens of one kind share long stretches."""
        ends = (form[-_ANCHOR:], form[:_ANCHOR])
        anchors = chain((found[0] for found in _PLAIN_ANCHOR.finditer(form)), ends)
        return next((a for a in anchors if self._by_word.keys().isdisjoint(_words(a))), ends[0])

    def find(self, data: bytes) -> _Places:
        forms: dict[_Entry, set[bytes]] = {}
        yield from self._find(data, forms)
        end = 0
        while (found := _encoded_search()(data, end, len(data))[0])[0] >= 0:
            start, end = found
            yield from self._find_across(list(_PIECE.finditer(data, start, end)), forms)

    def _find(self, data: bytes, forms: dict[_Entry, set[bytes]]) -> _Places:
        candidates = self._by_lookup if len(self._entries) > _MAX_COMPILED else self._by_search
        for at in candidates(data):
            for entry in self._by_word[int.from_bytes(data[at : at + _WORD], sys.byteorder)]:
                for anchor in entry.anchors():
                    start = max(0, at - _WORD + 1)
                    while (start := data.find(anchor, start, at + _ANCHOR) + 1) > 0:
                        if entry not in forms:
                            forms[entry] = _forms(entry.secret)
                        for first, last in _forms_around(data, start - 1, anchor, forms[entry]):
                            yield first, last, entry.secret

    def _by_lookup(self, data: bytes) -> Iterator[int]:
        """Places at which the text has a word of some anchor."""
        for start in range(0, len(data), _BLOCK):
            block = data[start : start + _BLOCK]
            words = memoryview(block)[: len(block) // _WORD * _WORD].cast("I")
            for word in self._by_word.keys() & words:
                written, at = word.to_bytes(_WORD, sys.byteorder), -1
                while (at := block.find(written, at + 1)) >= 0:
                    if at % _WORD == 0:
                        yield start + at

    def _by_search(self, data: bytes) -> Iterator[int]:
        if self._search is None:
            anchors = sorted({anchor for entry in self._entries for anchor in entry.anchors()})
            self._search = searcher(b"|".join(map(re.escape, anchors)), _COMPILED_MEMORY)
        search, at = self._search, -1
        while (at := search(data, at + 1, len(data))[0][0]) >= 0:
            yield at

    def _find_across(
        self, pieces: list[re.Match[bytes]], forms: dict[_Entry, set[bytes]]
    ) -> _Places:
        """Search the pieces as if they were one, and give places in the text that they are from."""
        joined = b"".join(piece[0] for piece in pieces)
        found = list(self._find(joined, forms)) if len(pieces) > 1 else []
        for digits in _HEX.finditer(joined):
            for first in (digits.start(), digits.start() + 1):
                last = digits.end() - (digits.end() - first) % 2
                decoded = bytes.fromhex(joined[first:last].decode())
                in_hex = self._find(decoded, forms)
                found += [(first + 2 * a, first + 2 * b, secret) for a, b, secret in in_hex]
        starts = [0, *accumulate(len(piece[0]) for piece in pieces)] if found else []

        def place(offset: int) -> int:
            index = bisect_right(starts, offset) - 1
            return pieces[index].start() + offset - starts[index]

        return ((place(start), place(end - 1) + 1, secret) for start, end, secret in found)


def _forms_around(
    data: bytes, at: int, anchor: bytes, forms: set[bytes]
) -> Iterator[tuple[int, int]]:
    for form in forms:
        offset = form.find(anchor)
        if 0 <= offset <= at and data.startswith(form, at - offset):
            yield at - offset, at - offset + len(form)
