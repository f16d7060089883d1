"""Verify a whole log where it is kept, from its records and its checkpoints."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from hushtrail.evidence.checkpoints import claimed_size, open_checkpoint
from hushtrail.evidence.merkle import EMPTY_ROOT
from hushtrail.evidence.notes import NoteError, VerifierKey
from hushtrail.evidence.records import SIGNER_RUN, Record
from hushtrail.evidence.rotation import HandoverError, KeyHistory
from hushtrail.verify.keys import NO_QUORUM, Quorum, note_cosigners
from hushtrail.verify.report import Problem, Progress, Report, conclude, shown
from hushtrail.verify.walk import Walk, span

_PROGRESS_EVERY = 1000


def verify_ledger(
    log_id: str,
    first_vkey: str,
    records: Iterable[Record],
    checkpoints: Iterable[str],
    trusted: Sequence[VerifierKey],
    *,
    cosigned: str | None = None,
    quorum: Quorum = NO_QUORUM,
    deep: bool = False,
    progress: Progress | None = None,
    has_gone_back: bool = False,
) -> Report:
    """Check a log's records, given in order from 0, against its checkpoints, in any order.

    The checkpoints are read first, so that a log may grow while it is being checked.
    `cosigned` is one more of them, which has the witnesses' lines.
    """
    report = Report(deep=deep, quorum=quorum.needed)
    try:
        history = _first_key(log_id, first_vkey)
    except NoteError:
        report.problems.append(Problem("the log's id or its first key is malformed"))
        return conclude(report)
    notes = sorted(
        {(claimed_size(n), n) for n in [*checkpoints, *([cosigned] if cosigned else [])]}
    )
    walk = Walk(history, whole_log=True, deep=deep)
    walk.on_rotation = partial(_follow_handover, walk)
    roots = _read(walk, records, {size for size, _ in notes}, progress)

    covered, generation = 0, history.generation_at(walk.next_seq - 1)
    if not walk.gave_up:
        for size, note in notes:
            signer = _check_checkpoint(walk, note, size, roots.get(size), covered, report)
            if signer is not None:
                covered = report.checkpoint_size = size
                if size == walk.next_seq:  # a newer key vouches for the whole log
                    generation = max(generation, signer)
        # A record's signature covers all hashes before it, and a run's leaves all its signatures.
        for run_id, run in walk.runs.items():
            if run.last and run.last[0].seq >= covered and not walk.gave_up:
                walk.check_signature(run.last, run_id)

    if cosigned and not (report.problems or walk.problems):
        _check_cosignatures(cosigned, history, quorum, report)
    if walk.saw_bad_signature and not deep:
        report.problems.append(Problem("earlier records may be altered too; --deep checks each"))
    report.problems[:0] = sorted(walk.problems, key=lambda problem: problem.seq or 0)
    report.log_id, report.key = log_id, shown(history.keys[-1].vkey, 400)
    report.trusted = history.is_trusted(generation, trusted)
    report.runs, report.records = [run.summary for run in walk.runs.values()], walk.records
    if has_gone_back and not report.problems:
        report.reasons.append("the store was rolled back: it lacks the last record written here")
    return conclude(report, ledger=True)


def _first_key(log_id: str, vkey: str) -> KeyHistory:
    if not re.fullmatch(r"[0-9a-f]{32}", log_id):
        raise NoteError("a log's id is 32 hex digits", "malformed")
    return KeyHistory(log_id, VerifierKey.parse(vkey))


def _check_cosignatures(note: str, history: KeyHistory, quorum: Quorum, report: Report) -> None:
    """The note has been found to be a checkpoint of this log."""
    try:
        keys = [*history.keys, *quorum.witnesses]
        note_cosigners(report, open_checkpoint(note, keys, history.keys[0].name))
    except NoteError as error:
        report.problems.append(Problem(str(error), f"checkpoint {claimed_size(note)}"))


def _read(
    walk: Walk, records: Iterable[Record], sizes: set[int], progress: Progress | None
) -> dict[int, bytes]:
    """Walk the records. Return the tree's root at each of `sizes` that it reached soundly."""
    roots = {0: EMPTY_ROOT}
    for count, record in enumerate(records, 1):
        try:
            walk.add(record)
        except (TypeError, AttributeError, OverflowError):  # a database lets anything be put in
            walk.refuse("it is malformed", None, record.seq)
        if walk.problems:
            if walk.gave_up:
                break
        elif count in sizes and walk.tree:
            roots[count] = walk.tree.root()
        if progress and count % _PROGRESS_EVERY == 0:
            progress(count)
    return roots


def _follow_handover(walk: Walk, record: Record, run_id: str, data: dict[str, Any]) -> None:
    if run_id != SIGNER_RUN:
        return
    try:
        if data.get("seq") != record.seq:
            raise HandoverError("the handover was made for another place in the log")
        walk.history.follow(data)
    except HandoverError as error:
        walk.report(str(error), None, record.seq, run_id)


def _check_checkpoint(
    walk: Walk, note: str, size: int, root: bytes | None, covered: int, report: Report
) -> int | None:
    """Return the generation of the key that signed it, or None if it vouches for nothing."""
    history, place = walk.history, f"checkpoint {size}"
    if size > walk.next_seq and not walk.problems:
        # This comes first, since the handover to the checkpoint's key may be among the missing.
        message = f"the log is cut short: it lacks record {span(walk.next_seq, size)}"
        report.problems.append(Problem(message, place, seq=walk.next_seq))
        return None
    # A key that had been retired before the last record cannot vouch for it.
    keys = history.keys[history.generation_at(size - 1) :]
    try:
        checkpoint = open_checkpoint(note, keys, keys[0].name)
    except NoteError as error:
        report.problems.append(Problem(str(error), place))
        return None
    if root is None:  # a record below it is already reported
        return None
    if checkpoint.root != root:
        message = f"it does not match the log: look in record {span(covered, size)}"
        report.problems.append(Problem(message, place))
        return None
    return max(history.keys.index(signature.key) for signature in checkpoint.signatures)
