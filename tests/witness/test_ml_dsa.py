"""ML-DSA-44 cosignatures, against the layout in C2SP tlog-cosignature."""

import base64
import hashlib
import struct
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey

from hushtrail.evidence.notes import COSIGNATURE, ML_DSA_44, NoteError, VerifierKey, open_note
from hushtrail.home.layout import Home
from hushtrail.home.witnesses import Witness
from hushtrail.verify.keys import read_keys
from hushtrail.witness.state import WitnessState

ROOT = bytes(range(32))
TEXT = f"example.com/log\n42\n{base64.b64encode(ROOT).decode()}\n"


def test_a_strangers_cosignature_holds_for_its_own_checkpoint_only():
    private = MLDSA44PrivateKey.generate()
    raw = b"\x06" + private.public_key().public_bytes_raw()
    key_id = hashlib.sha256(b"w.test\n" + raw).digest()[:4]
    vkey = f"w.test+{key_id.hex()}+{base64.b64encode(raw).decode()}"
    fields = b"subtree/v1\n", 6, b"w.test", 77, 15, b"example.com/log", 0, 42, ROOT
    signature = private.sign(struct.pack(">12sB6sQB15sQQ32s", *fields))
    line = f"\n— w.test {base64.b64encode(key_id + struct.pack('>Q', 77) + signature).decode()}\n"
    keys = read_keys(vkey.encode(), COSIGNATURE)
    assert keys == [Witness("https://w.test", vkey).verifier]
    assert open_note(TEXT + line, keys).signatures[0].timestamp == 77
    for old, new in ("42", "43"), (".com", ".org"), ("AAEC", "AAED"), ("42", "x"):
        with pytest.raises(NoteError):
            open_note(TEXT.replace(old, new) + line, keys)


def test_a_new_witness_has_such_a_key_and_an_older_one_keeps_its_own(tmp_path):
    def kind():
        with closing(WitnessState(Home(tmp_path), None)) as state:
            key = VerifierKey.parse(state.key.verifier.vkey)
            assert open_note(f"{TEXT}\n{state.key.cosign(TEXT, 1)}", [key]).signatures
            return key.kind

    assert kind() == ML_DSA_44
    (file,) = tmp_path.rglob("*.key")
    file.write_bytes(bytes(32))
    assert kind() == COSIGNATURE
