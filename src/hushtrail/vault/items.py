"""One record's content, compressed and encrypted so that it opens for that record alone."""

import os
import zlib

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import encode_event

TOO_LARGE = b""  # stored in place of an item that was over the limit

_NONCE_BYTES = 12
_DEFLATED, _NO_SALT, _ZSTANDARD = 1, 2, 4  # earlier versions deflated
_WORTH_COMPRESSING = 256
_compress = zstandard.ZstdCompressor(level=1).compress  # for one thread at a time


class Place(Struct, frozen=True):
    """The record that an item belongs to. `seq` is its run_seq."""

    log_id: str
    run_id: str
    seq: int
    commitment: str


class Item(Struct, frozen=True):
    content: bytes  # canonical JSON
    withholds_salt: bool = False  # the salt would let someone test guesses of a removed value


def encrypt(cipher: AESGCM, plaintext: bytes, context: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plaintext, context)


def decrypt(cipher: AESGCM, sealed: bytes, context: bytes) -> bytes | None:
    try:
        return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context)
    except (InvalidTag, ValueError):
        return None


def seal_item(cipher: AESGCM, place: Place, item: Item) -> bytes:
    flags, body = _NO_SALT * item.withholds_salt, item.content
    if len(body) >= _WORTH_COMPRESSING:
        flags, body = flags | _ZSTANDARD, _compress(body)
    return encrypt(cipher, flags.to_bytes() + body, encode_event(place))


def open_item(cipher: AESGCM, place: Place, sealed: bytes) -> Item:
    plaintext = decrypt(cipher, sealed, encode_event(place))
    if plaintext is None:
        raise HushtrailError(
            f"the item of record {place.seq} in run {place.run_id} does not decrypt: it was "
            "altered, or moved from another record, run or log. Restore the store from a backup.",
            "bad_item",
        )
    flags, body = plaintext[0], plaintext[1:]
    if flags & _ZSTANDARD:
        body = zstandard.decompress(body)
    elif flags & _DEFLATED:
        body = zlib.decompress(body, -15)
    return Item(body, bool(flags & _NO_SALT))
