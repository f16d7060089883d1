"""Requests about the signer itself: its keys, its policy and its state."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from hushtrail.protocol.requests.base import Request


class PublicKeys(Request[list[str]]):
    pass


class KeyProof(Struct):
    log_id: str
    first_key: str
    handovers: list[dict[str, Any]]
    signature: bytes  # by the newest key
    principal: str
    tenant: str


class ProveKey(Request[KeyProof]):
    """Show that the signer has the log's newest key now, and whom it takes the caller for."""

    nonce: Annotated[bytes, Meta(min_length=32, max_length=32)]

    @property
    def message(self) -> bytes:
        return b"hushtrail/key-proof/v1\0" + self.nonce


class SignedPolicy(Struct):
    snapshot: bytes
    signature: bytes

    @property
    def message(self) -> bytes:
        return b"hushtrail/policy/v1\0" + self.snapshot


class SignPolicy(Request[SignedPolicy | None]):
    """The policy in force, to decide by in an outage. None if it has the `known` signature."""

    known: bytes = b""


class Contact(Struct):
    tenant: str
    name: str
    last_heard: str


class ListContacts(Request[list[Contact]]):
    """When each remote identity last called. Changes to the tokens are signed first."""


class RotateKey(Request[str]):
    pass


class AcknowledgeLoss(Request[list[str]]):
    """The answer has the losses that were not acknowledged before."""

    reason: str


class SignerStatus(Struct):
    pid: int
    version: str
    mode: str
    origin: str
    records: int
    open_runs: int
    fail_mode: str
    retain: bool
    retention_days: float
    losses: list[str] = []  # of the store or the keyring, until someone acknowledges them
    policy_fault: str | None = None  # why the last good policy stands in for its file


class Status(Request[SignerStatus]):
    pass


class DiskUse(Struct):
    ledger_bytes: int
    vault_bytes: int


class MeasureDisk(Request[DiskUse]):
    pass


class Stop(Request[None]):
    pass
