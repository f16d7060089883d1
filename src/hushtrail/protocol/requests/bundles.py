"""Requests for what a bundle holds besides its runs."""

from msgspec import Struct

from hushtrail.protocol.requests.base import Count, Request
from hushtrail.protocol.requests.runs import Line


class ReadElided(Request[list[Line]]):
    """A page of the log with its events left out, from a seq on."""

    start: Count


class LogSize(Request[int]):
    pass


class CosignedCheckpoint(Struct):
    note: str  # empty if no cosigned checkpoint is large enough
    troubles: list[str]  # one for each configured witness that is not on it


class Cosigned(Request[CosignedCheckpoint]):
    """The newest cosigned checkpoint of at least this size. The daemon waits a moment for one."""

    size: int


class PolicySnapshots(Request[dict[str, bytes]]):
    """The policies, by hash, that a bundle of these runs must carry."""

    run_ids: list[str]


class Seal(Request[dict[str, bytes]]):
    """The members that vouch for a bundle of these runs, as of a size of the log."""

    run_ids: list[str]
    size: Count
    chain: bool
    digests: dict[str, str]
    period: tuple[str, str] | None = None  # prove that these are all the runs from then to then


class PeriodListing(Struct):
    run_ids: list[str]
    until: str


class PeriodRuns(Request[PeriodListing]):
    """The runs that the caller's tenant started from `since` up to `until`."""

    since: str
    until: str
