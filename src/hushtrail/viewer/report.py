"""The report: the page that verifies a bundle, with one inside."""

import base64
import html
from collections.abc import Sequence
from pathlib import Path

from hushtrail.errors import HushtrailError
from hushtrail.files import replacing
from hushtrail.verify.archive import open_archive
from hushtrail.verify.embedded import (
    MAX_EMBEDDED_BYTES,
    OPENING_TAG,
    SEPARATOR,
    embedded_bundle,
    embedded_disclosure,
    is_page,
)
from hushtrail.viewer.page import Page, report_page


def report_of(path: Path, trusted: Sequence[str] = (), disclosure: bytes | None = None) -> Page:
    """Put a bundle into our own page. Of a stranger's report, only the evidence is taken."""
    with open_archive(path):
        pass  # what is no bundle at all is refused here, and not in the browser
    if is_page(path):
        bundle, disclosure = embedded_bundle(path), embedded_disclosure(path)
    elif path.stat().st_size + len(disclosure or b"") <= MAX_EMBEDDED_BYTES:
        bundle = path.read_bytes()
    else:
        raise HushtrailError(
            f"the bundle is over {MAX_EMBEDDED_BYTES >> 20} MiB, too much for a browser. "
            "Export fewer runs, or check the .trail file with `hushtrail verify`.",
            "too_large",
        )
    keys = "".join(f'<data class="trusted" value="{html.escape(key)}"></data>\n' for key in trusted)
    parts = [base64.encodebytes(part).decode() for part in (bundle, disclosure) if part is not None]
    return report_page(f"{keys}{OPENING_TAG}\n{SEPARATOR.join(parts)}</script>")


def write_page(page: Page, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise HushtrailError(f"{path} is not a file. Name a file, such as run.html.", "usage")
    try:
        with replacing(path.resolve(), 0o644) as file:
            file.write(page.html)
    except OSError as error:
        raise HushtrailError(f"cannot write {path}: {error.strerror}. Choose another.") from None
