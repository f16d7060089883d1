"""The same promises, on SQLite and on PostgreSQL."""

import pytest

import hushtrail
from hushtrail.client.channel import Channel
from tests.authorship.support import Project, text
from tests.support.load import CLIENTS, Load
from tests.support.sandbox import eventually


def record(client, calls=1, **options):
    with client.run("tester", **options) as run:
        for n in range(calls):
            run.decide(f"c{n}", "Bash", {"command": f"echo {n}"})
            run.complete(f"c{n}", f"result {n} \0", ok=True)
    return run.id


def result_of(client, run_id):
    return client.content_get({"run_id": run_id, "seqs": [3], "purpose": "test"})[0]


def test_runs_are_listed_found_exported_and_verified(either):
    with hushtrail.Client() as client:
        first, second = record(client, 40), record(client, 3)
    either.kill_signer()
    assert [(run["run_id"], run["calls"]) for run in either.json("runs")] == [
        (first, 40),
        (second, 3),
    ]
    assert either.events(first[:8])[-1]["type"] == "run.final"
    assert either.events("last")[0]["run_id"] == second
    either.cli("export", first, "-o", "run.trail", "--chain")
    either.cli("verify", "run.trail", "--deep")
    either.cli("verify", "--ledger")


def test_lines_are_blamed_until_their_run_is_erased(either):
    with Channel(either.home) as channel:
        project = Project(either.project, channel)
        run_id = project.writes("a.py", text("theirs"))
        assert project.blame("a.py") == [run_id] * 4
        either.cli("signer", "content", "erase", "--run", run_id)
        assert project.blame("a.py") == [None] * 4


def test_content_is_kept_and_erased_with_its_replays(either):
    with hushtrail.Client() as client:
        kept, erased = record(client), record(client)
        replay = record(client, replay_of=erased)
        assert result_of(client, erased)["content"] == "result 0 \0"
        either.cli("signer", "content", "erase", "--run", erased)
        either.kill_signer()
        assert result_of(client, erased) == result_of(client, replay) == {"state": "erased"}
        assert "salt" in result_of(client, kept)
    signed = either.events("hushtrail/signer", of="content.erased")
    assert [each["run_id"] for each in signed] == [erased, replay]


def test_retention_and_idle_runs(either):
    with hushtrail.Client() as client:
        run = client.run("tester")
    either.kill_signer()
    settings = "idle_timeout_s: 0.2\ncontent: {retention_days: 0}\n"
    either.configure(either.home.config.read_text() + settings)
    eventually(lambda: either.events(run.id, of="run.final"))
    assert either.events("hushtrail/signer", of="content.erased")[0]["reason"] == "retention"


def test_an_open_run_and_its_held_call_survive_a_restart_and_a_new_key(either):
    with hushtrail.Client() as client, client.run("tester") as run:
        verdict = run.decide("c1", "Bash", {"command": "git push --force origin main"})
        either.cli("signer", "rotate-key")
        either.kill_signer()
        either.cli("approvals", "approve", verdict.approval_id)
        assert run.wait(verdict).decision == "allow"
    either.cli("verify", "--ledger", "--deep")


def test_a_runs_name_stays_text(either):
    either.cli("up")
    for name in ("'; DROP TABLE runs; --", "%", "?1 {mine}", "\udcff"):
        assert "there is no run" in either.cli("show", name, code=1).stderr


@pytest.mark.faults
def test_killing_the_writer_under_load_loses_and_doubles_nothing(either):
    with Load(CLIENTS) as load:
        for _ in range(2):
            load.wait_for_progress()
            either.kill_signer()
        load.wait_for_progress()
    load.check(either)
