import base64
import hashlib
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushtrail.agents.registry import DIALECTS
from hushtrail.trace import envelope
from hushtrail.trace.envelope import Entry, Envelope, build
from hushtrail.trace.ids import Ids, hashed
from hushtrail.trace.text import Machine
from tests.support.lengths import sized

KIB = 1024
MACHINE = Machine("orchid-7.corp.example", "mwangi")
IDS = Ids(DIALECTS["claude-code"].descriptor, "s1", "p1", "toolu_1")
TOKEN = "ghp_" + "a1B2" * 9


def h(text):
    return hashlib.sha256(f"tokendrop-trace-v1|{text}".encode()).hexdigest()[:32]


def texts(*raw):
    return [entry.text for entry in build(IDS, MACHINE, [Entry(text=t) for t in raw]).history]


def b64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def test_the_hash_is_the_jevlin_clients():
    assert hashed("s1") == "a09bd9c8bccc5b0a40ae1c617c8b495e"


def test_every_field_on_the_wire():
    ids = Ids(DIALECTS["claude-code"].descriptor, "s1", "p1", "toolu_1", subagent="a7")
    built = build(ids, MACHINE, [Entry(text="Why?")], compactions=2, seq=3, host_meta={"v": "2.1"})
    assert msgspec.json.decode(msgspec.json.encode(built)) == {
        "v": 1,
        "harness": "claude-code",
        "session_id": h("s1|a7"),
        "parent_session_id": h("s1"),
        "turn_id": h("s1|p1"),
        "call_id": h("s1|toolu_1"),
        "window": "2",
        "seq": 3,
        "history": [{"role": "assistant", "text": "Why?"}],
        "host_meta": {"v": "2.1"},
    }


def test_empty_fields_are_left_out():
    built = msgspec.to_builtins(
        build(Ids(DIALECTS["gemini"].descriptor, "s1"), MACHINE, [Entry(text="")])
    )
    assert built == {"v": 1, "harness": "gemini", "session_id": h("s1"), "window": "none"}


@pytest.mark.parametrize("harness", ["codex", "opencode"])
def test_a_subagent_with_an_id_of_its_own(harness):
    built = build(Ids(DIALECTS[harness].descriptor, "s1", subagent="t2"), MACHINE)
    assert (built.session_id, built.parent_session_id) == (h("t2"), h("s1"))


@pytest.mark.parametrize("harness", ["codex", "hermes"])
def test_these_send_no_history(harness):
    assert (
        build(Ids(DIALECTS[harness].descriptor, "s1"), MACHINE, [Entry(text="Why?")]).history == ()
    )


def test_every_field_is_scrubbed():
    said = f"{TOKEN} for ana@example.org in /home/mwangi/app on orchid-7 \ud83d"
    raw = Envelope(1, said, said, TOKEN, said, said, said, 1, (Entry(text=said),), {said: [said]})
    sent = msgspec.json.encode(envelope.prepared(raw, MACHINE)).decode()
    assert not any(word in sent for word in (TOKEN, "ana@", "mwangi", "orchid-7"))
    assert "/app on " in sent


def test_an_agent_keeps_its_name_on_a_host_of_that_name():
    assert build(Ids(DIALECTS["hermes"].descriptor, "s1"), Machine("hermes")).harness == "hermes"


def test_only_the_assistant_is_quoted():
    history = [Entry(role=role, text=role) for role in ("user", "reasoning", "tool", "assistant")]
    assert [e.text for e in build(IDS, MACHINE, history).history] == ["reasoning", "assistant"]


def test_a_cut_cannot_part_a_secret_from_its_name():
    (kept,) = texts("DB_PASSWORD=" + "tr0ub4dor" * 4 + " " + "x " * (16 * KIB - 10))
    assert "ub4dor" not in kept


@pytest.mark.parametrize("padding", range(4))
def test_the_last_32_kib_are_kept_from_a_character_boundary(padding):
    source = "😀" * 9000 + "." * padding
    (kept,) = texts(source)
    assert source.endswith(kept) and 32 * KIB - 4 < len(kept.encode()) <= 32 * KIB


def test_the_32_kib_are_for_all_entries_together():
    assert texts("old", "a " * 10 * KIB, "b " * 10 * KIB) == ["a " * 6 * KIB, "b " * 10 * KIB]


def test_an_entry_too_large_to_scrub_is_omitted_whole():
    assert texts("before", "é" * (128 * KIB + 1), "after") == ["before", "after"]
    assert texts("é" * 128 * KIB) == ["é" * 16 * KIB]


def test_over_48_kib_history_goes_and_then_everything():
    built = build(IDS, MACHINE, [Entry(text='" ' * 16 * KIB)])
    assert built.history == () and built.session_id == h("s1")
    assert build(IDS, MACHINE, host_meta={"note": "a " * 24 * KIB}) is None


@pytest.mark.parametrize(
    "value",
    [
        "",
        "not base64!",
        "A",
        b64(b'{"v":1}') + "==",
        b64(b"\xff\xfe"),
        b64(b"[1]"),
        b64(b"{}"),
        b64(b'{"v":2}'),
        b64(b'{"v":true}'),
        b64(b'{"v":1,"history":"text"}'),
        b64(b'{"v":1} {"v":1}'),
        b64(b"[" * 40_000),
        b64(json.dumps({"v": 1, "host_meta": "a" * 48 * KIB}).encode()),
    ],
    ids=lambda value: value[:24],
)
def test_a_garbled_or_oversized_value_is_ignored(value):
    assert envelope.decode(value) is None


def test_nulls_and_unknown_fields_are_passed_over():
    value = b64(b'{"v":1,"harness":"pi","history":null,"new":1}')
    assert envelope.decode(value) == Envelope(1, "pi")


@pytest.mark.faults
@settings(derandomize=True, max_examples=sized(15, 60), deadline=None)
@given(st.lists(st.text(max_size=200), max_size=4), st.integers(250, 900))
def test_a_shorter_value_keeps_the_ids_and_the_newest_text(raw, length):
    built = build(IDS, MACHINE, [Entry(text=text) for text in raw])
    assert envelope.decode(envelope.encode(built)) == built
    value = envelope.encode_within(built, length)
    cut = envelope.decode(value)
    assert len(value) <= length and cut.call_id == built.call_id
    assert "".join(e.text for e in built.history).endswith("".join(e.text for e in cut.history))
