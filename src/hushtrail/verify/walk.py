"""Follow both chains through a log's records, keeping only the last record of each run.

Signatures cost ten times as much as all else, so they are checked where nothing else vouches
for a record, and where a link breaks, to tell which side of it was altered.
"""

from collections import deque
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import msgspec

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.decoder import event_from
from hushtrail.evidence.events import Approval, ContentErased, Count, RunStart
from hushtrail.evidence.merkle import Frontier
from hushtrail.evidence.records import GENESIS, HASH_TAG, Record
from hushtrail.evidence.rotation import KeyHistory
from hushtrail.verify.jsontext import JSON_ERRORS, load_json
from hushtrail.verify.report import MAX_PROBLEMS, Problem, RunSummary, shown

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
    summary.principal = start.principal and shown(start.principal, 200)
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


_NOTABLE_TYPES = frozenset(
    {"run.start", "run.final", "capture.gap", "trace.tamper", "key.rotated", "incident", "approval"}
) | {ContentErased.TYPE}


class _Data(msgspec.Struct, gc=False):
    """Any object. Its fields are skipped, which is much quicker than building them."""


class Envelope(msgspec.Struct, gc=False):
    type: str
    run_id: str
    run_seq: Count
    run_prev: str
    time: str
    data: _Data


decode_envelope = msgspec.json.Decoder(Envelope).decode


