"""Erasure on request and by retention, also when it is cut short."""

import itertools
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from hushtrail import HushtrailError
from hushtrail.daemon.maintenance import Maintenance
from hushtrail.db.database import StorageError
from hushtrail.db.sqlite import Sqlite
from hushtrail.protocol.requests import ContentErase, Report, Start
from hushtrail.protocol.steps import Prompt

ERASED = [{"state": "erased"}]
DAY = 86400


class Crash(BaseException):
    """Nothing catches this, so the signer gets no further than under kill -9."""


def recorded(local, text="the content", **fields):
    with local.run(**fields) as run:
        run.prompt(text)
    return run.id


def in_session(local, session):
    run_id = local.call(Start("test", session=session)).run_id
    local.call(Report(run_id, [Prompt("the content")]))
    return run_id


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql, values).fetchall()


def erased_runs(local):
    return sorted(data["run_id"] for data in local.own("content.erased"))


@pytest.fixture
def wait(monkeypatch):
    """Move the clock on."""

    def wait(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return wait


def test_erasure_is_signed_and_leaves_records_and_other_runs_alone(local):
    gone, other = recorded(local), recorded(local)
    records = local.records(gone)
    local.erase(gone, "CASE-2")
    assert local.own("content.erased") == [
        {"run_id": gone, "reason": "CASE-2", "by": "uid:1000", "keys": ["vault", "salt"]}
    ]
    assert local.get(gone, 1) == ERASED
    assert local.get(other, 1)[0]["content"] == "the content"
    assert query(local.home.store, "SELECT count(*) FROM items") == [(1,)]
    assert local.records(gone) == records and local.verify(gone).exit_code == 0


def test_erasing_twice_signs_once(local):
    gone = recorded(local)
    local.erase(gone)
    assert local.erase(gone) == [] and erased_runs(local) == [gone]


def test_neither_reveal_nor_match_confirms_erased_content(local):
    gone = recorded(local)
    assert local.match(gone, b"the content").matches
    local.erase(gone)
    found = local.match(gone, b"the content")
    assert not found.matches and "erased" in found.unconfirmed[0].note
    with pytest.raises(HushtrailError, match="erased"):
        local.reveal(local.records(gone)[1])


def test_destroyed_keys_are_in_no_free_page_or_journal(local):
    runs = [recorded(local) for _ in range(80)]  # enough to split the keyring's pages
    sql = "SELECT salt_key, vault_key FROM runs WHERE run_id = ?"
    for gone in runs[::3]:
        (wrapped,) = query(local.home.keyring, sql, gone)
        local.erase(gone)
        files = b"".join(path.read_bytes() for path in local.home.keys.iterdir())
        assert not [key for key in wrapped if key[12:44] in files]


def test_a_restored_store_opens_every_run_but_the_erased_one(local):
    gone, other = recorded(local), recorded(local)
    local.stop()
    store, backup = local.home.store.parent, local.box.folder / "backup"
    shutil.copytree(store, backup)
    local.restart()
    local.erase(gone)
    local.stop()
    shutil.rmtree(store)
    shutil.copytree(backup, store)
    local.restart()
    assert local.get(gone, 1) == ERASED and not local.match(gone, b"the content").matches
    assert local.get(other, 1)[0]["content"] == "the content"
    assert erased_runs(local) == [gone]


def test_an_open_run_goes_on_but_nothing_more_is_kept(local):
    run = local.run()
    run.prompt("before")
    local.erase(run.id)
    run.prompt("after")
    local.restart()
    run.prompt("after a restart")
    run.close()
    assert local.get(run.id, 1, 2, 3) == ERASED * 3
    assert query(local.home.store, "SELECT * FROM items") == []
    assert local.match(run.id, b"after").matches and not local.match(run.id, b"before").matches
    assert local.verify(run.id).exit_code == 0


def test_erasure_reaches_replays_and_findings_but_not_their_source(local):
    source = recorded(local)
    replay = recorded(local, replay_of=source)
    findings = recorded(local, analyzes=replay)
    sibling = recorded(local, analyzes=source)
    local.erase(sibling)
    assert erased_runs(local) == [sibling]
    local.erase(source)
    assert erased_runs(local) == sorted([source, replay, findings, sibling])
    assert local.get(findings, 1) == ERASED


def test_a_later_replay_of_an_erased_run_keeps_nothing(local):
    source = recorded(local)
    local.erase(source)
    assert local.get(recorded(local, replay_of=source), 1) == ERASED


def test_retention_at_the_start_destroys_only_the_vault_key_of_old_runs(local, wait):
    old = recorded(local)
    wait(6 * DAY)
    replay, young = recorded(local, replay_of=old), recorded(local)
    local.restart()
    assert erased_runs(local) == []
    wait(DAY + 1)
    local.restart()
    assert erased_runs(local) == sorted([old, replay])
    assert {(e["reason"], *e["keys"]) for e in local.own("content.erased")} == {
        ("retention", "vault")
    }
    assert local.get(old, 1) == ERASED and "content" in local.get(young, 1)[0]
    assert local.match(old, b"the content").matches
    assert local.erase(old)[0].keys == ["salt"]


def test_content_kept_under_a_clock_that_was_ahead_goes_with_the_run_after_it(local, wait):
    wait(365 * DAY)
    ahead = recorded(local)
    wait(-365 * DAY)
    after = recorded(local)
    local.restart()
    assert erased_runs(local) == []
    wait(8 * DAY)
    local.restart()
    assert erased_runs(local) == sorted([ahead, after])


def test_retention_runs_every_hour(local, wait):
    local.restart("content: {retention_days: 0.01}")
    maintenance = Maintenance(local.home, local.config, local.signer, None)
    local.loop.run_until_complete(maintenance.run_due_jobs())
    old = recorded(local)
    wait(3601)
    local.loop.run_until_complete(maintenance.run_due_jobs())
    assert erased_runs(local) == [old]


def test_retention_still_applies_once_the_vault_is_turned_off(local, wait):
    old = recorded(local)
    wait(8 * DAY)
    local.restart("content: {retain: false}")
    assert erased_runs(local) == [old]


def erase_with_a_fault(local, run_id, step, error, stored):
    """Fail the step-th write of an erasure. Return False if it has fewer."""
    writes, real = itertools.count(), Sqlite.run

    def run(self, sql, *values):
        if sql.startswith("SELECT") or next(writes) != step:
            return real(self, sql, *values)
        if stored:
            real(self, sql, *values)
        raise error

    def erase(dispatcher):
        dispatcher.erasure.erase(local.caller, ContentErase(run_id))
        dispatcher.storage.store.commit()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sqlite, "run", run)
        try:
            # The event loop would swallow a Crash in the signer's own commit.
            local.do(erase) if isinstance(error, Crash) else local.erase(run_id)
        except (Crash, HushtrailError):
            return True
    return False


