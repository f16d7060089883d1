"""Take the bundle out of an HTML report, and tell whether the page around it is Hushtrail's."""

import binascii
import codecs
import hashlib
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from hushtrail.errors import HushtrailError

Path = str | os.PathLike[str]

OPENING_TAG = '<script id="bundle" type="application/octet-stream">'
SEPARATOR = "."  # within that element, between the bundle and a disclosure
MAX_EMBEDDED_BYTES = 128 * 2**20
# The `page_digest` of each release's report. Add to it, so that older reports still verify.
OWN_PAGES = {
    "b93bf1b5cbb1220537789cd2b422b4ae35cd43d3ad63eb6850332b315969c13b",  # 0.1.0
    "09c3d191a1a992733083caf7266ba6b2b6b28f3d18d2804ba202d872435841ac",
}

_MAX_ENCODED_BYTES = MAX_EMBEDDED_BYTES * 3 // 2  # base64, with its line ends
_MAX_PAGE_BYTES = 4 * 2**20
_OPENED_BY_BROWSERS = re.compile(r"\.([sxm]?html?|xht|mht|svg|xml)$", re.IGNORECASE)


def is_page(path: Path) -> bool:
    """The name counts too: a zip can hide a page that a browser would show."""
    with open(path, "rb") as file:
        start = file.read(1024).removeprefix(codecs.BOM_UTF8).lstrip()
    return start.startswith(b"<") or bool(_OPENED_BY_BROWSERS.search(os.fspath(path)))


def embedded_bundle(path: Path) -> bytes:
    with _located(path) as (page, start, end):
        return _decoded(page[start:end].partition(SEPARATOR.encode())[0], "bundle")


def embedded_disclosure(path: Path) -> bytes | None:
    with _located(path) as (page, start, end):
        at = page.find(SEPARATOR.encode(), start, end)
        return None if at < 0 else _decoded(page[at + 1 : end], "disclosure")


def _decoded(encoded: bytes, what: str) -> bytes:
    try:
        return binascii.a2b_base64(encoded.translate(None, b" \t\r\n"), strict_mode=True)
    except binascii.Error:
        raise _unreadable(f"holds a damaged {what}") from None


def page_digest(path: Path) -> str | None:
    """Of all but the bundle, as a browser reads it. None if that is far too long to be ours."""
    with _located(path) as (page, start, end):
        if len(page) - (end - start) > _MAX_PAGE_BYTES:
            return None
        around = page[:start] + page[end:]
    text = around.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return hashlib.sha256(text.strip()).hexdigest()


@contextmanager
def _located(path: Path) -> Iterator[tuple[mmap.mmap, int, int]]:
    """Give the page, and where its bundle starts and ends."""
    tag = OPENING_TAG.encode()
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as page:
        if page[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise _unreadable("was saved as UTF-16, not UTF-8")
        start = page.find(tag)
        if start < 0:
            raise _unreadable("holds no bundle")
        if page.find(tag, start + 1) >= 0:
            raise _unreadable("holds more than one bundle")
        start += len(tag)
        end = page.find(b"<", start)
        if end < 0:
            raise _unreadable("was cut short")
        if end - start > _MAX_ENCODED_BYTES:
            raise _unreadable(f"holds a bundle past the limit of {MAX_EMBEDDED_BYTES >> 20} MiB")
        yield page, start, end


def _unreadable(why: str) -> HushtrailError:
    return HushtrailError(f"the page {why}; ask for a .trail file, or a new report", "unreadable")
