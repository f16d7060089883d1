"""Keys and signed notes, as in C2SP signed-note and tlog-cosignature."""

import re
from collections.abc import Callable, Iterable
from hashlib import sha256

import msgspec
from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.exceptions import BadSignatureError

from hushtrail.errors import HushtrailError
from hushtrail.evidence.encoding import from_base64, to_base64

ED25519 = 0x01
COSIGNATURE = 0x04
ML_DSA_44 = 0x06  # a cosignature too
SIGNATURE_BYTES = 64
MAX_SIGNATURES = 100

_PUBLIC_BYTES = {ED25519: 32, COSIGNATURE: 32, ML_DSA_44: 1312}
_MAX_NAME_BYTES = 255  # in what ML-DSA-44 signs
_NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
_SIGNATURE_LINE = re.compile(f"— ({_NAME}) (\\S+)")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")


class NoteError(HushtrailError):
    """A key or note is refused. `code` is `malformed`, `no_known_key` or `bad_signature`."""


class VerifierKey(msgspec.Struct, frozen=True):
    """A named public key: a log's (ED25519) or a witness's (COSIGNATURE or ML_DSA_44)."""

    name: str
    public: bytes
    kind: int = ED25519

    @classmethod
    def parse(cls, vkey: str) -> "VerifierKey":
        """Read `NAME+ID+KEY`, or raise NoteError."""
        try:
            name, _, encoded = vkey.split("+", 2)
            raw = from_base64(encoded)
        except ValueError:
            raise NoteError("not a verifier key of the form NAME+ID+KEY", "malformed") from None
        if not raw or len(raw) - 1 != _PUBLIC_BYTES.get(raw[0]) or not re.fullmatch(_NAME, name):
            raise NoteError("not a named Ed25519 or ML-DSA-44 verifier key", "malformed")
        key = cls(name, raw[1:], raw[0])
        if key.vkey != vkey:
            raise NoteError("the key's id does not match its name and bytes", "malformed")
        return key

    @property
    def cosigns(self) -> bool:
        return self.kind != ED25519

    @property
    def key_id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + bytes([self.kind]) + self.public).digest()[:4]

    @property
    def vkey(self) -> str:
        return f"{self.name}+{self.key_id.hex()}+{to_base64(bytes([self.kind]) + self.public)}"

    def verify(self, message: bytes, signature: bytes) -> bool:
        if self.kind == ML_DSA_44:
            return _ml_dsa_holds(self.public, message, signature)
        if len(signature) != SIGNATURE_BYTES:
            return False
        try:
            crypto_sign_open(signature + message, self.public)
        except BadSignatureError:
            return False
        return True


class LogKey:
    """A private key, named after the origin of the log that it signs."""

    def __init__(self, origin: str, seed: bytes) -> None:
        if not re.fullmatch(_NAME, origin):
            raise NoteError(
                "a log's origin must not be empty or hold a space or '+'; "
                "use a name such as example.com/log",
                "malformed",
            )
        public, self._secret = crypto_sign_seed_keypair(seed)
        self.origin = origin
        self.verifier = VerifierKey(origin, public)
        self.vkey = self.verifier.vkey

    def sign(self, message: bytes) -> bytes:
        return crypto_sign(message, self._secret)[:SIGNATURE_BYTES]


class WitnessKey:
    """A witness's private key. Ed25519 does not sign the name, so no two may share a key."""

    def __init__(self, name: str, seed: bytes, kind: int = COSIGNATURE) -> None:
        if not re.fullmatch(_NAME, name):
            raise NoteError(
                "a witness's name must not be empty or hold a space or '+'", "malformed"
            )
        self._sign: Callable[[bytes], bytes]
        if kind == ML_DSA_44:
            from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey

            _with_length(name.encode())
            private = MLDSA44PrivateKey.from_seed_bytes(seed)
            self._sign, public = private.sign, private.public_key().public_bytes_raw()
        else:
            key = LogKey(name, seed)
            self._sign, public = key.sign, key.verifier.public
        self.verifier = VerifierKey(name, public, kind)

    def cosign(self, text: str, timestamp: int) -> str:
        """Return the signature line for a checkpoint's text."""
        signature = self._sign(_cosigned_bytes(self.verifier, text.encode(), timestamp))
        blob = self.verifier.key_id + timestamp.to_bytes(8, "big") + signature
        return f"— {self.verifier.name} {to_base64(blob)}\n"


