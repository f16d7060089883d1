"""Undo a Content-Encoding, piece by piece."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any

import zstandard

_SLICE = 1024  # of input at a time, so that a reader can stop a bomb early


def _zstd() -> Any:
    return zstandard.ZstdDecompressor().decompressobj()


def _zlib() -> Any:
    return zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a gzip or a zlib header


_DECODERS: dict[str, Callable[[], Any]] = {
    "gzip": _zlib,
    "x-gzip": _zlib,
    "deflate": _zlib,
    "zstd": _zstd,
}


def readable_encodings(accepted: str) -> str:
    """An Accept-Encoding without the encodings that could not be read here."""
    offers = [offer.strip() for offer in accepted.split(",")]
    known = (*_DECODERS, "identity")
    kept = [offer for offer in offers if offer.partition(";")[0].strip().lower() in known]
    return accepted if kept == offers else ", ".join(kept) or "identity"


class Decompressor:
    def __init__(self, encoding: str) -> None:
        self._encoding = encoding.strip().lower()
        self._decoder: Any = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Raises ValueError if the encoding is unknown or the data is damaged."""
        if self._encoding in ("", "identity"):
            yield data
            return
        for start in range(0, len(data), _SLICE):
            rest = data[start : start + _SLICE]
            while rest:  # a body can be several members or frames
                try:
                    if self._decoder is None or self._decoder.eof:
                        self._decoder = _DECODERS[self._encoding]()
                    piece = self._decoder.decompress(rest)
                except Exception:  # each library has its own kind
                    raise ValueError("the body cannot be decompressed") from None
                rest = self._decoder.unused_data if self._decoder.eof else b""
                yield piece
