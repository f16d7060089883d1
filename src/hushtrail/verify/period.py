"""Check a bundle's claim to hold every run that a tenant started in a period."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from hushtrail.evidence.bundle import PROOFS
from hushtrail.evidence.checkpoints import Checkpoint, open_checkpoint
from hushtrail.evidence.merkle import ProofError, check_inclusion, leaf_hash
from hushtrail.evidence.notes import NoteError, VerifierKey
from hushtrail.evidence.registry import Entry, ProvenEntry, registry_origin
from hushtrail.verify.jsontext import JSON_ERRORS
from hushtrail.verify.keys import Quorum
from hushtrail.verify.manifest import Altered
from hushtrail.verify.proofs import UnreadPeriod
from hushtrail.verify.report import MAX_PROBLEMS, PeriodSummary, shown
from hushtrail.verify.walk import Run

Placed = tuple[int, Entry]  # with its position in the registry


def check_period(
    period: UnreadPeriod, log_key: VerifierKey, runs: Iterable[Run], quorum: Quorum
) -> PeriodSummary:
    """Raise Altered unless the registry shows no run of the period that the bundle lacks."""
    checkpoint = _open_registry(period.checkpoint, log_key, quorum)
    entries = _proven_entries(period, checkpoint)
    for before, after in zip([None, *entries], entries, strict=False):
        _check_step(before, after, period)
    position, last = entries[-1]
    never_falls = last.stretch is None and last.time >= period.until
    if position < checkpoint.size - 1 and not never_falls:
        raise Altered("the registry's entries stop before the period's end", PROOFS)

    within = {(e.seq, e.hash) for _, e in entries if period.since <= e.time < period.until}
    if left_out := within - {run.start for run in runs}:
        raise Altered(f"the run that starts at record {min(left_out)[0]} is left out", PROOFS)
    cosigners = {each.key.public for each in checkpoint.signatures if each.timestamp is not None}
    return PeriodSummary(
        shown(period.since),
        shown(period.until),
        shown(checkpoint.origin, 300),
        runs=len(within),
        open_ended=last.latest_so_far < period.until,
        witnesses=len(cosigners),
        lost=[(shown(since), shown(until)) for since, until in period.lost[:MAX_PROBLEMS]],
    )


def _check_step(before: Placed | None, after: Placed, period: UnreadPeriod) -> None:
    """Whatever lies between two entries that are shown must be outside the period."""
    at, time = (before[0], before[1].time) if before else (-1, "")
    position, entry = after
    stretch = entry.stretch or 0
    if position <= at or (stretch <= at and entry.time < time):
        raise Altered("the registry's entries are not in the order of their times", PROOFS)
    are_earlier = (entry.time if stretch <= at + 1 else entry.latest_so_far) < period.since
    are_later = stretch <= at and time >= period.until
    if position > at + 1 and not (are_earlier or are_later):
        fault = f"skip entry {at + 1}" if before else "do not reach back to the period's start"
        raise Altered(f"the registry's entries {fault}", PROOFS)


def _open_registry(note: str, log_key: VerifierKey, quorum: Quorum) -> Checkpoint:
    origin = note.partition("\n")[0]
    tenant = origin.removeprefix(registry_origin(log_key.name, ""))
    if tenant == origin or not re.fullmatch("[0-9a-f]{1,64}", tenant):
        raise Altered("the period's checkpoint is not of one of this log's registries", PROOFS)
    key = msgspec.structs.replace(log_key, name=origin)
    try:
        checkpoint = open_checkpoint(note, [key, *quorum.witnesses], origin)
    except NoteError:
        checkpoint = None
    if checkpoint is None or not any(each.key == key for each in checkpoint.signatures):
        raise Altered("the registry's checkpoint is not signed by the log's key", PROOFS)
    return checkpoint


def _proven_entries(period: UnreadPeriod, checkpoint: Checkpoint) -> list[Placed]:
    entries: list[Placed] = []
    for each in _claimed_entries(period):
        try:
            leaf, proof = leaf_hash(each.entry.encode()), list(map(bytes.fromhex, each.hashes))
            check_inclusion(each.position, checkpoint.size, leaf, proof, checkpoint.root)
            entries.append((each.position, msgspec.json.decode(each.entry, type=Entry)))
        except (ProofError, *JSON_ERRORS):
            raise Altered(f"entry {each.position} is not the registry's", PROOFS) from None
    return entries


def _claimed_entries(period: UnreadPeriod) -> Iterator[ProvenEntry]:
    if not period.entries:
        raise Altered("the period shows no entry of the registry", PROOFS)
    try:
        for at, (text, unread) in enumerate(zip(period.entries, period.hashes, strict=True)):
            yield ProvenEntry(period.start + at, text, msgspec.json.decode(unread, type=list[str]))
        for unread in period.later:
            yield msgspec.json.decode(unread, type=ProvenEntry)
    except JSON_ERRORS:
        raise Altered("the period is malformed", PROOFS) from None
