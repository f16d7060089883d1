"""The order in which sessions are imported, and the workers that read them."""

from hushtrail.client.channel import Channel
from hushtrail.importer import schedule
from hushtrail.importer.sources import Finder
from tests.importing.transcripts import commands, steps
from tests.support.local import secret


def write_days(folder, *days):
    for day in days:
        steps(0, name=f"s{day}", day=f"2026-03-0{day}").shell(f"day {day}").write(folder)


def test_the_newest_session_is_recorded_first_and_listed_last(ledger):
    write_days(ledger.folder, 2, 3, 1)
    ledger.imports()
    assert [call["command"] for call in ledger.events("tool.call")] == ["day 1", "day 2", "day 3"]
    starts = [ledger.local.records(run.run_id)[0]["seq"] for run in ledger.local.runs()]
    assert starts == sorted(starts, reverse=True)


def test_it_and_its_workers_import_each_session_once_and_a_fork_after_its_source(box, monkeypatch):
    token = secret()
    write_days(box.folder, 2, 3)
    for session in (steps(1, name="source"), steps(1, name="fork").shell(f"echo {token}")):
        for number, line in enumerate(session.lines):
            line["uuid"] = f"id-{number}"
        session.write(box.folder)
    monkeypatch.setattr(schedule, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(schedule, "CORES", 2)
    here, import_here = [], schedule.import_session
    monkeypatch.setattr(schedule, "import_session", lambda *a: here.append(a) or import_here(*a))
    finder, shown = Finder(None), []
    list(finder.add(box.folder))
    with Channel() as channel:
        outcomes = list(schedule.import_sessions(channel, finder.sessions(), shown.append, Channel))
    assert 0 < len(here) < 4
    assert [outcome.calls for outcome in outcomes] == [1] * 4
    assert commands() == ["step 0", "echo [REDACTED:github_token]", "day 2", "day 3"]
    assert max(shown) == sum(source.size for source in finder.sources)
    assert token.encode() not in box.written()
