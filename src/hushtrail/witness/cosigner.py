"""Decide on an add-checkpoint request, with the checks in the order of C2SP tlog-witness."""

import time
from contextlib import suppress

from hushtrail.evidence.checkpoints import Checkpoint, open_checkpoint, text_of
from hushtrail.evidence.merkle import EMPTY_ROOT, ProofError, check_consistency
from hushtrail.evidence.notes import ED25519, NoteError, VerifierKey
from hushtrail.witness.limits import Allowance
from hushtrail.witness.messages import Addition, main_origin
from hushtrail.witness.state import Seen, WitnessState
from hushtrail.witness.trust import KeyFiles

_MAX_ORIGIN_CHARACTERS = 300
_MAX_UNLISTED_LOGS = 1_000_000


class Refusal(Exception):
    def __init__(self, status: int, text: object) -> None:
        self.status = status
        self.body = f"{text}\n"


class Cosigner:
    def __init__(self, memory: WitnessState, listed: KeyFiles, *, public: bool = False) -> None:
        """A public witness also takes logs that are not listed, under the first key it sees."""
        self._memory = memory
        self._listed = listed
        self._public = public
        self._requests = Allowance(burst=600, seconds=0.1)
        self._new_logs = Allowance(burst=100, seconds=60)

    def add_checkpoint(self, body: bytes, offered_key: str = "", address: str = "") -> str:
        """Return a signature line once the checkpoint is stored, or raise Refusal."""
        try:
            addition = Addition.parse(body)
        except ValueError:
            raise Refusal(400, "this is not an add-checkpoint request") from None
        origin = addition.note.partition("\n")[0]
        keys = self._listed_keys(origin)
        is_guest = self._public and not keys
        if is_guest and not self._requests.take(address):
            raise Refusal(429, "too many requests from this address")
        checkpoint = _open(addition, self._guest_keys(origin, offered_key) if is_guest else keys)
        seen = self._memory.seen(origin)
        _check_growth(addition, seen, checkpoint)
        if is_guest and seen is None:
            self._admit(address)
        now, vkey = max(1, int(time.time())), checkpoint.signatures[0].key.vkey
        try:
            line = self._memory.key.cosign(text_of(addition.note), now)
        except NoteError as error:
            raise Refusal(400, error) from None
        new = Seen(vkey, checkpoint.size, checkpoint.root, now)
        if not self._memory.advance(origin, seen, new):
            raise Refusal(409, (self._memory.seen(origin) or new).size)
        return line

    def _listed_keys(self, origin: str) -> list[VerifierKey]:
        """A tenant's registry is signed with its log's key, under the registry's name."""
        keys = self._listed.keys_of(origin) or self._listed.keys_of(main_origin(origin))
        return [VerifierKey(origin, key.public) for key in keys]

    def _guest_keys(self, origin: str, offered: str) -> list[VerifierKey]:
        """A registry never brings a key of its own, so that nobody can take its name first."""
        if seen := self._memory.seen(main_origin(origin)):
            return [VerifierKey(origin, VerifierKey.parse(seen.vkey).public)]
        with suppress(NoteError):
            key = VerifierKey.parse(offered)
            is_its_own = key.name == origin == main_origin(origin) and key.kind == ED25519
            if is_its_own and len(origin) <= _MAX_ORIGIN_CHARACTERS:
                return [key]
        return []

    def _admit(self, address: str) -> None:
        if not self._new_logs.take(address) or self._memory.count() >= _MAX_UNLISTED_LOGS:
            raise Refusal(429, "too many new logs")


def _open(addition: Addition, keys: list[VerifierKey]) -> Checkpoint:
    if not keys:
        raise Refusal(404, "this witness does not know the log")
    try:
        return open_checkpoint(addition.note, keys, keys[0].name)
    except NoteError as error:
        raise Refusal(400 if error.code == "malformed" else 403, error) from None


def _check_growth(addition: Addition, seen: Seen | None, new: Checkpoint) -> None:
    size, root = (seen.size, seen.root) if seen else (0, EMPTY_ROOT)
    if addition.old > new.size:
        raise Refusal(400, "the old size is above the checkpoint's")
    if addition.old != size:
        raise Refusal(409, size)
    try:
        if size:
            check_consistency(size, new.size, root, addition.proof, new.root)
        elif addition.proof or (new.size == 0 and new.root != EMPTY_ROOT):
            raise ProofError("the empty tree has one root and no proof")
    except ProofError:
        raise Refusal(422, "the checkpoint does not follow from the last one cosigned") from None