def signed(local, run_id):
    return erased_runs(local).count(run_id)


@pytest.mark.parametrize("stored", [False, True])
def test_after_a_crash_at_any_step_an_erasure_is_undone_or_finished(local, stored):
    seen = set()
    for step in itertools.count():
        source = recorded(local)
        family = [source, recorded(local, replay_of=source)]
        if not erase_with_a_fault(local, source, step, Crash(), stored):
            break
        local.restart()
        states = {("content" in local.get(run, 1)[0], signed(local, run)) for run in family}
        assert states in ({(True, 0)}, {(False, 1)}), step
        seen |= states
    assert len(seen) == 2


@pytest.mark.parametrize("stored", [False, True])
def test_a_storage_error_at_any_step_signs_nothing_false_and_can_be_repeated(local, stored):
    for step in itertools.count():
        gone = recorded(local)
        if not erase_with_a_fault(local, gone, step, StorageError("disk", "full"), stored):
            break
        assert signed(local, gone) == 0 or (stored and local.get(gone, 1) == ERASED)
        local.erase(gone)
        assert (local.get(gone, 1), signed(local, gone)) == (ERASED, 1), step
    assert step > 4


def test_erasing_a_run_erases_its_whole_session_and_what_resumes_it(local):
    session = [in_session(local, "s") for _ in range(3)]
    findings, other = recorded(local, analyzes=session[2]), in_session(local, "other")
    local.erase(session[1])
    assert erased_runs(local) == sorted([*session, findings])
    for gone in (*session, findings, *(in_session(local, "s") for _ in range(2))):
        assert local.get(gone, 1) == ERASED
    assert "content" in local.get(other, 1)[0]


def test_retention_leaves_the_younger_runs_of_a_session(local, wait):
    old = in_session(local, "s")
    wait(6 * DAY)
    young = in_session(local, "s")
    wait(2 * DAY)
    local.restart()
    assert erased_runs(local) == [old]
    assert all("content" in local.get(run, 1)[0] for run in (young, in_session(local, "s")))


def test_every_reader_says_that_content_was_erased_and_the_proof_lowers_no_verdict(local):
    gone, kept = recorded(local), recorded(local)
    local.erase(gone)
    local.stop()
    cli = local.box.cli
    assert "content was erased" in cli("show", gone).stdout
    assert "erased" not in cli("show", kept).stdout
    assert [line[:12] for line in cli("runs").stdout.splitlines() if "erased" in line] == [
        gone[:12]
    ]
    for more in ((), ("hushtrail/signer",)):
        assert "still open" not in cli("export", gone, kept, *more, "-o", "x.trail").stdout
        assert cli("verify", "x.trail").stdout.count("content erased") == 1
    assert cli("verify", "--ledger").stdout.count("content erased") == 1
