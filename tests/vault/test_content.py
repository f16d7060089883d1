"""What the vault keeps, and how it is read."""

import json
import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import asdict, replace

from hushtrail import HushtrailError
from hushtrail.client.channel import read_content
from hushtrail.db.database import StorageError
from hushtrail.evidence.canonical import canonical
from hushtrail.protocol import requests
from hushtrail.signer import content
from hushtrail.store.store import Store
from hushtrail.vault.items import Item, Place, open_item, seal_item
from tests.support.local import commitment, secret


def test_each_item_is_what_its_record_commits_to(local):
    values = ["Fix it", {"command": "ls"}, {"n": [1.5, 1e21, None]}, "a page", "Done.", ["plan"]]
    with local.run() as run:
        run.prompt(values[0])
        run.decide("c1", "Bash", values[1])
        run.complete("c1", values[2], ok=True)
        run.observe(values[3], source="web")
        run.message(values[4])
        run.write_state("plan", values[5])
    local.restart()
    kept = []
    for record, item in zip(local.records(run.id), local.vault(run.id), strict=True):
        if item != {"state": "not_retained"}:
            data = record["event"]["data"]
            body = data.get("content") or data.get("output")
            published = body["hash"] if body else data["args_commitment"]
            assert commitment(item["salt"], item["content"]) == published
            assert item["salt"] == local.reveal(record)
            kept.append(item["content"])
    assert kept == values
    assert b"a page" not in local.box.written(local.export(run.id))


def test_scrubbed_arguments_come_without_a_salt_and_a_scrubbed_result_with_one(local):
    run = local.run()
    run.decide("c1", "Bash", {"command": f"login {secret()}"})
    run.complete("c1", f"welcome {secret()}", ok=True)
    arguments, result = local.get(run.id, 2, 3)
    assert set(arguments) == {"content", "redacted"} and arguments["redacted"] is True
    assert arguments["content"]["command"].startswith("login [REDACTED:")
    assert set(result) == {"content", "salt"}


def test_content_over_the_limit_is_too_large(local):
    local.restart("content: {max_record_bytes: 12}")
    run = local.run()
    run.prompt("x" * 10)  # and two quotes
    run.prompt("x" * 11)
    fits, over = local.get(run.id, 1, 2)
    assert fits["content"] == "x" * 10 and over == {"state": "too_large"}


def test_sealed_reasoning_is_kept_byte_for_byte(local):
    sealed = "Eq/" + secret() + "+A=="
    blocks = [
        {"type": "thinking", "thinking": "", "signature": sealed},
        {"type": "redacted_thinking", "data": sealed},
        {"type": "reasoning", "encrypted_content": sealed},
    ]
    run = local.run()
    run.message({"content": blocks})
    assert local.get(run.id, 1)[0]["content"] == {"content": blocks}


def test_items_come_in_the_order_asked_and_the_access_is_signed(local):
    run = local.run()
    run.prompt("one")
    run.prompt("two")
    items = local.get(run.id, 2, 1, 2, purpose="CASE-1")
    assert [item["content"] for item in items] == ["two", "one", "two"]
    local.restart()
    assert local.own("content.accessed") == [
        {"principal": "uid:1000", "run_id": run.id, "seqs": [2, 1, 2], "purpose": "CASE-1"}
    ]


@pytest.mark.parametrize(
    ("seqs", "purpose", "words"),
    [([0] * 1001, "why", "1000"), ([0], " ", "purpose"), ([9], "why", "no record 9")],
)
def test_a_refused_read_signs_nothing(local, seqs, purpose, words):
    run = local.run()
    with pytest.raises(HushtrailError, match=words):
        local.get(run.id, *seqs, purpose=purpose)
    assert local.own("content.accessed") == []


def test_a_thousand_seqs_are_served(local):
    assert len(local.get(local.run().id, *[0] * 1000)) == 1000


def test_no_content_leaves_if_the_access_cannot_be_signed(local, monkeypatch):
    run = local.run()
    run.prompt("one")
    monkeypatch.setattr(Store, "commit", Mock(side_effect=StorageError("the disk", "full")))
    with pytest.raises(HushtrailError, match="cannot use"):
        local.get(run.id, 1)


