from datetime import datetime

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests, steps
from hushtrail.protocol.requests import RunFilter
from hushtrail.reports.dates import moment
from hushtrail.reports.history import add_titles, find_runs, late_flags
from hushtrail.signer import finder, indexer
from tests.support.clock import zone  # noqa: F401
from tests.support.local import secret


def use(tool, **args):
    return steps.ToolUse(tool + str(args), tool, args)


def record(local, agent, *recorded, **start):
    run_id = local.call(requests.Start(agent, **start)).run_id
    local.call(requests.Report(run_id, list(recorded), start.get("cwd", "")))
    return run_id


@pytest.fixture
def history(local):
    edit, test = use("Edit", file_path="src/app.py"), use("Bash", command="pytest ./tests/a.py")
    record(
        local,
        "shop",
        steps.Prompt("Refund  Zoë's\norder 4711"),
        *(steps.Decide(edit), steps.Decide(test), steps.Complete(test.call_id, "failed", "no")),
        steps.End(),
        cwd="/srv/shop",
    )
    record(local, "wiper", steps.Decide(use("Bash", command="rm -rf /")), cwd="/srv/shop2")
    push = use("Bash", command="vercel --prod")
    record(
        local,
        "old",
        *(steps.Called(push), steps.Complete(push.call_id, "rejected")),
        origin="import",
        occurred_at="2025-03-01T10:00:00Z",
    )
    return lambda **where: [run.agent for run in find_runs(local, RunFilter(**where))]


ANSWERS = [
    *(({"file": path}, ["shop"]) for path in ("app.py", "src/app.py", "/srv/shop/src", "a.py")),
    ({"file": "/srv/shop/tests/a.py"}, ["shop"]),
    *(({"file": path}, []) for path in ("pp.py", "app.p", "/src/app.py", "/srv/tests/a.py")),
    ({"command": "PYTEST"}, ["shop"]),
    ({"directories": ["/srv/shop"]}, ["shop"]),
    ({"agent": "Wiper"}, ["wiper"]),
    ({"principal": "uid:1000", "until": "2026"}, ["old"]),
    ({"since": "2026"}, ["shop", "wiper"]),
    ({"failed": True}, ["shop"]),
    ({"denied": True}, ["wiper", "old"]),
    ({"flagged": True}, ["old"]),
    ({"flagged": True, "failed": True}, []),
    *(({"grep": text}, ["shop"]) for text in ("ZOË's", "4711", "s\norder")),
    *(({"grep": text}, []) for text in ("norder", "file_path")),
]


@pytest.mark.parametrize("seconds", [1, -1])
def test_each_filter_finds_its_runs_however_the_work_is_sliced(history, monkeypatch, seconds):
    for module in (finder, indexer):
        monkeypatch.setattr(module, "SLICE_SECONDS", seconds)
    assert [(where, history(**where)) for where, _ in ANSWERS] == ANSWERS


def test_an_imported_call_is_found_by_its_rule(local, history):
    (run,) = find_runs(local, RunFilter(agent="old"))
    ((run_seq, (rule,)),) = late_flags(local, run).items()
    assert (run_seq, history(rule=rule), history(rule=rule[:-1])) == (1, ["old"], [])


def test_the_index_follows_an_open_run_and_holds_no_secret(local, history):
    assert history(command="curl") == []
    token = secret()
    run_id = find_runs(local, RunFilter(agent="wiper"))[0].run_id
    local.call(requests.Report(run_id, [steps.Decide(use("Bash", command=f"curl {token}"))]))
    local.restart()
    assert history(command="curl", denied=True) == ["wiper"]
    assert history(command=token) == history(grep=token) == []
    assert token not in local.everything(run_id)


def test_a_search_is_one_signed_read_that_does_not_say_what_for(local, history, monkeypatch):
    monkeypatch.setattr(finder, "SLICE_SECONDS", -1)
    add_titles(local, runs := find_runs(local, RunFilter(grep="Refund")))
    assert [run.title for run in runs] == ["Refund Zoë's order 4711"]
    assert [read["purpose"] for read in local.own("content.accessed")] == ["search"]
    assert b"Refund" not in local.box.written()
    with pytest.raises(HushtrailError, match="content_read"):
        local.call(requests.FindRuns(RunFilter(grep="Refund"), "1"), caller=local.stranger())


def test_a_title_is_signed_for_once_and_goes_with_the_content(local, history):
    run_id = (runs := local.runs())[0].run_id
    for _ in range(2):
        add_titles(local, runs)
    assert [read["runs"] for read in local.own("content.accessed")] == [[run_id]]
    assert local.call(requests.Titles([run_id]), caller=local.stranger()) == {}
    assert history() == ["shop", "wiper", "old"]
    local.erase(run_id)
    assert history()[-1] == "hushtrail"
    assert local.call(requests.Titles([run_id])) == {} and history(grep="Refund") == []


@pytest.mark.usefixtures("zone")
@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-03-01", "03-01T00:00", "03-02T00:00"),
        ("2026-03-01T09:30+01:00", "03-01T08:30", "03-01T08:30"),
        (" Yesterday ", "03-10T00:00", "03-11T00:00"),
        ("yesterday 2pm", "03-10T14:00", "03-10T14:00"),
        ("9:15", "03-11T09:15", "03-11T09:15"),
        ("mon", "03-09T00:00", "03-10T00:00"),
        ("last wednesday", "03-04T00:00", "03-05T00:00"),
        ("3 days ago", "03-08T12:00", "03-08T12:00"),
        ("2h", "03-11T10:00", "03-11T10:00"),
        ("last week", "03-04T12:00", "03-04T12:00"),
        ("March 1st, 2026", "03-01T00:00", "03-02T00:00"),
        ("1 mar", "03-01T00:00", "03-02T00:00"),
        ("february", "02-01T00:00", "03-01T00:00"),
    ],
)
def test_dates_as_people_type_them(text, start, end):
    now = datetime(2026, 3, 11, 12)
    found = [moment(text, is_end=is_end, now=now)[:16] for is_end in (False, True)]
    assert found == [f"2026-{start}", f"2026-{end}"]


@pytest.mark.parametrize("text", ["03/04/2026", "soon", "25:00", "999999 years ago"])
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(HushtrailError, match="Write it as"):
        moment(text)
