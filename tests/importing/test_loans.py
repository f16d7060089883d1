"""An import scrubs and seals in its own process, and the signer signs what it hands back."""

import codecs

import pytest
from msgspec.structs import replace

from hushtrail.agents import AGENTS
from hushtrail.errors import HushtrailError
from hushtrail.home.version import installed_version
from hushtrail.importer import batches
from hushtrail.protocol import requests, steps, wire
from hushtrail.signer import borrowed
from tests.importing.transcripts import Session
from tests.support.local import password, secret, types


@pytest.fixture
def sent(ledger, monkeypatch):
    """The requests that an import makes, in batches of one line."""
    made, call = [], ledger.call
    monkeypatch.setattr(batches, "_STEPS", 1)
    monkeypatch.setattr(ledger, "call", lambda request: (made.append(request), call(request))[1])
    return made


def with_secrets(ledger, name="s1"):
    """The password stands bare before anything names it, and again in the last call."""
    named, token = password(), secret()
    session = Session(name).prompt(f"Try {named}").shell("cat config", f"DB_PASSWORD={named}")
    session.call("Write", {"file_path": "a.py", "content": f"key = '{token}'\nx = 1.5\n"}, "ok")
    session.say("Done, for caf\u00e9").shell(f"login {named}", "welcome").write(ledger.folder)
    return named, token


def shown(ledger, run):
    events = ledger.local.events(run.run_id)
    kept = [item.get("content") for item in ledger.local.vault(run.run_id)]
    rules = [event["data"].get("redaction", {}).get("rules") for event in events]
    return types(events), rules, str(kept).replace("s2", "s1")


def check(ledger, *secrets):
    [run] = ledger.local.runs()
    assert ledger.calls() == ["cat config: ok", "Write: ok", "login [REDACTED:learned]: ok"]
    assert not ledger.local.verify(run.run_id).problems and run.ended
    written = ledger.local.everything(run.run_id)
    assert not any(each in written for each in secrets)


def test_the_signer_is_sent_no_secret_and_stores_no_lent_key(ledger, sent):
    secrets = with_secrets(ledger)
    ledger.imports()
    check(ledger, *secrets)
    assert not any(isinstance(request, requests.Report) for request in sent)
    on_the_wire = b"".join(wire.encode_request(wire.Ticket(b""), request) for request in sent)
    assert not any(each.encode() in on_the_wire for each in secrets)
    written = ledger.local.box.written()
    assert sent[-1].salt_key not in written and sent[-1].vault_key not in written


def test_the_records_are_those_that_the_signer_would_make(ledger, sent):
    with_secrets(ledger)
    ledger.imports()
    ledger.elsewhere, sent[:] = "https://signer.example", []
    with_secrets(ledger, "s2")
    ledger.imports()
    assert not any(isinstance(request, requests.HandBack) for request in sent)
    here, there = ledger.local.runs()
    assert shown(ledger, here) == shown(ledger, there)
    sql = "SELECT run, name FROM edits"
    [(one, name), (other, same)] = ledger.local.do(lambda d: d.storage.store.db.run(sql))
    assert one != other and name == same


@pytest.mark.parametrize("meanwhile", ["erasure", "record", "restart", "fault"])
def test_whatever_happens_meanwhile_each_step_is_recorded_once(
    ledger, sent, meanwhile, monkeypatch
):
    secrets, finish = with_secrets(ledger), borrowed.BorrowedRun.finish

    def interfering(run, report):
        batch = finish(run, report)
        if sum(isinstance(request, requests.HandBack) for request in sent) == 2:
            if meanwhile == "erasure":
                ledger.local.erase(report.run_id)
            elif meanwhile == "record":
                ledger.local.call(requests.Report(report.run_id, [steps.Note("turn.end")]))
            elif meanwhile == "restart":
                ledger.local.restart()
            else:
                raise ValueError
        return batch

    monkeypatch.setattr(borrowed.BorrowedRun, "finish", interfering)
    ledger.imports()
    assert isinstance(sent[-1], requests.HandBack if meanwhile == "restart" else requests.Report)
    if meanwhile == "erasure":
        assert not ledger.local.do(lambda d: d.storage.store.disk_use()[1])
    check(ledger, *secrets)


@pytest.mark.parametrize("elsewhere", ["", "https://signer.example"])
@pytest.mark.parametrize("damage", [b"", b"\xe9", b"\xed\xa0\x80", b"\xf0\x9f"])
def test_a_line_with_bytes_that_are_no_text_still_teaches_its_secret(ledger, elsewhere, damage):
    named, ledger.elsewhere = password(), elsewhere
    session = Session().shell(f"login {named}")
    path = session.call("Bash", {"command": "pass show db"}, named, note="caf!").write(
        ledger.folder
    )
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"caf!", b"caf" + damage))
    ledger.imports()
    [run] = ledger.local.runs()
    assert run.calls == 2 and named not in ledger.local.everything(run.run_id)


def borrow(local, origin="import", caller=None, version=None):
    run_id = local.call(requests.Start("test", origin), caller=caller).run_id
    request = requests.Borrow(run_id, version or installed_version())
    return run_id, local.call(request, caller=caller)


def test_only_the_keys_owner_is_lent_a_run_and_only_an_imports_new_one(local):
    assert borrow(local, "sdk")[1] is None
    assert borrow(local, caller=local.stranger())[1] is None
    assert borrow(local, version="0.0.1")[1] is None
    run_id, loan = borrow(local)
    local.call(requests.Report(run_id, [steps.Prompt("kept under its vault key")]))
    assert loan and local.call(requests.Borrow(run_id, installed_version())) is None


@pytest.mark.parametrize(
    "change",
    [
        {"type": "policy.decision"},
        {"type": "run.final", "data": b'{"reason":"ended"}'},
        {"data": b"{ }"},
        {"data": b'{"unknown":1}'},
        {"data": b"{"},
        {"time": "soon"},
    ],
)
def test_a_batch_with_a_record_that_no_import_makes_is_refused_whole(local, change):
    run_id, loan = borrow(local)
    report = requests.Report(run_id, [steps.Prompt("one"), steps.Prompt("two")])
    batch = borrowed.BorrowedRun(loan, AGENTS).finish(report)
    batch.records[1] = replace(batch.records[1], **change)
    with pytest.raises(HushtrailError, match="record 2 is malformed"):
        local.call(batch)
    assert types(local.events(run_id)) == ["run.start"]


def test_nothing_can_be_handed_back_to_a_run_that_is_seen_first_hand(local):
    run_id, loan = borrow(local)
    batch = borrowed.BorrowedRun(loan, AGENTS).finish(requests.Report(run_id, [steps.Prompt("x")]))
    with pytest.raises(HushtrailError, match="not on loan"):
        local.call(replace(batch, run_id=local.run().id))


def test_a_batch_that_is_sent_again_is_recorded_once(local):
    run_id, loan = borrow(local)
    batch = borrowed.BorrowedRun(loan, AGENTS).finish(requests.Report(run_id, [steps.Prompt("x")]))
    assert [local.call(batch, wire.Ticket(b"id", retry)) for retry in (False, True)] == [True] * 2
    assert len(local.events(run_id, "user.prompt")) == 1
