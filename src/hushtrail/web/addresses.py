"""What can be told from a server's address, without asking it."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit


def is_web_address(url: str) -> bool:
    """Whether a path can be added to it, and the result be asked for over HTTP."""
    try:
        parts = urlsplit(url)
        has_place = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    is_plain = url.isprintable() and not set(url) & set(" ?#")
    return parts.scheme in ("http", "https") and has_place and is_plain


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False
