import os
import secrets
import shutil
import subprocess
import sys

import psycopg
import pytest

import hushtrail
from hushtrail.client.channel import Channel
from hushtrail.db.database import StorageError
from hushtrail.db.postgres import Postgres
from hushtrail.protocol import requests, steps
from tests.support.lengths import IS_LONG
from tests.support.load import CLIENTS, Load
from tests.support.postgres import sql

IMPATIENT_SIGNER = """
from unittest.mock import patch
patch("hushtrail.signer.service._DATABASE_RESTART_SECONDS", 1.5).start()
import hushtrail.daemon.__main__
"""


def record(sandbox, agent="tester", text="hello"):
    with Channel(sandbox.home) as channel:
        run_id = channel.call(requests.Start(agent)).run_id
        call = steps.Decide(steps.ToolUse("c1", "Bash", {"command": "echo"}))
        channel.call(requests.Report(run_id, [steps.Prompt(text), call, steps.End()]))
    return run_id


def test_migrate_moves_a_sqlite_home_over_with_every_hash_unchanged(box, on_postgres):
    with hushtrail.Client() as client:
        old = record(box)
        still_open = client.run("tester")
        for n in range(1100):
            still_open.prompt(f"prompt {n}")
        before = box.json("show", still_open.id)
        box.cli("down")
        assert "Moved 1107 records" in on_postgres(box).stdout
        assert not box.home.store.exists() and not box.home.keyring.exists()
        assert "Moved" not in on_postgres(box).stdout
        assert box.json("show", still_open.id) == before
        (item,) = client.content_get({"run_id": old, "seqs": [1], "purpose": "test"})
        assert item["content"] == "hello"
        still_open.close()
    box.cli("verify", "--ledger", "--deep")
    box.cli("export", old, "-o", "old.trail")
    box.cli("verify", "old.trail")


def test_a_log_that_was_not_moved_is_never_started_again(
    box, second, on_postgres, cluster, database
):
    record(box)
    box.configure(f"store: {cluster.url(database)}")
    assert "hushtrail down" in box.cli("signer", "migrate", code=1).stderr
    box.cli("down")
    assert "signer migrate" in box.cli("up", code=1).stderr
    on_postgres(second)
    assert "is not in that database" in box.cli("up", code=1).stderr


def test_errors_name_their_cause_and_never_the_password(box):
    password = secrets.token_hex(8)
    for address in (
        f"postgresql://u:{password}@/db?host={box.folder}",
        f"postgresql://u:{password}@[x",
    ):
        box.configure(f"store: {address}")
        for command in (["up"], ["signer", "migrate"], ["verify", "--ledger"]):
            said = box.cli(*command, code=None).stderr
            assert "PostgreSQL" in said and password not in said


def test_the_database_holds_no_secret_and_no_content(box, on_postgres, cluster, database):
    on_postgres(box)
    secret, words = secrets.token_hex(12), secrets.token_hex(12)
    record(box, f"agent token={secret}", f"{words} API_KEY={secret}")
    dump = [cluster.program("pg_dump"), cluster.url(database)]
    written = subprocess.run(dump, capture_output=True, text=True, check=True).stdout
    assert b"run.final".hex() in written
    assert not any(form in written for t in (secret, words) for form in (t, t.encode().hex()))


def test_what_the_roles_may_not_do(box, on_postgres, cluster, database):
    on_postgres(box)
    for user, statement in [
        ("writer", "UPDATE hushtrail.records SET event = ''"),
        ("writer", "DELETE FROM hushtrail.records"),
        ("writer", "TRUNCATE hushtrail.records"),
        ("writer", "DELETE FROM hushtrail.checkpoints"),
        ("writer", "DELETE FROM hushtrail.registry"),
        ("auditor", "SELECT * FROM hushtrail.items"),
        ("auditor", "SELECT * FROM hushtrail_keys.runs"),
        ("auditor", "INSERT INTO hushtrail.meta VALUES (1, 'a', 'b')"),
    ]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(cluster.url(database, user), statement)


