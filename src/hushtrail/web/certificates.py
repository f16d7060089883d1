"""Load certificates into a TLS context, or say which file is wrong."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from hushtrail.errors import HushtrailError


def trust(context: ssl.SSLContext, ca: str, setting: str) -> None:
    with _reading(setting, "it must hold certificates in PEM form"):
        context.load_verify_locations(ca)


def present(context: ssl.SSLContext, cert: str, key: str | None, setting: str) -> None:
    expected = "it takes a PEM certificate and its own key, which must have no passphrase"
    with _reading(setting, expected):
        context.load_cert_chain(cert, key, password=lambda: "")  # or OpenSSL would prompt


@contextmanager
def _reading(setting: str, expected: str) -> Iterator[None]:
    """The path is not quoted, since a key is easily pasted in its place."""
    try:
        yield
    except (ssl.SSLError, ValueError):
        raise HushtrailError(f"cannot use {setting}: {expected}.", "bad_config") from None
    except OSError as error:
        message = f"cannot read {setting} ({error.strerror}). Check the path."
        raise HushtrailError(message, "bad_config") from None
