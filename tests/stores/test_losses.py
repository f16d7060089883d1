"""The store or the keyring is emptied, rolled back or deleted, with a signer running or not."""

import shutil
from contextlib import closing

import pytest

from hushtrail import HushtrailError
from hushtrail.protocol import requests
from hushtrail.store.store import Store
from hushtrail.transport.launch import SIGNER_LOCK
from hushtrail.verify import read_keys, verify_bundle
from tests.support.local import LocalSigner, secret
from tests.support.postgres import sql


def recorded(local):
    with local.run() as run:
        run.prompt("the content")
    return run.id


def losses(local):
    return local.call(requests.Status()).losses


def backed_up(local, path):
    local.stop()
    copy = shutil.copy(path, local.box.folder / "backup")
    local.restart()
    return copy


def truncate(folder):
    for name in ("ledger.db", "ledger.db-wal"):
        (folder / name).write_bytes(b"")


def unlink(folder):
    for path in folder.iterdir():
        path.unlink()


@pytest.mark.parametrize("signer", ["running", "stopped", "from before heads"])
@pytest.mark.parametrize("empty", [shutil.rmtree, unlink, truncate])
def test_an_emptied_store_is_signed_and_recording_goes_on(local, empty, signer):
    bundle = local.export(recorded(local))
    if signer != "running":
        local.stop()
    if signer == "from before heads":
        local.home.latest_head.unlink()
    empty(local.home.store.parent)
    if signer != "running":
        local.restart()
    after = recorded(local)
    local.restart()
    assert [run.run_id for run in local.runs()] == [after]
    assert [gap["reason"] for gap in local.own("capture.gap")] == ["store_emptied"]
    assert len(losses(local)) == 1
    assert verify_bundle(bundle, read_keys(local.home.public_keys.read_bytes())).exit_code == 0


@pytest.mark.parametrize("is_running", [False, True])
def test_a_rollback_is_signed_into_the_runs_that_were_open_until_acknowledged(local, is_running):
    ended, cut = recorded(local), local.run()
    backup = backed_up(local, local.home.store)
    cut.prompt("lost")
    last = local.records(cut.id)[-1]
    if not is_running:
        local.stop()
    backup.rename(local.home.store)
    if not is_running:
        local.restart()
    cut.close()
    assert [local.verify(run).exit_code for run in (ended, cut.id)] == [0, 3]
    assert [(g["reason"], g["missed"]) for g in local.own("capture.gap")] == [
        ("store_rolled_back", 1)
    ]
    assert losses(local) == [local.own("error")[0]["message"]] and last["hash"] in losses(local)[0]

    with pytest.raises(HushtrailError, match="only the owner"):
        local.call(requests.AcknowledgeLoss("no"), caller=local.stranger())
    local.call(requests.AcknowledgeLoss(f"restored with {(planted := secret())}"))
    local.restart()
    assert losses(local) == [] and len(local.own("loss.acknowledged")) == 1
    assert planted.encode() not in local.box.written()


def test_a_copy_over_the_open_file_is_not_mixed_with_newer_pages(local):
    kept = recorded(local)
    backup = backed_up(local, local.home.store)
    for _ in range(20):
        recorded(local)
    local.restart()
    recorded(local)
    shutil.copy(backup, local.home.store)
    after = recorded(local)
    assert [run.run_id for run in local.runs()] == [kept, after] and len(losses(local)) == 1


def test_a_signer_does_not_write_to_a_home_that_was_made_anew(local):
    (local.home.run / SIGNER_LOCK).touch()
    local.restart()
    shutil.rmtree(local.home.root)
    local.home.create()
    with pytest.raises(HushtrailError, match="home was deleted"):
        local.call(requests.Start("test"))
    assert not local.home.store.exists()


def test_a_period_with_a_rollback_in_it_is_not_called_complete(local):
    recorded(local)
    backup = backed_up(local, local.home.store)
    recorded(local)
    backup.rename(local.home.store)
    report = local.period("2001", "9999")
    assert report.exit_code == 3 and "the store lost records" in report.reasons[0]


def test_a_store_that_is_deleted_during_a_commit_acknowledges_nothing_into_it(local, monkeypatch):
    recorded(local)

    def commit(store):
        monkeypatch.undo()
        shutil.rmtree(local.home.store.parent)
        store.commit()

    monkeypatch.setattr(Store, "commit", commit)
    run = local.run()
    local.restart()
    assert [each.run_id for each in local.runs()] == [run.id] and losses(local)


@pytest.mark.parametrize("left", ["behind", "empty", "missing"])
def test_a_head_that_a_crash_left_raises_no_alarm(local, left):
    recorded(local)
    behind = local.home.latest_head.read_bytes()
    recorded(local)
    local.home.latest_head.write_bytes(behind if left == "behind" else b"")
    if left == "missing":
        local.home.latest_head.unlink()
    local.restart()
    assert losses(local) == []


def test_a_new_key_begins_a_new_log_without_alarm(local):
    recorded(local)
    local.stop()
    shutil.rmtree(local.home.store.parent)
    local.home.signing_key.unlink()
    local.restart()
    assert losses(local) == []


def test_a_deleted_keyring_is_signed_once_and_later_content_is_kept(local):
    recorded(local)
    local.home.keyring.unlink()
    assert len(losses(local)) == 1
    local.restart()
    after = recorded(local)
    local.restart()
    assert local.get(after, 1)[0]["content"] == "the content"
    assert [error["code"] for error in local.own("error")] == ["keyring_lost"]


def test_an_old_keyring_does_not_undo_an_erasure(local):
    local.get(kept := recorded(local), 1)
    gone = recorded(local)
    backup = backed_up(local, local.home.keyring)
    local.erase(gone)
    shutil.copy(backup, local.home.keyring)
    assert not local.match(gone, b"the content").matches
    local.restart()
    assert local.match(kept, b"the content").matches and len(losses(local)) == 1


def test_a_signer_whose_keys_are_deleted_records_nothing_more(local):
    shutil.rmtree(local.home.keys)
    with pytest.raises(HushtrailError, match="cannot use"):
        local.call(requests.Start("test"))


def test_postgres_that_lacks_commits_is_noticed(box, on_postgres, cluster, database):
    on_postgres(box)
    local = LocalSigner(box)
    with closing(local.loop):
        local.restart()
        local.run().prompt("lost")
        local.stop()
        for table in ("records", "items", "answers"):
            sql(cluster.url(database), f"DELETE FROM hushtrail.{table} WHERE seq = 1")
        local.restart()
        assert "rolled back" in losses(local)[0]
        local.stop()


def test_a_hook_is_recorded_after_the_store_is_deleted_and_doctor_fails_until_told(hooked):
    box = hooked
    box.hook(box.claude("UserPromptSubmit", prompt="before"))
    shutil.rmtree(box.home.store.parent)
    box.hook(box.claude("UserPromptSubmit", prompt="after"))
    box.kill_signer()
    assert len(box.events(of="user.prompt")) == 1
    assert "signer acknowledge" in box.cli("doctor", code=1).stdout
    assert "was emptied" in box.cli("signer", "acknowledge").stdout
    box.cli("doctor")
    box.cli("verify", "--ledger", code=3)


def test_the_ledger_does_not_verify_after_a_rollback_that_no_signer_has_seen(local):
    recorded(local)
    backup = backed_up(local, local.home.store)
    recorded(local)
    local.stop()
    backup.rename(local.home.store)
    assert "rolled back" in local.box.cli("verify", "--ledger", code=3).stdout
