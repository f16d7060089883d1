import time

import msgspec
import pytest

import hushtrail
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.reports.export import export
from hushtrail.signer.periods import Periods
from hushtrail.verify import read_keys, verify_bundle
from tests.support.local import LocalSigner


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
