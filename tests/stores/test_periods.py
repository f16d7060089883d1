import itertools
import json
import random
import time

import msgspec
import pytest

import hushtrail
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.registry import Entry
from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests
from hushtrail.reports.export import export
from hushtrail.signer.periods import Periods
from hushtrail.verify import read_keys, verify_bundle
from tests.importing.transcripts import steps
from tests.support.local import LocalSigner, members


def runs_and_times(count):
    """Each run, and a time just before each and after the last."""
    run_ids, times = [], []
    with hushtrail.Client() as client:
        for _ in range(count):
            time.sleep(0.002)
            times.append(stamp(time.time()))
            with client.run("tester") as run:
                run_ids.append(run.id)
    time.sleep(0.002)
    return run_ids, [*times, stamp(time.time())]


def test_a_period_has_its_runs_and_proof_that_there_are_no_others(either):
    run_ids, times = runs_and_times(40)
    either.cli("export", "--since", times[30], "--until", times[35], "-o", "period.trail")
    (report,) = either.json("verify", "period.trail")
    assert [run["run_id"] for run in report["runs"]] == run_ids[30:35]
    assert (report["period"]["runs"], report["period"]["open_ended"]) == (5, False)

    either.cli("signer", "rotate-key")
    either.cli("export", "--since", "2001-01-01", "-o", "all.trail")
    assert "all 40 runs" in either.cli("verify", "all.trail").stdout


def test_an_empty_or_misspelt_period_is_refused(box):
    runs_and_times(1)
    assert "no run started" in box.cli("export", "--until", "2001-01-01", "-o", "x", code=1).stderr
    assert "Write a time as" in box.cli("export", "--since", "May", "-o", "x", code=2).stderr


def test_the_signer_does_not_vouch_for_a_period_with_a_run_missing(box):
    run_ids, times = runs_and_times(3)
    with Channel() as channel, pytest.raises(HushtrailError, match="Export again"):
        export(channel, run_ids[:2], box.folder / "x", period=(times[0], times[3]))


@pytest.mark.parametrize(
    ("left_out", "kept_entries", "found"),
    [
        (2, [0, 1, 2, 3, 4], "is left out"),
        (2, [0, 1, 3, 4], "entry 2 is not the registry's"),
        (1, [2, 3, 4], "do not reach back"),
        (3, [0, 1, 2], "stop before the period's end"),
    ],
)
def test_an_operator_with_the_key_cannot_leave_a_run_out(
    box, monkeypatch, left_out, kept_entries, found
):
    run_ids, times = runs_and_times(5)
    box.kill_signer()
    honest = Periods.prove

    def prove(self, caller, since, until, _):
        period = honest(self, caller, since, until, run_ids)
        entries, hashes = (
            [items[n] for n in kept_entries] for items in (period.entries, period.hashes)
        )
        return msgspec.structs.replace(
            period, start=kept_entries[0], entries=entries, hashes=hashes
        )

    monkeypatch.setattr(Periods, "prove", prove)
    shown = [run_ids[n] for n in (1, 2, 3) if n != left_out]
    operator = LocalSigner(box)
    operator.restart()
    export(operator, shown, box.folder / "x.trail", period=(times[1], times[4]))
    operator.stop()
    report = verify_bundle(box.folder / "x.trail", read_keys(box.home.public_keys.read_bytes()))
    assert report.exit_code == 1 and found in str(report.problems[0])


def test_an_import_falls_in_the_period_of_its_session(either):
    (live,), _ = runs_and_times(1)
    days = ("2025-04-20", "2025-05-02", "2025-04-03", "2025-03-30")
    either.cli("import", *(steps(1, name=day, day=day).write(either.project) for day in days))
    either.cli("export", "--since", "2025-04-01", "--until", "2025-05-01", "-o", "april.trail")
    (report,) = either.json("verify", "april.trail", code=3)
    april = [run["run_id"] for run in either.json("runs") if run["started"].startswith("2025-04")]
    assert (
        sorted(run["run_id"] for run in report["runs"]) == sorted(april)
        and report["period"]["runs"] == 2
    )
    either.cli("export", "--since", "2025-06-01", "-o", "since.trail")
    assert [run["run_id"] for run in either.json("verify", "since.trail")[0]["runs"]] == [live]


def day(number):
    return f"2025-04-{number:02}T00:00:00.000Z"


def imported(local, number):
    return local.call(requests.Start("test", "import", occurred_at=day(number))).run_id


def test_every_period_is_exact_in_whatever_order_runs_come(local):
    days = random.Random(1).choices(range(1, 7), k=24)
    runs = {imported(local, number): number for number in days}
    for since, until in itertools.combinations(range(1, 8), 2):
        report = local.period(day(since), day(until))
        wanted = [run for run, number in runs.items() if since <= number < until]
        assert ([run.run_id for run in report.runs], report.problems) == (wanted, [])


def test_a_proof_shows_few_entries_outside_its_period(local):
    for number in (*range(10, 29), *range(1, 9)):
        imported(local, number)
    assert local.period(day(15), day(16)).period.runs == 1
    period = json.loads(members(local.box.folder / "p.trail")["proofs.json"])["period"]
    assert (len(period["entries"]), len(period["later"])) == (3, 2)


def test_a_first_hand_run_cannot_date_itself_out_of_its_period(local):
    run_id = local.call(requests.Start("test", "sdk", occurred_at=day(1))).run_id
    assert [run.run_id for run in local.period(day(2), "9999").runs] == [run_id]


def test_runs_that_an_earlier_release_misdated_are_listed_again(local, monkeypatch):
    def as_released(entry):
        return msgspec.json.encode(Entry(entry.seq, entry.hash, entry.time))

    monkeypatch.setattr("hushtrail.signer.registries._started", lambda _: day(28))
    monkeypatch.setattr(Entry, "encoded", as_released)
    runs = [imported(local, number) for number in (3, 9, 2)]
    local.do(lambda each: each.storage.store.db.run("DELETE FROM meta WHERE name LIKE 'reg%'"))
    monkeypatch.undo()
    local.restart()
    report = local.period(day(1), day(5))
    assert ([run.run_id for run in report.runs], report.problems) == (runs[::2], [])
