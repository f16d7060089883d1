"""Requests that list, filter and read runs."""

from typing import Annotated

from msgspec import Meta, Struct

from hushtrail.protocol.requests.base import MAX_RUNS, Count, Request


class RunInfo(Struct):
    run_id: str
    agent: str
    origin: str
    started: str
    ended: str | None = None
    cwd: str | None = None
    repo: str | None = None
    continues: str | None = None
    replay_of: str | None = None
    analyzes: str | None = None
    records: int = 0
    calls: int = 0
    flagged: int = 0
    asked: int = 0
    denied: int = 0
    failed: int = 0
    gaps: int = 0
    tenant: str = "default"
    principal: str | None = None
    late: int = 0  # records that were handed over after an outage
    log: str | None = None  # its origin, if another signer writes it
    incidents: int = 0
    scrubbed: int = 0  # records from which something was removed
    cited_policy: str | None = None  # the snapshot that a verifier needs, if it needs one
    erased: list[str] = []  # its destroyed keys: vault by retention, and on request salt too
    title: str | None = None  # only once a reader has asked for it


class ListRuns(Request[list[RunInfo]]):
    """A page of runs, oldest first."""

    after: str | None = None


class RunFilter(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A run must fit all that is given."""

    file: str = ""  # with forward slashes; a relative one is the end of a path
    command: str = ""
    grep: str = ""
    directories: list[str] = []  # it started in or below one of them
    agent: str = ""
    principal: str = ""
    since: str = ""  # as records write times
    until: str = ""
    failed: bool = False
    denied: bool = False
    flagged: bool = False
    rule: str = ""


class Cursor(Struct, frozen=True):
    run: Count = 0  # the number of the next run to look at; 0 for the newest
    run_seq: Count = 0


class RunPage(Struct):
    runs: list[RunInfo]  # newest first; there may be none, and yet a next page
    next: Cursor | None
    logs: int  # how many there are to ask about
    unindexed: int = 0  # records that must be indexed before the search can begin


class FindRuns(Request[RunPage]):
    where: RunFilter
    search: Annotated[str, Meta(max_length=64)]  # the same on every page, which makes one read
    log: Count = 0
    cursor: Cursor = Cursor()


class Titles(Request[dict[str, str]]):
    """For those of these runs whose first prompt the vault has, and the caller may read."""

    run_ids: Annotated[list[str], Meta(max_length=MAX_RUNS)]


class Flags(Struct):
    rule_ids: dict[int, list[str]]  # by the run_seq of a tool.call
    next: int | None = None


class ReadFlags(Request[Flags]):
    """What the run's policy objects to in calls that it never saw, from a run_seq on."""

    run_id: str
    start: Count = 0


class Resolve(Request[RunInfo]):
    run: str  # an id, a unique prefix or "last"


class Line(Struct, array_like=True):
    seq: int
    text: bytes


class ReadRun(Request[list[Line]]):
    """A page of a run's records, from a run_seq on."""

    run_id: str
    start: Count = 0
