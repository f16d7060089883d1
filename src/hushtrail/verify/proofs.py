"""Check proofs.json. Many runs make it large, so one proof is read at a time."""

import msgspec

from hushtrail.evidence.bundle import PROOFS, Inclusion, Manifest
from hushtrail.evidence.checkpoints import Checkpoint
from hushtrail.evidence.merkle import ProofError, check_inclusion
from hushtrail.evidence.registry import Period
from hushtrail.verify.jsontext import JSON_ERRORS, is_canonical_line
from hushtrail.verify.manifest import Altered
from hushtrail.verify.report import shown


class UnreadPeriod(Period):
    hashes: list[msgspec.Raw]  # type: ignore[assignment]
    later: list[msgspec.Raw] = msgspec.field(default_factory=list)  # type: ignore[assignment]


class _UnreadProofs(msgspec.Struct):
    inclusion: list[msgspec.Raw]
    period: UnreadPeriod | None = None


def check_proofs(text: bytes, manifest: Manifest, checkpoint: Checkpoint) -> UnreadPeriod | None:
    """Raise Altered unless the head of each run is in the checkpoint's tree."""
    try:
        is_canonical = is_canonical_line(text)
        proofs = msgspec.json.decode(text, type=_UnreadProofs)
        seqs = [msgspec.json.decode(each, type=Inclusion).seq for each in proofs.inclusion]
    except JSON_ERRORS:
        raise Altered("it is malformed", PROOFS) from None
    if not is_canonical:
        raise Altered("it was rewritten: it is not canonical JSON", PROOFS)
    if seqs != [run.seq for run in manifest.runs]:
        raise Altered("it does not hold one proof for each run in the manifest", PROOFS)
    for run, unread in zip(manifest.runs, proofs.inclusion, strict=True):
        proof = msgspec.json.decode(unread, type=Inclusion)  # again, so that only one is held
        leaf, hashes = bytes.fromhex(run.leaf), [bytes.fromhex(node) for node in proof.hashes]
        try:
            check_inclusion(run.seq, checkpoint.size, leaf, hashes, checkpoint.root)
        except ProofError:
            message = "the run's last record is not in the checkpoint's tree"
            raise Altered(message, PROOFS, shown(run.run_id)) from None
    return proofs.period