def test_a_row_that_an_administrator_edits_is_found_and_named(box, on_postgres, cluster, database):
    on_postgres(box)
    run_id = record(box)
    edit = "convert_to(replace(convert_from(event, 'UTF8'), ':5', ':6'), 'UTF8')"
    sql(cluster.url(database), f"UPDATE hushtrail.records SET event = {edit} WHERE seq = 1")
    assert f"record 1, run {run_id}" in box.cli("verify", "--ledger", code=1).stdout


def test_two_signers_share_a_database_and_one_reader_sees_both(
    box, second, on_postgres, cluster, database
):
    on_postgres(box), on_postgres(second)
    ours, theirs = record(box), record(second)
    listed = {run["run_id"]: run["log"] for run in box.json("runs")}
    assert listed == {ours: None, theirs: second.json("status")[0]["origin"]}
    assert {run["run_id"] for run in box.json("runs", "--command", "echo")} == {ours, theirs}
    assert box.json("status")[0]["ledger_bytes"] > 0
    assert box.json("show", theirs[:10]) == second.json("show", "last")
    assert "is written by another signer" in box.cli("export", theirs, "-o", "x", code=1).stderr

    keys = box.folder / "all.vkeys"
    keys.write_text(box.cli("key").stdout + second.cli("key").stdout)
    reader = {"HUSHTRAIL_HOME": str(box.folder / "reader")}
    (box.folder / "reader").mkdir()
    (box.folder / "reader/signer.yaml").write_text(f"store: {cluster.url(database, 'auditor')}")
    reports = box.json("verify", "--ledger", "--key", keys, env=reader)
    checked = {run["run_id"] for report in reports for run in report["runs"]}
    assert checked == {ours, theirs, "hushtrail/signer"}  # which has the reading of titles


def test_a_standby_takes_over_with_the_open_runs_and_their_content(box, second, on_postgres, serve):
    on_postgres(
        box, f"content: {{retain: true}}\nauthorize: {{'uid:{os.getuid()}': [content_read]}}"
    )
    writer = serve(box)
    assert "ready" in writer.stdout.readline()
    with Channel(box.home) as channel:
        run_id = channel.call(requests.Start("tester")).run_id
        channel.call(requests.Report(run_id, [steps.Prompt("before")]))
    second.configure(box.home.config.read_text())
    shutil.copytree(box.home.keys, second.home.keys, dirs_exist_ok=True)
    standby = serve(second)
    assert "Standing by" in standby.stdout.readline()
    writer.kill()
    assert "ready" in standby.stdout.readline()
    with Channel(second.home, start=False) as channel:
        channel.call(requests.Report(run_id, [steps.Prompt("after"), steps.End()]))
        items = channel.call(requests.ContentGet(run_id, [1, 2], "test"))
    assert [item["content"] for item in items] == ["before", "after"]
    second.cli("verify", "--ledger", "--deep")


def test_postgresql_itself_refuses_a_second_record_at_one_place(
    box, on_postgres, cluster, database
):
    on_postgres(box)
    record(box)
    ((log,),) = sql(cluster.url(database), "SELECT DISTINCT log FROM hushtrail.records")
    rogue = Postgres(cluster.url(database, "writer"), "hushtrail", log)  # it ignores the lock
    assert not rogue.become_writer()
    rogue.insert("records", 2, 9, 0, b"", b"", b"", b"{}")
    with pytest.raises(StorageError, match="another signer has written"):
        rogue.commit()
    rogue.close()


@pytest.mark.faults
def test_a_crash_of_postgresql_under_load_loses_and_doubles_nothing(box, on_postgres, cluster):
    on_postgres(box)
    sql(cluster.url(), "CHECKPOINT")  # or recovery replays the other tests
    if not IS_LONG:
        command = [sys.executable, "-c", IMPATIENT_SIGNER]
        assert subprocess.check_output(command, env=box.env) == b"ready"
    with Load(CLIENTS, tolerated=["storage_away"]) as load:
        for outlasts_the_signers_patience in (False, True):
            load.wait_for_progress()
            cluster.crash()
            try:
                if outlasts_the_signers_patience:
                    load.wait_for_refusals()
            finally:
                cluster.start()  # other tests share it
        load.wait_for_progress()
    load.check(box, code=3)
