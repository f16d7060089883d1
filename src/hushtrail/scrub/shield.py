"""Replace only what is surely a secret, each by a marker, and keep every other byte."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from hushtrail.scrub import utf16
from hushtrail.scrub.api import Scrubber
from hushtrail.scrub.certainty import MAX_VALUE, secret_in
from hushtrail.scrub.engine import Job
from hushtrail.scrub.markers import marker
from hushtrail.scrub.printers import Printer
from hushtrail.scrub.removals import Removal
from hushtrail.scrub.results import secrets_in
from hushtrail.scrub.spans import Scan, Span, rank
from hushtrail.scrub.values import is_sealed, scrub_json

_MEDIA_KEYS = ("mimeType", "mime_type", "media_type")
_DATA_URL = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+")
_WHOLE_LINE = re.compile(rb"""(?m)^(?:Output:)?[ \t]*+["']?+([^\r\n]{4,256}?)["']?\r?$""")
_VAGUE_KINDS = ("assignment", "dotenv", "learned")


class Hidden(NamedTuple):
    """A secret, as it was written where a marker now stands."""

    marker_id: str
    written: str
    removal: Removal


def shielded(
    scrubber: Scrubber,
    value: Any,
    id_of: Callable[[bytes], str],
    known: Iterable[Removal] = (),
    *,
    printer: Printer | None = None,
    dotenv: bool = False,
    failed: bool = False,
) -> tuple[Any, list[Hidden]]:
    """A plain value as a model may have it, and the secrets that markers stand for in it."""
    job = scrubber.job(dotenv, True, {})
    if printer:
        job.printed = secrets_in(printer, value, failed=failed)
        job.learn_secrets(job.printed)
    scrub_json(job, value, sealed=True)
    shield = _Shield(job, [*known, *job.removals()], id_of)
    return shield.over(value), list(shield.hidden)


class _Shield:
    """For one value. `sure` is what the scrub has found in it, or in the files that it is from."""

    def __init__(self, job: Job, sure: Iterable[Removal], id_of: Callable[[bytes], str]) -> None:
        self.hidden: dict[Hidden, None] = {}
        self._job = job
        self._id_of = id_of
        telling_last = sorted(sure, key=lambda each: (bool(each.name), -rank(each.kind)))
        self._sure = {each.secret: each for each in telling_last if each.secret}

    def over(self, value: Any) -> Any:
        if not self._sure:
            return value
        if isinstance(value, dict):
            return {
                self.over(key): item if _is_opaque(value, key) else self.over(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.over(item) for item in value]
        if type(value) is int and str(value).encode() in self._sure:
            return self._text(str(value))
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text: str) -> str:
        data = text.encode()
        places: list[tuple[Span, list[bytes]]] = []
        for span, secret in sorted(self._secrets(data), key=lambda at: (at[0].start, -at[0].end)):
            if places and span.start < places[-1][0].end:
                whole, secrets = places[-1]
                places[-1] = whole._replace(end=max(whole.end, span.end)), secrets
                secrets.append(secret)
            else:
                places.append((span, [secret]))
        pieces: list[bytes] = []
        position = 0
        for span, secrets in places:
            pieces += data[position : span.start], self._marker(data, span, secrets).encode()
            position = span.end
        return b"".join([*pieces, data[position:]]).decode(errors="replace") if places else text

    def _marker(self, data: bytes, span: Span, secrets: list[bytes]) -> str:
        written = data[span.start : span.end]
        # A key of many lines is the same key with line numbers or a diff's signs in it.
        marker_id = self._id_of(secrets[0] if b"\n" in written else written)
        removals = [self._sure.get(each) or Removal(span.kind, None, each) for each in secrets]
        for removal in removals:
            self.hidden[Hidden(marker_id, written.decode(errors="replace"), removal)] = None
        kind, name = removals[0].kind, removals[0].name
        return marker(marker_id, name or ("a secret" if kind in _VAGUE_KINDS else kind))

    def _secrets(self, data: bytes) -> Iterator[tuple[Span, bytes]]:
        scan = self._job.find(data)
        yield from self._sure_spans(scan)
        if scan.pads:
            narrowed = utf16.Narrowed(scan)
            for span, secret in self._sure_spans(self._job.find(narrowed.data)):
                yield narrowed.original(span), secret
        # A password that is too like a word to be learned still goes where it stands alone.
        if data in self._sure:
            yield Span(0, len(data), "learned"), data
        for line in _WHOLE_LINE.finditer(data):
            if line[1] in self._sure:
                yield Span(*line.span(1), "learned"), line[1]

    def _sure_spans(self, scan: Scan) -> Iterator[tuple[Span, bytes]]:
        if self._job.learned:
            self._job.learned.read(scan)
        for span in scan.spans:
            if secret := scan.learned.get(span[:2]) or secret_in(scan, span):
                # A rule can take a comment or punctuation along with the value.
                is_whole = span.kind == "private_key" or span.end - span.start > MAX_VALUE
                at = -1 if is_whole else scan.data.find(secret, span.start, span.end)
                yield span if at < 0 else span._replace(start=at, end=at + len(secret)), secret


def _is_opaque(block: dict[Any, Any], key: object) -> bool:
    """An image or signed reasoning, which one changed byte would make the provider refuse."""
    item = block[key]
    if not isinstance(item, str):
        return False
    if key == "base64" or (key == "data" and any(name in block for name in _MEDIA_KEYS)):
        return True
    is_signed = key == "thinking" and "signature" in block and is_sealed(block, "signature")
    return bool(is_signed or is_sealed(block, key) or _DATA_URL.fullmatch(item))
