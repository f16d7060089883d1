"""Let an import scrub and seal a run's records in its own processes, and hand them back."""

from msgspec import Struct

from hushtrail.protocol.requests.base import Count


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
