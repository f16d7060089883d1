"""The answers that C2SP tlog-witness calls for. The vectors are not in the repository."""

from base64 import b64decode

from hushtrail.evidence.notes import open_note
from hushtrail.witness.cosigner import Refusal
from hushtrail.witness.messages import Addition
from hushtrail.witness.state import Seen
from tests.evidence import test_vectors as vectors

pytestmark = vectors.pytestmark


def test_every_answer(bench, tmp_path):
    vkey = vectors.text("log/log.vkey").strip()
    bench.trust(vkey)
    for number, case in enumerate(vectors.cases("log/witness.json")):
        bench.home = type(bench.home)(tmp_path / str(number))
        cosigner, body = bench.start(), case["body"].encode()
        stored = Seen(vkey, case["stored_size"], b64decode(case["stored_root"]), 1)
        if stored.size:
            bench.memory.advance(vectors.ORIGIN, None, stored)
        try:
            line = cosigner.add_checkpoint(body)
        except Refusal as refusal:
            assert refusal.status == case["status"], case["name"]
            assert refusal.status != 409 or refusal.body == f"{stored.size}\n"
            assert bench.memory.seen(vectors.ORIGIN) == (stored if stored.size else None)
        else:
            assert case["status"] == 200, case["name"]
            note = open_note(Addition.parse(body).note + line, [bench.memory.key.verifier])
            assert note.signatures[0].timestamp


def test_a_request_is_spelled_as_others_spell_it():
    body = vectors.text("log/3-8.add-checkpoint").encode()
    assert Addition.parse(body).encode() == body
