"""Commits, retries, failed writes and key rotation."""

import asyncio
import json
from unittest.mock import Mock

import pytest

from hushtrail import HushtrailError
from hushtrail.db.database import StorageError
from hushtrail.protocol import requests, steps
from hushtrail.protocol.wire import Ticket
from hushtrail.signer.ledger import Ledger
from hushtrail.store.store import Store
from hushtrail.verify import read_keys, verify_bundle
from tests.support.local import members, of, types


def finished(local):
    with local.run() as run:
        run.prompt("hello")
    return run.id


def test_requests_share_a_commit_and_are_answered_after_it(local, monkeypatch):
    run, order, commit = local.run(), [], Store.commit
    monkeypatch.setattr(Store, "commit", lambda store: (commit(store), order.append("commit")))

    async def report():
        await local.signer.call(local.caller, requests.Report(run.id, [steps.Prompt("x")]))
        order.append("answer")

    async def together():
        await asyncio.gather(*(report() for _ in range(16)))

    local.loop.run_until_complete(together())
    assert order == ["commit"] + ["answer"] * 16


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("write", ["append", "add_item", "remember_answer", "commit"])
def test_a_retry_after_a_failed_write_records_once(local, write, stored):
    run, real = local.run(), getattr(Store, write)
    report = requests.Report(run.id, [steps.Prompt("once")])

    def fail(*args):
        if stored:
            real(*args)
        raise StorageError("disk", "full")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(HushtrailError, match="full"):
        patch.setattr(Store, write, fail)
        local.call(report, Ticket(b"1"))
    local.call(report, Ticket(b"1", retry=True))
    run.close()
    assert types(local.events(run.id)) == ["run.start", "user.prompt", "run.final"]
    assert local.get(run.id, 1)[0]["content"] == "once"
    assert local.verify(run.id).exit_code == 0


def test_every_call_has_an_outcome_by_the_runs_end(local):
    with local.run() as run:
        for call_id in ("said", "silent", "lost"):
            run.decide(call_id, "Read", {})
        run.decide("denied", "Bash", {"command": "rm -rf /"})
        run.complete("said", ok=False, duration_ms=1.6)
        run.complete("silent")
    results = of(local.events(run.id), "tool.result")
    assert [(r["call_id"], r["outcome"], r["ok"]) for r in results] == [
        ("said", "failed", False),
        ("silent", "done", None),
        ("lost", "no_result", None),
        ("denied", "denied", False),
    ]
    assert results[0]["duration_ms"] == 2


def test_a_call_id_used_again_with_other_arguments_is_decided_again(local):
    run = local.run()
    assert run.decide("c1", "Bash", {"command": "ls"}).decision == "allow"
    assert run.decide("c1", "Bash", {"command": "rm -rf /"}).decision == "deny"


def test_a_denied_call_that_ran_anyway_says_so(local):
    run = local.run()
    run.decide("c1", "Bash", {"command": "rm -rf /"})
    run.complete("c1", ok=True)
    assert local.events(run.id, "tool.result")[0]["despite_denial"] is True


def test_a_chained_bundle_holds_only_hashes_of_other_runs(local):
    ours, theirs = local.run(), local.run(agent="someone-else")
    for _ in range(40):  # past the smallest subtree that is stored
        ours.prompt("a")
        theirs.prompt("b")
    ours.close()
    local.restart()
    bundle = local.export(ours.id, chain=True)
    lines = [json.loads(line) for line in members(bundle)["records.jsonl"].splitlines()]
    assert [line["seq"] for line in lines] == list(range(83))
    assert {*map(frozenset, lines[1:81:2])} == {frozenset({"seq", "prev_hash", "hash", "sig"})}
    assert theirs.id.encode() not in b"".join(members(bundle).values())
    report = verify_bundle(bundle, read_keys(local.home.public_keys.read_bytes()), deep=True)
    assert (report.exit_code, report.elided) == (0, 41)


def test_bundles_from_before_and_after_a_rotation_verify(local):
    old_key, old_seed = local.home.public_keys.read_bytes(), local.home.signing_key.read_bytes()
    before, across = local.export(finished(local)), local.run()
    new_key = local.call(requests.RotateKey()).encode()
    local.restart()
    across.close()
    after = local.export(across.id, chain=True)
    both = local.home.public_keys.read_bytes()
    assert both.split() == [old_key.strip(), new_key] and old_seed not in local.box.written()
    for bundle, keys in ((before, both), (after, both), (after, old_key), (after, new_key)):
        assert verify_bundle(bundle, read_keys(keys), deep=True).exit_code == 0


@pytest.mark.parametrize(
    ("part", "step", "keys"), [(Store, "commit", 1), (Ledger, "settle_key_files", 2)]
)
def test_a_rotation_cut_short_leaves_one_working_key(local, part, step, keys):
    def fail(*_):
        raise OSError(28, "No space left on device")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(HushtrailError):
        patch.setattr(part, step, fail)
        local.call(requests.RotateKey())
    local.restart()
    assert len(local.home.public_keys.read_text().split()) == keys
    assert local.verify(finished(local)).exit_code == 0


def test_a_lost_signing_key_is_never_replaced(local):
    local.home.signing_key.unlink()
    with pytest.raises(HushtrailError, match=r"signing\.key is missing"):
        local.restart()
    assert not local.home.signing_key.exists()


def test_an_unexpected_fault_in_a_commit_is_answered(local, monkeypatch):
    run = local.run()
    monkeypatch.setattr(Store, "commit", Mock(side_effect=MemoryError))
    answer = local.signer.call(local.caller, requests.Report(run.id, [steps.Prompt("x")]))
    with pytest.raises(HushtrailError):
        local.loop.run_until_complete(asyncio.wait_for(answer, 3))


def test_a_retry_with_the_id_of_another_request_is_refused(local):
    run_id = local.call(requests.Start("agent"), Ticket(b"1")).run_id
    with pytest.raises(HushtrailError, match="another kind of request") as refused:
        local.call(requests.Report(run_id, [steps.Prompt("Go.")]), Ticket(b"1", retry=True))
    assert refused.value.code == "bad_request"