@pytest.mark.parametrize("source", [2, 4], ids=["another record", "another run"])
def test_a_moved_blob_does_not_decrypt(local, source):
    first = local.run()
    first.prompt("same")
    first.prompt("same")
    local.run().prompt("same")
    with closing(sqlite3.connect(local.home.store)) as db, db:
        move = "UPDATE items SET sealed = (SELECT sealed FROM items WHERE seq = ?) WHERE seq = 1"
        db.execute(move, [source])
    with pytest.raises(HushtrailError, match=r"does not decrypt.*moved"):
        local.get(first.id, 1)


@pytest.mark.parametrize(
    "moved", [{"log_id": "b"}, {"run_id": "b"}, {"seq": 2}, {"commitment": ""}]
)
def test_an_item_is_bound_to_all_of_its_place(moved):
    cipher, place = AESGCM(bytes(32)), Place("a", "a", 1, "a")
    sealed = seal_item(cipher, place, Item(b"1"))
    assert cipher.decrypt(sealed[:12], sealed[12:], canonical(asdict(place))).endswith(b"1")
    with pytest.raises(HushtrailError, match="does not decrypt"):
        open_item(cipher, replace(place, **moved), sealed)


def test_a_salt_opens_one_record_and_only_the_keys_owner_gets_it(local):
    local.restart('authorize: {"uid:1001": [content_read]}')
    run = local.run()
    run.prompt("1234")
    run.prompt("1234")
    _, one, two = local.records(run.id)
    salt = local.reveal(one)
    assert commitment(salt, "1234") == one["event"]["data"]["content"]["hash"]
    assert commitment(salt, "1234") not in json.dumps(two)
    with pytest.raises(HushtrailError, match="only the owner"):
        local.call(requests.Reveal(1), caller=local.stranger())


@pytest.mark.parametrize(
    ("key", "words"), [(None, "missing"), (bytes(32), "wrong"), (b"", "wrong")]
)
def test_a_missing_or_wrong_content_key_is_an_error_and_is_never_replaced(local, key, words):
    run = local.run()
    run.prompt("kept")
    path = local.home.content_key
    backup = path.read_bytes()
    path.unlink() if key is None else path.write_bytes(key)
    with pytest.raises(HushtrailError, match=rf"content\.key is .*{words}.*Restore"):
        local.restart()
    assert (path.read_bytes() if path.exists() else None) == key
    path.write_bytes(backup)
    local.restart()
    assert local.get(run.id, 1)[0]["content"] == "kept"


@pytest.mark.parametrize("is_open", [False, True])
def test_a_lost_keyring_is_named_as_the_cause(local, is_open):
    run = local.run()
    run.prompt("kept")
    is_open or run.close()
    local.stop()
    local.home.keyring.unlink()
    local.restart()
    with pytest.raises(HushtrailError, match="keyring"):
        local.get(run.id, 1)
    with pytest.raises(HushtrailError, match="keyring"):
        local.call(requests.Reveal(1))


@pytest.mark.parametrize(
    ("meanwhile", "rest", "accesses"),
    [("nothing", ["b", "c"], 1), ("restart", ["b", "c"], 2), ("erasure", ["erased"] * 2, 1)],
)
def test_a_long_read_comes_a_page_at_a_time(local, monkeypatch, meanwhile, rest, accesses):
    monkeypatch.setattr(content, "_PAGE_BYTES", 1)
    run = local.run()
    for value in "abc":
        run.observe(value)
    items = read_content(local, requests.ContentGet(run.id, [1, 2, 3, 9], "why"))
    assert next(items)["content"] == "a"
    if meanwhile == "restart":
        local.restart()
    elif meanwhile == "erasure":
        local.erase(run.id)
    assert [item.get("content") or item["state"] for item in items] == [*rest, "not_retained"]
    assert len(local.own("content.accessed")) == accesses


def test_a_page_goes_only_to_its_reader_and_only_once(local, monkeypatch):
    monkeypatch.setattr(content, "_PAGE_BYTES", 1)
    run, more = local.run(), requests.ContentMore("mine", 1)
    for value in "abc":
        run.observe(value)
    local.call(requests.ContentGet(run.id, [1, 2, 3], "why", "mine"))
    assert local.call(more, caller=local.stranger()) == []
    assert [local.call(more)[0]["content"], local.call(more)] == ["b", []]
