"""Let an import scrub and seal a run's records in its own processes, and hand them back."""

from msgspec import Struct

from hushtrail.protocol.requests.base import Count, Request
from hushtrail.protocol.steps import End


class FinishedRecord(Struct, array_like=True, gc=False):
    """All of a record but its place in the chains, and its signature."""

    type: str
    run_seq: Count
    time: str
    data: bytes  # canonical JSON
    item: bytes | None  # for the vault, sealed


class FinishedEdit(Struct, array_like=True, gc=False):
    """The sealed fingerprints of the lines that a call wrote to one file."""

    name: str  # a keyed id
    at_ms: int
    creates: bool
    sealed: bytes


class Loan(Struct):
    """What it takes to finish one run's records."""

    start: bytes  # the event
    earlier: bytes | None  # the summary of the run that it continues
    forgotten: set[bytes]  # the ids of the secrets that such runs have shown
    policy: bytes  # a snapshot
    log_id: str
    largest_item: int | None
    id_keys: tuple[bytes, bytes, bytes, bytes]
    salt_key: bytes
    vault_key: bytes | None


class Borrow(Request[Loan | None]):
    """Only the keys' owner is lent a run, and only an import's that has nothing in it yet."""

    run_id: str
    version: str  # another one would scrub by other rules


class HandBack(Request[bool]):
    """False, with nothing recorded, if the run has had other records or an erasure meanwhile."""

    run_id: str
    salt_key: bytes
    vault_key: bytes | None
    records: list[FinishedRecord]
    edits: list[FinishedEdit]
    end: End | None
