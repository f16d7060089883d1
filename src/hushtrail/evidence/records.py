"""A record: one event, chained to the record before it, and signed."""

from binascii import b2a_base64, hexlify
from hashlib import sha256

import msgspec

from hushtrail.evidence.merkle import leaf_hash
from hushtrail.evidence.notes import LogKey, VerifierKey

GENESIS = bytes(32)
"""The first `prev_hash` of a log and, as hex, the first `run_prev` of a run."""

SIGNER_RUN = "hushtrail/signer"
FOR_TITLES, FOR_REASONS = "titles", "failure reasons"  # in that run, why content was read unasked

# One key signs several kinds of message. Each has its own tag, and a NUL, which no note can hold.
HASH_TAG = b"hushtrail/record-hash/v1\0"
SIGNATURE_TAG = b"hushtrail/record-sig/v1\0"


class Record(msgspec.Struct, gc=False):
    """`event` holds canonical JSON. It is empty in an elided record."""

    seq: int
    prev_hash: bytes
    hash: bytes
    sig: bytes
    event: bytes

    def leaf(self) -> bytes:
        """The Merkle leaf hash, which is also the `run_prev` of the run's next record."""
        return leaf_hash(self.hash + self.sig)

    def line(self) -> bytes:
        """The record as canonical JSON, with a newline."""
        return b'{"event":%b,%b' % (self.event, self._line_end())

    def elided_line(self) -> bytes:
        return b"{" + self._line_end()

    def is_signed_by(self, key: VerifierKey, log_id: str) -> bool:
        return key.verify(_signed_bytes(log_id, self.seq, self.prev_hash, self.hash), self.sig)

    def _line_end(self) -> bytes:
        return b'"hash":"%b","prev_hash":"%b","seq":%d,"sig":"%b"}\n' % (
            hexlify(self.hash),
            hexlify(self.prev_hash),
            self.seq,
            b2a_base64(self.sig, newline=False),
        )


def record_hash(log_id: str, seq: int, prev_hash: bytes, event: bytes) -> bytes:
    return sha256(HASH_TAG + position(log_id, seq) + prev_hash + event).digest()


def seal_record(key: LogKey, log_id: str, seq: int, prev_hash: bytes, event: bytes) -> Record:
    """Hash and sign an event, given as `encode_event` returns it."""
    digest = record_hash(log_id, seq, prev_hash, event)
    signature = key.sign(_signed_bytes(log_id, seq, prev_hash, digest))
    return Record(seq, prev_hash, digest, signature, event)


def position(log_id: str, seq: int) -> bytes:
    """The 24 bytes that tie a hash or signature to one place in one log."""
    return bytes.fromhex(log_id) + seq.to_bytes(8, "big")


def _signed_bytes(log_id: str, seq: int, prev_hash: bytes, digest: bytes) -> bytes:
    return SIGNATURE_TAG + position(log_id, seq) + prev_hash + digest
