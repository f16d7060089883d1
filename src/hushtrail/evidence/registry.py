"""A tenant's registry log, and the proof from it that a bundle has every run of a period.

Times can fall, by an import or a clock that was wrong. So a registry is a row of stretches, in
each of which they do not, and every entry says where its stretch begins.
"""

import msgspec

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.events import Count


class Entry(msgspec.Struct, omit_defaults=True):
    """A leaf. It tells no more of a run than its elided run.start does, and when that was."""

    seq: int
    hash: str
    time: str
    stretch: Count | None = None  # None in the entries of 0.1.0, which are one stretch from 0
    latest: str = ""  # of the entries before it, if that is after its own time

    def encoded(self) -> bytes:
        return canonical(msgspec.to_builtins(self))

    @property
    def latest_so_far(self) -> str:
        return max(self.time, self.latest)


class ProvenEntry(msgspec.Struct):
    position: Count
    entry: str
    hashes: list[str]


class Period(msgspec.Struct, omit_defaults=True):
    """The `period` of proofs.json.

    It shows the entries of the period, and enough others to rule out the rest. `entries` are
    consecutive from `start`, each with its proof in `hashes`, and `later` has those after them.
    """

    checkpoint: str
    since: str
    until: str
    start: int
    entries: list[str]
    hashes: list[list[str]]
    later: list[ProvenEntry] = []
    lost: list[tuple[str, str]] = []  # the spans in it from which the store lost records


def registry_origin(origin: str, tenant_hash: str) -> str:
    return f"{origin}/registry/{tenant_hash}"