class Signature(msgspec.Struct, frozen=True):
    """A signature that held. Only a cosignature has a timestamp."""

    key: VerifierKey
    timestamp: int | None = None


class Note(msgspec.Struct, frozen=True):
    """A note's text, with one entry for each known key that signed it."""

    text: str
    signatures: list[Signature]


def sign_note(key: LogKey, text: str) -> str:
    """Return the signed note of `text`, which ends in a newline."""
    signature = key.verifier.key_id + key.sign(text.encode())
    return f"{text}\n— {key.origin} {to_base64(signature)}\n"


def open_note(note: str, keys: Iterable[VerifierKey]) -> Note:
    """Return a note that at least one of `keys` signed, or raise NoteError.

    Lines of other keys are skipped, but a failing line of a known key refuses the whole note.
    """
    text, lines = _split(note)
    known = {(key.name, key.key_id): key for key in keys}
    signatures: dict[VerifierKey, Signature] = {}
    for name, blob in lines:
        if key := known.get((name, blob[:4])):
            signatures.setdefault(key, _check(key, text.encode(), blob[4:]))
    if not signatures:
        raise NoteError("no known key signed it", "no_known_key")
    return Note(text, list(signatures.values()))


def _split(note: str) -> tuple[str, list[tuple[str, bytes]]]:
    text, blank, block = note.rpartition("\n\n")
    if not blank or not block.endswith("\n") or _CONTROL.search(note):
        raise NoteError("it is not laid out as a signed note", "malformed")
    if block.count("\n") > MAX_SIGNATURES:
        raise NoteError(f"it has more than {MAX_SIGNATURES} signatures", "malformed")
    return text + "\n", [_read_signature_line(line) for line in block[:-1].split("\n")]


def _read_signature_line(line: str) -> tuple[str, bytes]:
    match = _SIGNATURE_LINE.fullmatch(line)
    try:
        if match and len(blob := from_base64(match[2])) > 4:
            return match[1], blob
    except ValueError:
        pass
    raise NoteError("a signature line is malformed", "malformed")


def _check(key: VerifierKey, text: bytes, signature: bytes) -> Signature:
    timestamp = None
    if key.cosigns:
        timestamp, signature = int.from_bytes(signature[:8], "big"), signature[8:]
        text = _cosigned_bytes(key, text, timestamp)
    if (timestamp or 0) >= 2**63 or not key.verify(text, signature):
        raise NoteError("a known key's signature does not match the text", "bad_signature")
    return Signature(key, timestamp)


def _cosigned_bytes(key: VerifierKey, text: bytes, timestamp: int) -> bytes:
    if key.kind == COSIGNATURE:
        return b"cosignature/v1\ntime %d\n%b" % (timestamp, text)
    try:  # the subtree from 0 to the checkpoint's size; extension lines are not signed
        origin, size, root = text.split(b"\n")[:3]
        subtree = bytes(8) + int(size).to_bytes(8, "big") + from_base64(root.decode())
    except (ValueError, OverflowError):
        raise NoteError("ML-DSA-44 cosigns only checkpoints", "malformed") from None
    cosigner = _with_length(key.name.encode()) + timestamp.to_bytes(8, "big")
    return b"subtree/v1\n\0" + cosigner + _with_length(origin) + subtree


def _with_length(name: bytes) -> bytes:
    if not 0 < len(name) <= _MAX_NAME_BYTES:
        raise NoteError(f"ML-DSA-44 signs names of 1 to {_MAX_NAME_BYTES} bytes", "malformed")
    return bytes([len(name)]) + name


def _ml_dsa_holds(public: bytes, message: bytes, signature: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature  # slow to import, and seldom needed
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

    try:
        MLDSA44PublicKey.from_public_bytes(public).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True
