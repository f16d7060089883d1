"""Stable ids, from which nobody without content.key can test a guess."""

import hmac
import posixpath
from typing import NamedTuple


class TenantIds(NamedTuple):
    """The keys that one tenant's runs make ids with. None of them gives away content.key."""

    text_key: bytes
    secret_key: bytes  # a key of its own: clients can have ids of text made
    name_key: bytes
    line_key: bytes  # for the fingerprints of the lines that its runs write

    def of_text(self, text: str) -> str:
        return _id(self.text_key, text.encode()).hex()

    def of_secret(self, secret: bytes) -> bytes:
        return _id(self.secret_key, secret)

    def of_file_name(self, path: str) -> str:
        return _id(self.name_key, posixpath.basename(path).encode()).hex()


class KeyedIds:
    def __init__(self, master: bytes) -> None:
        self._master = master
        self._text_key = hmac.digest(master, b"hushtrail/keyed-id/v1", "sha256")

    def of_text(self, text: str) -> str:
        return _id(self._text_key, text.encode()).hex()

    def of_secret(self, scope: str, secret: bytes) -> bytes:
        return _id(self._key_of(scope), secret)

    def of_tenant(self, tenant: str) -> TenantIds:
        return TenantIds(
            self._text_key,
            self._key_of(f"/tenant/{tenant}"),
            self._key_of(f"/file/{tenant}"),
            self.of_secret("/lines", tenant.encode()),
        )

    def _key_of(self, scope: str) -> bytes:
        return hmac.digest(self._master, b"hushtrail/secret-id/v1" + scope.encode(), "sha256")


def _id(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")[:16]
