"""Open what the signer added to a bundle, and hold the members to its manifest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import (
    CHECKPOINT,
    FORMAT,
    MANIFEST,
    REQUIRED_MEMBERS,
    Manifest,
    is_member,
    manifest_signed_bytes,
    policy_hash_of,
)
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.checkpoints import Checkpoint, open_checkpoint, without_cosignatures
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.encoding import from_base64
from hushtrail.evidence.notes import ED25519, NoteError, VerifierKey
from hushtrail.evidence.rotation import HandoverError, KeyHistory
from hushtrail.verify.archive import Archive, DamagedMember
from hushtrail.verify.jsontext import JSON_ERRORS, load_json
from hushtrail.verify.report import Problem, shown

_MAX_CHECKPOINT_BYTES = 2**20


class Altered(Exception):
    """A member is too broken for the checks that depend on it."""

    def __init__(self, message: str, member: str, run_id: str | None = None) -> None:
        self.problem = Problem(message, member, run_id=run_id)


def open_manifest(text: bytes) -> tuple[Manifest, KeyHistory, list[Problem]]:
    """Return the manifest and the log's keys, with any problem that leaves them readable.

    An edited manifest is still used to find the record that the edit was meant to cover.
    """
    try:
        fields = msgspec.convert(load_json(text), dict[str, Any])
        is_canonical = canonical(fields) + b"\n" == text
        signature = from_base64(fields.pop("sig"))
        key = _log_key(fields["key"])
        is_signed = key.verify(manifest_signed_bytes(fields), signature)
        if is_signed and fields["format"] != FORMAT:
            raise HushtrailError(
                f"the bundle's format is {shown(str(fields['format']))}, and this version reads "
                f"{FORMAT}; upgrade Hushtrail",
                "unsupported",
            )
        manifest = msgspec.convert(fields, Manifest)
        history = _key_history(manifest, key)
    except HandoverError as error:
        raise Altered(str(error), MANIFEST) from None
    except (*JSON_ERRORS, KeyError, TypeError, NoteError):
        raise Altered("it is malformed", MANIFEST) from None
    if not is_signed:
        return manifest, history, [Problem("it was altered: its signature does not hold", MANIFEST)]
    if not is_canonical:
        return manifest, history, [Problem("it was rewritten: it is not canonical JSON", MANIFEST)]
    return manifest, history, []


def _log_key(vkey: Any) -> VerifierKey:
    key = VerifierKey.parse(msgspec.convert(vkey, str))
    if key.kind != ED25519:
        raise ValueError("a witness's key cannot sign a log")
    return key


def _key_history(manifest: Manifest, key: VerifierKey) -> KeyHistory:
    first = _log_key(manifest.handovers[0]["old_key"]) if manifest.handovers else key
    history = KeyHistory(manifest.log_id, first)
    for handover in manifest.handovers:
        history.follow(handover)
    if history.keys[-1] != key:
        raise HandoverError("the handovers do not lead to the key that signed it")
    return history


def open_bundle_checkpoint(
    note: bytes, history: KeyHistory, witnesses: Sequence[VerifierKey]
) -> Checkpoint:
    """The log's signature comes first and only once. Any later line is a witness's."""
    key = history.keys[-1]
    own = without_cosignatures(note)
    if len(note) > _MAX_CHECKPOINT_BYTES or note.count(own.partition(b"\n\n")[2]) > 1:
        raise Altered("it is malformed", CHECKPOINT)
    try:
        open_checkpoint(own.decode(), [key], key.name)
        checkpoint = open_checkpoint(note.decode(), [key, *witnesses], key.name)
    except UnicodeDecodeError:
        raise Altered("it is not UTF-8 text", CHECKPOINT) from None
    except NoteError as error:
        raise Altered(str(error), CHECKPOINT) from None
    if history.generation_at(checkpoint.size) != len(history.handover_seqs):
        raise Altered("it is older than the handover to its key", CHECKPOINT)
    return checkpoint


def check_names(archive: Archive) -> Iterator[Problem]:
    for name in REQUIRED_MEMBERS:
        if name not in archive:
            yield Problem("it is missing", name)
    for name, count in Counter(archive.names).items():
        if not is_member(name):
            yield Problem("it was added: a bundle has no such member", shown(name))
        elif count > 1:
            yield Problem(f"it is in the zip {count} times", name)


def check_listing(archive: Archive, manifest: Manifest) -> Iterator[Problem]:
    for name in archive.names:
        if is_member(name) and name != MANIFEST and name not in manifest.members:
            yield Problem("it was added: the manifest does not list it", name)
    for name in manifest.members:
        if name not in archive and name not in REQUIRED_MEMBERS:
            yield Problem("it is missing", shown(name))


def check_digests(archive: Archive, manifest: Manifest, skip: str | None) -> Iterator[Problem]:
    for name, listed in manifest.members.items():
        if name not in archive or not is_member(name) or name == skip:
            continue
        try:
            digest = _digest(archive, name)
        except DamagedMember:
            yield damaged(name)
            continue
        if digest != listed:
            yield Problem("it was altered: its digest is not the one in the manifest", name)
        elif policy_hash_of(name) not in (None, digest):
            yield Problem("it is not the policy that its name says", name)


def damaged(member: str) -> Problem:
    return Problem("it is damaged: it does not unpack as the zip's directory says", member)


def _digest(archive: Archive, name: str) -> str:
    if name == CHECKPOINT:  # witnesses may cosign after the manifest is signed
        return digest_of(without_cosignatures(archive.read(name)))
    return archive.digest(name)
