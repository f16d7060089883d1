"""Secrets go in by every way, in every capture mode, and come out by none."""

import base64
import socket
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from hushtrail.agents.registry import DIALECTS
from hushtrail.analysis.reviewer.service import Reviewer, gateway
from hushtrail.cli import main
from hushtrail.evidence.notes import WitnessKey
from hushtrail.signer.access import Caller
from tests.faults.leaks.planting import Plants, words_in
from tests.faults.leaks.ways_in import WAYS_IN
from tests.faults.leaks.ways_out import WAYS_OUT
from tests.faults.support import preloading, start_signer
from tests.search.support import serving
from tests.support.lengths import IS_LONG
from tests.why.model import chat

HOLDING = """
rules: [{id: held, decision: ask, tool: Deploy}]
approvals: {agents: [{identity: "user:reviewer", rules: held, tools: Deploy, budget: 9}]}
"""
CAPTURES = {
    "hashed": "",
    "plain": "digests: plain",
    "full": "content_capture: full",
    "reasoning": "content_capture: full\nreasoning_capture: true",
}
MODES = [(capture, vault) for capture in CAPTURES for vault in ("vault", "no vault")]
SHORT_MODES = [("hashed", "vault"), ("reasoning", "vault")]
WITH_CONTENT = {*DIALECTS, *(way.__name__ for way in WAYS_IN)} - {"hooks", "outage"}
EVIDENCE = ("records", "bundle", "HTML", "OTel traffic", "witness traffic")


class Rig:
    def __init__(self, reader, witness, refusing_port, tapping):
        self.reader, self.box, self.witness = reader, reader.box, witness
        self.refusing_port, self.sdk_run = refusing_port, None
        self.inputs, self.tap = self.box.folder / "inputs", self.box.folder / "tap"
        self.seen = defaultdict(bytes)
        self.box.env |= tapping | {"TAP": str(self.tap)}

    def start_signer(self):
        start_signer(self.box.env)

    def command(self, *args, code=0):
        """In this process, which is many times quicker."""
        done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        assert code in (None, done.exit_code), done.output
        self.seen["terminal"] += done.output_bytes
        return done.stdout_bytes

    def saw_requests(self, way, requests):
        for request in requests:
            self.seen[way] += f"{request.path}\n{request.headers}".encode() + request.raw


def config_of(box, capture, vault):
    policy = box.policy(HOLDING + CAPTURES[capture])["HUSHTRAIL_POLICY"]
    return f"policy: {policy}\ncontent: {{retain: {vault == 'vault'}}}\n"


@pytest.fixture
def rig(reader, tmp_path_factory):
    tapping = preloading(Path(__file__).with_name("tap.c"), tmp_path_factory.getbasetemp())
    with serving(lambda _: (503, b"")) as witness, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))  # ours, and not listening
        yield Rig(reader, witness, refusing.getsockname()[1], tapping)


@pytest.mark.parametrize(("capture", "vault"), MODES if IS_LONG else SHORT_MODES)
def test_no_secret_comes_out(rig, capture, vault):
    key = WitnessKey("w.example", bytes(32)).verifier.vkey
    witnesses = f"witnesses: [{{url: '{rig.witness.url}', key: '{key}'}}]"
    rig.box.configure(config_of(rig.box, capture, vault) + witnesses)
    rig.command("setup", "--agent", "claude-code")
    rig.start_signer()
    plants = Plants()
    for way in WAYS_IN:
        plants.way = way.__name__
        way(rig, plants)
    run_ids = [run.run_id for run in rig.reader.runs()]
    for way in WAYS_OUT:
        way(rig, run_ids)

    leaks = {way: plants.found_in(data) for way, data in rig.seen.items()}
    assert {way: ways_in for way, ways_in in leaks.items() if ways_in} == {}
    check_content(rig, {way: words_in(data) for way, data in rig.seen.items()}, capture, vault)


def check_content(rig, words, capture, vault):
    """The words around the secrets went where they should, so the search looked at something."""
    assert all(rig.seen[way] for way in (*EVIDENCE, "logs", "viewer"))
    assert words["vault"] == (WITH_CONTENT if vault == "vault" else set())
    assert words["router traffic"] == {"search"}
    assert not words["witness traffic"] and not words["router's upstream"]
    if vault == "vault":
        assert words["review traffic"] & words["disclosure"] >= set(DIALECTS)
        assert "sdk" in words["replay traffic"] & words["viewer"] & words["terminal"]
    if capture in ("full", "reasoning"):
        assert all(
            words[way] >= set(DIALECTS) for way in ("bundle", "HTML", "every write to a file")
        )
    else:
        assert {way: words[way] for way in (*EVIDENCE, "home") if words[way]} == {}
        assert words["every write to a file"] == {"search"}  # the turn end, until it is sent


@pytest.mark.parametrize(("capture", "vault"), MODES)
def test_no_secret_reaches_the_reviewer(local, capture, vault):
    local.restart(config_of(local.box, capture, vault))
    plants, caller = Plants(), Caller(1002, "reviewer", False, frozenset())
    plants.way = "held"
    run, learned = local.run(), plants.bare()
    run.prompt(f"DB_PASSWORD={learned} {plants.content()}")
    run.decide("c1", "Deploy", {plants.clear(): [learned, *(plants.content() for _ in range(5))]})
    channel = SimpleNamespace(call=lambda request: local.call(request, caller=caller))
    with serving(lambda _: (200, chat("No idea."))) as model:
        reviews = list(Reviewer(channel, gateway(model.url, "m"), ["default"], 30).review_new())
    (request,) = model.requests
    assert words_in(request.raw) == {"held"}
    assert not plants.found_in(request.raw + repr(reviews).encode() + local.box.written())


def test_the_search_finds_a_secret_that_is_cut_or_encoded():
    plants = Plants()
    plants.way = "here"
    value = plants.bare().encode()
    for data in (value[4:], *(base64.b64encode(b"x" * skip + value) for skip in range(3))):
        assert plants.found_in(data) == {"here"}
