"""Checkpoints: a log's size and root hash in a signed note (C2SP tlog-checkpoint)."""

import re
from collections.abc import Iterable

import msgspec

from hushtrail.evidence.encoding import from_base64, to_base64
from hushtrail.evidence.notes import (
    LogKey,
    NoteError,
    Signature,
    VerifierKey,
    open_note,
    sign_note,
)

_TEXT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,19})\n([^\n]+)\n(?:[^\n]++\n)*+")
_CLAIMED_SIZE = re.compile(r"[^\n]*\n([0-9]{1,20})\n")


class Checkpoint(msgspec.Struct, frozen=True):
    origin: str
    size: int
    root: bytes
    signatures: list[Signature]


def default_origin(log_id: str) -> str:
    return f"hushtrail.local/{log_id}"


def sign_checkpoint(key: LogKey, size: int, root: bytes) -> str:
    return sign_note(key, f"{key.origin}\n{size}\n{to_base64(root)}\n")


def open_checkpoint(note: str, keys: Iterable[VerifierKey], origin: str) -> Checkpoint:
    """Return a checkpoint of the log `origin` that one of `keys` signed, or raise NoteError."""
    opened = open_note(note, keys)
    match = _TEXT.fullmatch(opened.text)
    try:
        root = from_base64(match[3]) if match else b""
    except ValueError:
        root = b""
    if not match or len(root) != 32 or int(match[2]) >= 2**64:
        raise NoteError("its text is not an origin, a size and a root hash", "malformed")
    if match[1] != origin:
        raise NoteError("it is a checkpoint of another log", "malformed")
    return Checkpoint(origin, int(match[2]), root, opened.signatures)


def claimed_size(note: str) -> int:
    """Return the size that a checkpoint states, checking nothing; 0 if it states none."""
    match = _CLAIMED_SIZE.match(note)
    return int(match[1]) if match else 0


def text_of(note: str) -> str:
    """Return what a checkpoint's signatures cover, checking nothing."""
    return note.rpartition("\n\n")[0] + "\n"


def cosignatures_of(note: str) -> list[str]:
    """Return the signature lines after the log's own, checking nothing."""
    return [line + "\n" for line in note.rpartition("\n\n")[2].split("\n")[1:-1]]


def without_cosignatures(note: bytes) -> bytes:
    """Return a checkpoint up to the end of its first signature line, which is the log's own."""
    text, blank, block = note.partition(b"\n\n")
    line, newline, _ = block.partition(b"\n")
    return text + blank + line + newline
