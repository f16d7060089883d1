"""Digests of content, and the salted commitments that records publish in their place."""

import hmac
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

DIGEST_PREFIX = "sha256:"
COMMITMENT_PREFIX = "hmac-sha256:"

_SALT_TAG = b"hushtrail/salt/v1\0"


def digest_of(data: bytes) -> str:
    """Return the digest of these bytes. For content, pass `canonical(value)`."""
    return DIGEST_PREFIX + sha256(data).hexdigest()


def commit(salt: bytes, digest: str) -> str:
    """Return a commitment to `digest` that nobody can test a guess against without `salt`."""
    return COMMITMENT_PREFIX + hmac.digest(salt, digest.encode(), "sha256").hex()


def record_salt(salt_key: bytes, run_seq: int, field: str = "") -> bytes:
    """Return the salt of a record or of one of its fields. It tells nothing about any other."""
    return hmac.digest(salt_key, salt_label(run_seq, field), "sha256")


def salt_label(run_seq: int, field: str) -> bytes:
    return _SALT_TAG + run_seq.to_bytes(8, "big") + field.encode()


def commitments_in(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each content `hash` and `args_commitment` in an event's data, with its path.

    Paths read `output.hash`, `inputs[0].hash`, `args_commitment`. The transcript mark is left
    out, since it commits to a file's bytes and not to content.
    """
    for name, value in data.items():
        if name != "transcript":
            yield from _commitments_at(name, name, value)


def _commitments_at(path: str, name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _commitments_at(f"{path}.{key}", key, item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _commitments_at(f"{path}[{index}]", "", item)
    elif (
        name in ("hash", "args_commitment")
        and isinstance(value, str)
        and value.startswith((DIGEST_PREFIX, COMMITMENT_PREFIX))
    ):
        yield path, value
