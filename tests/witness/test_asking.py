import asyncio

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import text_of
from hushtrail.evidence.merkle import consistency_proof
from hushtrail.evidence.notes import WitnessKey
from hushtrail.home.config import load_config
from hushtrail.home.witnesses import Witness
from hushtrail.witness.client import Offer, ask
from tests.search.support import serving
from tests.verify.logs import two_runs
from tests.witness.support import addition

LOG = two_runs()
KEY, OTHER = (WitnessKey("w.example", bytes([n]) * 32) for n in (1, 2))
TEXT = text_of(LOG.checkpoint())


def asked(server, old=0):
    async def prove(size):
        return consistency_proof(size, 12, LOG.read)

    offer = Offer(LOG.key.origin, LOG.key.vkey, LOG.checkpoint())
    return asyncio.run(ask(Witness(server.url + "/w/", KEY.verifier.vkey), offer, old, prove))


def test_a_conflict_is_answered_with_a_proof_from_its_size_and_strange_lines_are_dropped():
    lines = OTHER.cosign(TEXT, 5) + "nonsense\n" + KEY.cosign(TEXT, 5)
    answers = iter([(409, b"7\n"), (200, lines.encode())])
    with serving(lambda _: next(answers)) as server:
        assert asked(server) == KEY.cosign(TEXT, 5)
    assert [(r.path, r.raw) for r in server.requests] == [
        ("/w/add-checkpoint", addition(LOG, old)) for old in (0, 7)
    ]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(409, b"3\n")], "another history"),
        ([(409, b"13\n")], "another history"),
        ([(409, b"4\n"), (409, b"5\n")], "keeps changing"),
        ([(409, b"four")], "status 409"),
        ([(422, b"")], "another history"),
        ([(403, b"")], "hushtrail key"),
        ([(307, b"", {"Location": "/elsewhere"})], "status 307"),
        ([(200, b"\xff")], "valid cosignature"),
        ([(200, OTHER.cosign(TEXT, 5).encode())], "valid cosignature"),
        ([(200, KEY.cosign(TEXT, 0).encode())], "valid cosignature"),
        ([(200, KEY.cosign(text_of(LOG.checkpoint(3)), 5).encode())], "valid cosignature"),
        ([(200, b"x" * 2**21)], "more than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_witness_that_refuses_or_lies_is_not_asked_again(answers, cause):
    replies = iter(answers)
    with serving(lambda _: next(replies)) as server, pytest.raises(HushtrailError, match=cause):
        asked(server, old=3)
    assert len(server.requests) == len(answers)


def test_public_stands_for_the_configured_witness(box):
    entry = f"{{url: 'https://w.example', key: '{KEY.verifier.vkey}'}}"
    box.configure(f"witnesses: [public, {entry}]\npublic_witness: {entry}\n")
    expected = [Witness("https://w.example", KEY.verifier.vkey)]
    assert load_config(box.home, dev=True).witnesses == expected
    box.configure(f"public_witness: {entry}\n")
    assert load_config(box.home, dev=True).witnesses == []


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("public", "no public witness ships"),
        (f"{{url: w.example, key: '{KEY.verifier.vkey}'}}", "'url' is an address"),
        (f"{{url: 'https://w.example', key: '{LOG.key.vkey}'}}", "hushtrail witness key"),
        ("{url: 'https://w.example'}", "key"),
    ],
)
def test_a_bad_entry_is_explained(box, entry, cause):
    box.configure(f"witnesses: [{entry}]\n")
    with pytest.raises(HushtrailError, match=cause):
        load_config(box.home, dev=True)
