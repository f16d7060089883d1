"""What the verifier keeps about one run while its records pass."""

import msgspec

from hushtrail.evidence.events import RunStart
from hushtrail.evidence.records import GENESIS, Record
from hushtrail.verify.report import RunSummary, shown

Seen = tuple[Record, int | None]
"""A record without its event, and its line in the bundle."""


class Run(msgspec.Struct, gc=False):
    summary: RunSummary
    next_seq: int = 0
    leaf: str = GENESIS.hex()  # what the next record's run_prev must be
    last: Seen | None = None
    start: tuple[int, str] | None = None  # the seq and hash of its run.start

    @classmethod
    def named(cls, run_id: str) -> "Run":
        return cls(RunSummary(shown(run_id)))


def note_settings(summary: RunSummary, start: RunStart) -> None:
    """Take from a run.start what a reader of the report should know."""
    summary.signer_mode = start.signer_mode and shown(start.signer_mode)
    summary.agent = shown(start.agent) or None
    summary.origin = shown(start.origin) or None
    summary.full_content = start.content_capture == "full"
    summary.reasoning_capture = start.reasoning_capture is True
    summary.plain_digests = start.digests == "plain"


def describe_missing(run: Run, run_seq: int, seq: int) -> str:
    """Name the run's records that should have come before the one at `run_seq` and `seq`."""
    count = run_seq - run.next_seq
    text = f"run_seq {span(run.next_seq, run_seq)}"
    # Their places in the log are known when no other run's record can lie between.
    if (run.last[0].seq + 1 if run.last else 0) + count == seq:
        return f"record {span(seq - count, seq)} ({text})"
    return text


def span(start: int, end: int) -> str:
    return str(start) if end - start == 1 else f"{start} to {end - 1}"
