"""A remote signer's keys as this machine knows them, and the policy that they signed."""

from contextlib import suppress
from pathlib import Path

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.notes import NoteError, VerifierKey
from hushtrail.evidence.rotation import HandoverError, KeyHistory
from hushtrail.files import write_durably
from hushtrail.protocol.requests import KeyProof, ProveKey, SignedPolicy
from hushtrail.verify.keys import read_key_files

KEY_CHANGED = "key_changed"


class Pins:
    def __init__(self, folder: Path, pinned: Path | None) -> None:
        """Without a file of `pinned` keys, they are whichever the signer last showed over TLS."""
        self.are_binding = pinned is not None
        self._file = pinned or folder / "signer.vkeys"
        self._policy_file = folder / "policy.signed"

    def keys(self) -> list[VerifierKey]:
        return read_key_files([self._file]) if self._file.exists() else []

    def follow(self, request: ProveKey, proof: KeyProof) -> None:
        keys = proven_keys(request, proof)
        if self.are_binding and not set(self.keys()[-1:]) <= set(keys):
            raise HushtrailError(
                "the signer's key is not the pinned one, and no signed handover leads to it, so "
                "it is sent nothing. If its operator confirms the change, run `hushtrail leave` "
                "and join again.",
                KEY_CHANGED,
            )
        self.pin(keys)

    def pin(self, keys: list[VerifierKey]) -> None:
        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_durably(self._file, "".join(f"{key.vkey}\n" for key in keys).encode())

    def policy(self) -> SignedPolicy | None:
        """The stored snapshot, if one of the keys signed it."""
        with suppress(OSError, ValueError, HushtrailError):
            signed = msgspec.msgpack.decode(self._policy_file.read_bytes(), type=SignedPolicy)
            return signed if self._holds(signed) else None
        return None

    def keep_policy(self, signed: SignedPolicy) -> None:
        if not self._holds(signed):
            raise HushtrailError("the signer's key did not sign its policy.", KEY_CHANGED)
        self._policy_file.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_durably(self._policy_file, msgspec.msgpack.encode(signed))

    def _holds(self, signed: SignedPolicy) -> bool:
        return any(key.verify(signed.message, signed.signature) for key in self.keys()[::-1])


def proven_keys(request: ProveKey, proof: KeyProof) -> list[VerifierKey]:
    """The log's keys, each handed over by the one before. The last has signed the request."""
    with suppress(NoteError, HandoverError, ValueError):
        history = KeyHistory(proof.log_id, VerifierKey.parse(proof.first_key))
        for handover in proof.handovers:
            history.follow(handover)
        if history.keys[-1].verify(request.message, proof.signature):
            return history.keys
    problem = "the signer could not prove that it has its log's key, so it is sent nothing."
    raise HushtrailError(f"{problem} Tell its operator.", KEY_CHANGED)
