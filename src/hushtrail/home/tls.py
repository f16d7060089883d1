"""What signer.yaml says about callers from other machines."""

import re
from typing import Literal

from msgspec import Struct

Grant = Literal["content_read", "content_erase", "runs_read", "approve"]

DEFAULT_TENANT = "default"

_NAME = re.compile(r"[^\s\x00-\x1f\x7f]{1,128}")


class ClientAccess(Struct, frozen=True, forbid_unknown_fields=True):
    """What a client certificate's name stands for."""

    tenant: str = DEFAULT_TENANT
    grants: list[Grant] = []

    def __post_init__(self) -> None:
        if not is_name(self.tenant):
            raise ValueError("a tenant's name is one word of at most 128 characters")


class Tls(Struct, frozen=True, forbid_unknown_fields=True):
    """Paths are relative to the home."""

    cert: str
    key: str | None = None  # if it is not in the certificate's file
    client_ca: str | None = None
    clients: dict[str, ClientAccess] = {}

    def __post_init__(self) -> None:
        if bool(self.clients) != bool(self.client_ca):
            raise ValueError("client certificates need both 'client_ca' and 'clients'")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and text.isprintable()
