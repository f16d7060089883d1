"""What a bundle holds, and the signer's part in making one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.checkpoints import sign_checkpoint
from hushtrail.evidence.commitments import DIGEST_PREFIX, digest_of
from hushtrail.evidence.encoding import to_base64
from hushtrail.evidence.events import Count
from hushtrail.evidence.merkle import Read, inclusion_proof, root_at
from hushtrail.evidence.notes import LogKey
from hushtrail.evidence.records import Record
from hushtrail.evidence.registry import Period

FORMAT = "hushtrail-bundle/1"

MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
CHECKPOINT = "checkpoint"
PROOFS = "proofs.json"
OTEL = "otel.json"
STATEMENT = "statement.json"
REQUIRED_MEMBERS = (MANIFEST, RECORDS, CHECKPOINT, PROOFS)

MAX_MEMBER_BYTES = 96 * 2**20
"""The limit on one line of records.jsonl, and on every other member."""

_MANIFEST_TAG = b"hushtrail/manifest/v1\0"
_POLICY_MEMBER = re.compile(r"policies/([0-9a-f]{64})\.json")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")

HexHash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Head(NamedTuple):
    """A run's last record, as the signer knows it."""

    run_id: str
    run_seq: int
    record: Record
    erased: Sequence[str] = ()  # the run's keys that are destroyed


class ManifestRun(msgspec.Struct, omit_defaults=True):
    run_id: str
    run_seq: Count
    seq: Count
    leaf: HexHash
    erased: list[str] = []


class Manifest(msgspec.Struct):
    """All of manifest.json but `sig`."""

    format: str
    log_id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    key: str
    handovers: list[dict[str, Any]]
    chain: bool
    runs: Annotated[list[ManifestRun], msgspec.Meta(min_length=1)]
    members: dict[str, str]


class Inclusion(msgspec.Struct):
    seq: Count
    hashes: list[HexHash]


class Proofs(msgspec.Struct, omit_defaults=True):
    inclusion: list[Inclusion]
    period: Period | None = None


def policy_member(policy_hash: str) -> str:
    """Name the member for a policy snapshot. It drops `sha256:`, since Windows refuses a colon."""
    return f"policies/{policy_hash.removeprefix(DIGEST_PREFIX)}.json"


def policy_hash_of(member: str) -> str | None:
    """The reverse of `policy_member`; None for any other member."""
    match = _POLICY_MEMBER.fullmatch(member)
    return DIGEST_PREFIX + match[1] if match else None


def is_member(name: str) -> bool:
    return name in (*REQUIRED_MEMBERS, OTEL, STATEMENT) or policy_hash_of(name) is not None


def manifest_signed_bytes(fields: dict[str, Any]) -> bytes:
    """Return what a manifest's `sig` covers, given its other fields."""
    return _MANIFEST_TAG + canonical(fields)


def sign_manifest(key: LogKey, fields: dict[str, Any]) -> bytes:
    return canonical({**fields, "sig": to_base64(key.sign(manifest_signed_bytes(fields)))}) + b"\n"


def seal_bundle(
    key: LogKey,
    log_id: str,
    handovers: Sequence[dict[str, Any]],
    size: int,
    heads: Iterable[Head],
    chain: bool,
    digests: Mapping[str, str],
    read: Read,
    period: Period | None = None,
) -> dict[str, bytes]:
    """Return manifest.json, checkpoint and proofs.json for the log's first `size` records.

    `key` is the log's current key and `handovers` the data of all its `key.rotated` records, in
    order. They and the heads lie below `size`. `digests` has `digest_of` each member that the
    exporter wrote: records.jsonl, and any policies, otel.json and statement.json.
    """
    _check_digests(digests)
    runs = [
        ManifestRun(run_id, run_seq, record.seq, record.leaf().hex(), list(erased))
        for run_id, run_seq, record, erased in sorted(heads, key=lambda head: head[2].seq)
    ]
    if not runs or len({run.run_id for run in runs}) < len(runs):
        raise HushtrailError("a bundle needs at least one run, and each only once", "invalid")
    if handovers and handovers[-1]["seq"] >= size:
        raise HushtrailError("the log's key changed during the export; export again", "conflict")
    inclusion = [
        Inclusion(run.seq, [node.hex() for node in inclusion_proof(run.seq, size, read)])
        for run in runs
    ]
    made = {
        CHECKPOINT: sign_checkpoint(key, size, root_at(size, read)).encode(),
        PROOFS: canonical(msgspec.to_builtins(Proofs(inclusion, period))) + b"\n",
    }
    members = {**digests, **{name: digest_of(data) for name, data in made.items()}}
    manifest = Manifest(FORMAT, log_id, key.vkey, list(handovers), chain, runs, members)
    return {MANIFEST: sign_manifest(key, msgspec.to_builtins(manifest)), **made}


def _check_digests(digests: Mapping[str, str]) -> None:
    """The exporter is a client, so the key signs nothing of its choosing but digests."""
    if RECORDS not in digests or not all(
        _DIGEST.fullmatch(digest)
        and (name in (RECORDS, OTEL, STATEMENT) or policy_hash_of(name) == digest)
        for name, digest in digests.items()
    ):
        raise HushtrailError(
            f"an export must give the digest of {RECORDS}, and besides only of optional members",
            "invalid",
        )
