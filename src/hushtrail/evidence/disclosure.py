"""A disclosure: chosen content, with what opens its commitments. It follows docs/format.md."""

from typing import Any, Literal

from msgspec import Struct

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import DIGEST_PREFIX, commit, digest_of

MAX_DISCLOSURE_BYTES = 64 * 2**20


class Disclosed(Struct, forbid_unknown_fields=True):
    run_id: str
    run_seq: int
    type: str
    field: str  # `content`, `output`, `request`, `response`, or the name of a call's input
    salt: str  # in hex; empty for a plain digest
    content: Any


class Disclosure(Struct, forbid_unknown_fields=True):
    format: Literal["hushtrail-disclosure/1"]
    items: list[Disclosed]


def opens(published: str, salt: bytes, content: Any) -> bool:
    digest = digest_of(canonical(content))
    if published.startswith(DIGEST_PREFIX):
        return published == digest and not salt
    return len(salt) == 32 and published == commit(salt, digest)  # HMAC pads a key with zeros
