"""Requests that look for a file, a secret or a line among the runs."""

from typing import Annotated

from msgspec import Meta, Struct

from hushtrail.protocol.requests.base import MAX_SEQS, Count, Request


class Hit(Struct):
    seq: int
    run_seq: int
    type: str
    field: str
    about: str | None = None  # the path or command of its call
    note: str | None = None  # how the match differs, or why it cannot be confirmed


class Matches(Struct):
    run_id: str
    matches: list[Hit]
    unconfirmed: list[Hit]


class Match(Request[Matches]):
    run_id: str
    data: bytes


class Identities(Struct):
    ids: list[str | None]  # equal for equal secrets; None where the run's keys are gone
    rotated: list[tuple[int, int]]  # the run's sightings that have been marked


class Identify(Request[Identities]):
    """Which secrets these fingerprints in a run's manifests are of."""

    run_id: str
    fingerprints: Annotated[list[str], Meta(max_length=MAX_SEQS)]


class MarkRotated(Request[None]):
    run_id: str
    sighting: tuple[Count, Count]  # a record's run_seq, and a place in its manifest


class Writing(Struct, array_like=True):
    """Where and when a run wrote to a file."""

    path: str  # absolute, on the agent's machine
    run_seq: int
    since: float  # the earliest that it can have been
    at: float
    how: str  # an `edit` or a `write` of the whole by a call, or seen in the `tree`
    model: str | None
    prompt_seq: int | None


class FoundEdit(Struct):
    run_id: str
    writing: Writing
    lines: dict[int, int]  # from 0, each with the number of characters that bear it out
    repeats: set[int]  # for an imported run, the other lines that equal one of its own


class Writer(Struct):
    run_id: str
    agent: str
    cwd: str | None
    repo: str | None
    commit: str | None


class FoundEdits(Struct):
    edits: list[FoundEdit]
    writers: list[Writer]
    earlier: list[str]  # the paths of new files that had much the same text
    scrubbed: dict[int, str]  # the lines that the scrub changes
    damaged: dict[str, int]  # by run, a record whose edit could not be read


class FindEdits(Request[FoundEdits]):
    """The edits whose lines stand in a file's text."""

    paths: Annotated[list[str], Meta(min_length=1, max_length=1000)]  # its own, then former ones
    text: str
    born: Annotated[float, Meta(ge=0, le=2**40)]  # it existed by then


class FingerprintOlderRuns(Request[int]):
    """Take on some of the runs that have no line fingerprints yet. Answer how many remain."""
