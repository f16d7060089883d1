"""Ask one witness to cosign, and believe only what its key signed."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import claimed_size
from hushtrail.evidence.notes import NoteError, VerifierKey, open_note
from hushtrail.home.witnesses import Witness
from hushtrail.web.post import post_async
from hushtrail.witness.messages import KEY_HEADER, PATH, Addition, read_size

_SECONDS = 15
_MAX_LINES = 100
_GIVE_KEY = "Give its operator the output of `hushtrail key`"
_FORKED = (
    "holds another history of this log. Was the store restored from a backup, copied or edited?"
)
_REFUSALS = {
    403: f"does not trust the log's current key. {_GIVE_KEY}",
    404: f"does not know this log. {_GIVE_KEY}, and check its url",
    422: _FORKED,
    429: "is limiting this machine's requests",
}

Prove = Callable[[int], Awaitable[list[bytes]]]
"""Gives the consistency proof from an older size to the checkpoint's."""


class Refused(HushtrailError):
    """The message completes "the witness ...", and never quotes what it said."""


class Offer(NamedTuple):
    """A checkpoint that is durable, and so may leave the machine."""

    origin: str
    vkey: str
    note: str


async def ask(witness: Witness, offer: Offer, old: int, prove: Prove) -> str:
    """Return the witness's signature line. `old` is a guess at the size that it last cosigned."""
    url = witness.url.rstrip("/").removesuffix(PATH) + PATH
    for _ in range(2):
        body = Addition(old, await prove(old), offer.note).encode()
        reply = await post_async(url, {KEY_HEADER: offer.vkey}, body, _SECONDS)
        if reply.status == 200:
            return _its_line(witness.verifier, offer.note, reply.body)
        held = read_size(reply.body) if reply.status == 409 else None
        if held is None:
            raise Refused(_REFUSALS.get(reply.status, f"answered with status {reply.status}"))
        if held == old or held > claimed_size(offer.note):  # the first is how v1.0.0 says 422
            raise Refused(_FORKED)
        old = held
    raise Refused("keeps changing the size that it holds. Does another signer have this key?")


def is_cosignature(key: VerifierKey, note: str, line: str) -> bool:
    """Whether the line is this witness's signature of the checkpoint, with a time."""
    try:
        return bool(open_note(note + line, [key]).signatures[0].timestamp)
    except NoteError:
        return False


def _its_line(key: VerifierKey, note: str, body: bytes) -> str:
    for line in body.decode(errors="replace").split("\n")[:_MAX_LINES]:
        if is_cosignature(key, note, line + "\n"):
            return line + "\n"
    raise Refused("answered without a valid cosignature. Check its key in signer.yaml")