class Walk:
    """With `whole_log`, every record from 0 on must come, and `tree` grows with them."""

    def __init__(self, history: KeyHistory, *, whole_log: bool, deep: bool) -> None:
        self.history = history
        self.deep = deep
        self.tree = Frontier() if whole_log else None
        self.runs: dict[str, Run] = {}
        self.problems: list[Problem] = []
        self.records = 0  # those whose hash held
        self.elided = 0
        self.next_seq = 0
        self.on_rotation: Callable[[Record, str, dict[str, Any]], None] | None = None
        self._hash_prefix = HASH_TAG + bytes.fromhex(history.log_id)
        self._last_hash = GENESIS
        self._last: Seen | None = None
        self._recently_elided: deque[Seen] = deque(maxlen=4096)
        self._badly_signed: set[tuple[int, int | None]] = set()
        self._has_holes = False  # a refused record is not also reported as missing

    @property
    def gave_up(self) -> bool:
        return len(self.problems) > MAX_PROBLEMS

    @property
    def saw_bad_signature(self) -> bool:
        return bool(self._badly_signed)

    def add(self, record: Record, line: int | None = None) -> None:
        """Check the next record. This runs millions of times, so the sound path is inline."""
        seq, prev_hash, digest, sig = record.seq, record.prev_hash, record.hash, record.sig
        hashed = self._hash_prefix + seq.to_bytes(8, "big") + prev_hash + record.event
        if sha256(hashed).digest() != digest:
            self.refuse("it was altered: its hash does not match its content", line, seq, record)
            return
        self.records += 1
        seen = Record(seq, prev_hash, digest, sig, b""), line
        try:
            event = decode_envelope(record.event)
        except JSON_ERRORS:
            self.refuse("its event is malformed", line, seq)
            return
        if self.deep:
            self._check_deeply(record, line, event.run_id)
        leaf = sha256(b"\0" + digest + sig).digest()
        if not self._extend_log(seen, leaf, event.run_id):
            return
        run = self.runs.get(event.run_id) or self._begin_run(event.run_id)
        if event.run_prev != run.leaf or event.run_seq != run.next_seq or run.summary.complete:
            self._explain_run_break(run, event, seen)
        run.next_seq, run.leaf, run.last = event.run_seq + 1, leaf.hex(), seen
        run.summary.records += 1
        run.summary.late += (
            b'"recorded_late":true' in record.event
        )  # in a string, a quote is escaped
        if event.type in _NOTABLE_TYPES:
            self._note(run.summary, event, record, line)

    def add_elided(self, record: Record, line: int) -> None:
        seen = record, line
        if self.tree is None:
            self.refuse("it is elided, in a bundle made without --chain", line, record.seq)
        elif not self.check_signature(seen):
            self._has_holes = True
        elif self._extend_log(seen, record.leaf(), None):
            self.elided += 1
            self._recently_elided.append(seen)

    def refuse(
        self, message: str, line: int | None, seq: int | None, record: Record | None = None
    ) -> None:
        """Report a record that cannot be believed, and carry on without it."""
        try:
            run_id = decode_envelope(record.event).run_id if record else None
        except JSON_ERRORS:
            run_id = None
        self.report(message, line, seq, run_id)
        self._has_holes = True

    def report(self, message: str, line: int | None, seq: int | None, run_id: str | None) -> None:
        self.problems.append(Problem(message, None, line, seq, run_id and shown(run_id)))

    def check_signature(self, seen: Seen, run_id: str | None = None) -> bool:
        record, line = seen
        if record.is_signed_by(self.history.key_at(record.seq), self.history.log_id):
            return True
        if (record.seq, line) not in self._badly_signed:
            self._badly_signed.add((record.seq, line))
            self.report("it was altered: its signature does not hold", line, record.seq, run_id)
        return False

    def report_missing(self, message: str, leaf: str, at: Seen | None, run_id: str) -> None:
        """Report a hole in a run, unless the record with this leaf hash is there, but elided."""
        if self._has_holes:
            return
        for record, line in self._recently_elided:
            if record.leaf().hex() == leaf:
                self.report("its event was removed: it is elided", line, record.seq, run_id)
                return
        self.report(message, at[1] if at else None, at[0].seq if at else None, run_id)

    def _check_deeply(self, record: Record, line: int | None, run_id: str) -> None:
        self.check_signature((record, line), run_id)
        try:
            is_canonical = canonical(load_json(record.event)) == record.event
        except JSON_ERRORS:
            is_canonical = False
        if not is_canonical:
            self.report("its event is not canonical JSON", line, record.seq, run_id)

    def _extend_log(self, seen: Seen, leaf: bytes, run_id: str | None) -> bool:
        """Check the link to the log's previous record. Return False if this one has no place."""
        record, line = seen
        seq = record.seq
        if seq == self.next_seq:
            if record.prev_hash != self._last_hash and self._all_signed(self._last, seen):
                self.report("it does not follow from the record before it", line, seq, run_id)
        elif seq < self.next_seq:
            if self.check_signature(seen, run_id):
                self.report("it is repeated or out of order", line, seq, run_id)
            return False
        elif self.tree is not None and not self._has_holes and self.check_signature(seen, run_id):
            self.report(f"record {span(self.next_seq, seq)} should come before it", line, seq, None)
        self.next_seq, self._last_hash, self._last = seq + 1, record.hash, seen
        if self.tree is not None:
            self.tree.append(leaf)
        return True

    def _begin_run(self, run_id: str) -> Run:
        run = self.runs[run_id] = Run.named(run_id)
        return run

    def _explain_run_break(self, run: Run, event: Envelope, seen: Seen) -> None:
        (record, line), run_id = seen, event.run_id
        if not self._all_signed(run.last, seen, run_id):
            return
        if run.summary.complete:
            self.report("it comes after the run's run.final", line, record.seq, run_id)
        elif event.run_seq > run.next_seq:
            missing = describe_missing(run, event.run_seq, record.seq)
            self.report_missing(f"{missing} should come before it", event.run_prev, seen, run_id)
        else:
            self.report("it does not follow from its run's last record", line, record.seq, run_id)

    def _all_signed(self, before: Seen | None, after: Seen, run_id: str | None = None) -> bool:
        holds = before is None or self.check_signature(before, run_id)
        return self.check_signature(after, run_id) and holds

    def _note(self, summary: RunSummary, event: Envelope, record: Record, line: int | None) -> None:
        if event.type == "run.final":
            summary.complete = True
        elif event.type == "capture.gap":
            summary.gaps += 1
        elif event.type == "trace.tamper":
            summary.tampers += 1
        elif event.type == "incident":
            summary.incidents += 1
        else:
            try:
                fields = load_json(record.event)
            except JSON_ERRORS:
                self.report("its event is malformed", line, record.seq, event.run_id)
                return
            data = event_from(fields).data
            if isinstance(data, RunStart) and event.run_seq == 0:
                note_settings(summary, data)
                self.runs[event.run_id].start = record.seq, record.hash.hex()
            elif isinstance(data, Approval):
                summary.agent_approvals += data.channel == "agent"
            elif isinstance(data, ContentErased):
                if summary.is_signers and (erased := self.runs.get(data.run_id)):
                    erased.summary.note_erased(data.keys)
            elif event.type == "key.rotated" and self.on_rotation:
                self.on_rotation(record, event.run_id, fields["data"])
