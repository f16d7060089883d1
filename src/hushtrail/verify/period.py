"""Check a bundle's claim to hold every run that a tenant started in a period."""

import re
from collections.abc import Iterable

import msgspec

from hushtrail.evidence.bundle import PROOFS
from hushtrail.evidence.checkpoints import Checkpoint, open_checkpoint
from hushtrail.evidence.merkle import ProofError, check_inclusion, leaf_hash
from hushtrail.evidence.notes import NoteError, VerifierKey
from hushtrail.evidence.registry import Entry, registry_origin
from hushtrail.verify.jsontext import JSON_ERRORS
from hushtrail.verify.keys import Quorum
from hushtrail.verify.manifest import Altered
from hushtrail.verify.proofs import UnreadPeriod
from hushtrail.verify.report import PeriodSummary, shown
from hushtrail.verify.walk import Run


def check_period(
    period: UnreadPeriod, log_key: VerifierKey, runs: Iterable[Run], quorum: Quorum
) -> PeriodSummary:
    """Raise Altered unless the registry shows no run of the period that the bundle lacks."""
    checkpoint = _open_registry(period.checkpoint, log_key, quorum)
    entries = _proven_entries(period, checkpoint)
    end = period.start + len(entries)
    if not entries or (period.start > 0 and entries[0].time >= period.since):
        raise Altered("the registry's entries do not reach back to the period's start", PROOFS)
    is_open_ended = entries[-1].time < period.until
    if is_open_ended and end < checkpoint.size:
        raise Altered("the registry's entries stop before the period's end", PROOFS)
    if [entry.time for entry in entries] != sorted(entry.time for entry in entries):
        raise Altered("the registry's entries are not in the order of their times", PROOFS)

    held = {run.start for run in runs}
    within = [entry for entry in entries if period.since <= entry.time < period.until]
    for entry in within:
        if (entry.seq, entry.hash) not in held:
            raise Altered(f"the run that starts at record {entry.seq} is left out", PROOFS)
    cosigners = {each.key.public for each in checkpoint.signatures if each.timestamp is not None}
    return PeriodSummary(
        shown(period.since),
        shown(period.until),
        shown(checkpoint.origin, 300),
        runs=len(within),
        open_ended=is_open_ended,
        witnesses=len(cosigners),
    )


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


def _proven_entries(period: UnreadPeriod, checkpoint: Checkpoint) -> list[Entry]:
    entries: list[Entry] = []
    try:
        for text, unread in zip(period.entries, period.hashes, strict=True):
            hashes = msgspec.json.decode(unread, type=list[str])
            position, proof = period.start + len(entries), list(map(bytes.fromhex, hashes))
            leaf = leaf_hash(text.encode())
            check_inclusion(position, checkpoint.size, leaf, proof, checkpoint.root)
            entries.append(msgspec.json.decode(text, type=Entry))
    except (ProofError, *JSON_ERRORS):
        position = period.start + len(entries)
        raise Altered(f"entry {position} is not the registry's", PROOFS) from None
    return entries
