import pytest

from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.runs_table import run_lines
from tests.support.clock import zone  # noqa: F401

pytestmark = pytest.mark.usefixtures("zone")

RUN = {
    "run_id": "0123456789abcdef" * 2,
    "agent": "claude-code",
    "origin": "hook",
    "started": "2026-03-01T10:00:00.000Z",
    "ended": "2026-03-01T10:02:05.000Z",
    "cwd": "/srv/shop",
    "records": 40,
    "calls": 12,
    "denied": 0,
    "failed": 0,
    "gaps": 0,
    "continues": None,
}


def listed(*runs):
    return [line.plain for line in run_lines(RunInfo(**run) for run in runs)]


def test_runs_line_up():
    troubled = {"agent": "codex", "origin": "import", "ended": None, "calls": 1200, "cwd": "/日本"}
    troubled |= {"denied": 1, "failed": 2, "gaps": 1, "continues": "f" * 32}
    assert listed(RUN, RUN | troubled) == [
        "RUN           STARTED           AGENT              LASTED  CALLS  DIRECTORY  NOTES",
        "0123456789ab  2026-03-01 10:00  claude-code     2 min 5 s     12  /srv/shop",
        "0123456789ab  2026-03-01 10:00  codex (import)       open  1,200  /日本      "
        "1 gap, 1 denied, 2 failed, continues ffffffffffff",
    ]


def test_the_signers_run_keeps_its_name():
    run = {"run_id": "hushtrail/signer", "agent": "", "origin": "", "started": ""}
    assert listed(run)[1].split() == ["hushtrail/signer", "open", "0"]


def test_no_runs_no_heading():
    assert listed() == []


def test_users_text_is_whole_and_escaped():
    cwd = "/long" * 40
    line = listed(RUN | {"cwd": cwd + "\n\x1b[2J", "agent": "\u202e", "started": "5"})[1]
    assert line.isprintable()
    assert line.endswith(cwd + r"\n\x1b[2J")
