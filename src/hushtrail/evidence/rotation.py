"""Handing a log from one key to the next, and deciding which of its keys to trust."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import msgspec

from hushtrail.evidence.encoding import from_base64, to_base64
from hushtrail.evidence.events import KeyRotated, own_fields
from hushtrail.evidence.notes import ED25519, LogKey, NoteError, VerifierKey
from hushtrail.evidence.records import position

_TAG = b"hushtrail/handover/v1\0"


class HandoverError(ValueError):
    """A handover is not one that both keys made, at this place in this log."""


def handover(old: LogKey, new: LogKey, log_id: str, seq: int) -> dict[str, Any]:
    """Return the data of the `key.rotated` record at `seq`, the last record that `old` signs."""
    if old.origin != new.origin or old.vkey == new.vkey:
        raise HandoverError("the new key must be another key with the same name")
    message = _signed_bytes(log_id, seq, old.vkey, new.vkey)
    signatures = to_base64(old.sign(message)), to_base64(new.sign(message))
    return dict(msgspec.to_builtins(KeyRotated(seq, old.vkey, new.vkey, *signatures)))


class KeyHistory:
    """A log's keys in order. A key gets in only by a handover that the key before it signed."""

    def __init__(self, log_id: str, first: VerifierKey) -> None:
        self.log_id = log_id
        self.keys = [first]
        self.handover_seqs: list[int] = []

    def follow(self, data: Any) -> None:
        """Take on the next key from a `key.rotated` record's data, or raise HandoverError."""
        old = self.keys[-1]
        try:
            claim = msgspec.convert(
                {name: data[name] for name in own_fields(KeyRotated)}, KeyRotated
            )
            new = VerifierKey.parse(claim.new_key)
            old_sig, new_sig = from_base64(claim.old_sig), from_base64(claim.new_sig)
        except (KeyError, TypeError, ValueError, NoteError):
            raise HandoverError("the handover is malformed") from None
        if claim.old_key != old.vkey or any(claim.seq <= seq for seq in self.handover_seqs[-1:]):
            raise HandoverError("the handover does not follow from the key before it")
        if new.name != old.name or new.kind != ED25519:
            raise HandoverError("the handover's new key is not a key of this log")
        message = _signed_bytes(self.log_id, claim.seq, claim.old_key, claim.new_key)
        if not (old.verify(message, old_sig) and new.verify(message, new_sig)):
            raise HandoverError("the handover is not signed by both keys")
        self.keys.append(new)
        self.handover_seqs.append(claim.seq)

    def generation_at(self, seq: int) -> int:
        """Return the index in `keys` of the key that signs the record at `seq`."""
        return bisect_left(self.handover_seqs, seq)

    def key_at(self, seq: int) -> VerifierKey:
        return self.keys[self.generation_at(seq)]

    def is_trusted(self, generation: int, trusted: Iterable[VerifierKey]) -> bool:
        """Trust passes from a key to its successors, and never back."""
        return not set(self.keys[: generation + 1]).isdisjoint(trusted)


def _signed_bytes(log_id: str, seq: int, old_vkey: str, new_vkey: str) -> bytes:
    return _TAG + position(log_id, seq) + f"{old_vkey}\n{new_vkey}\n".encode()
