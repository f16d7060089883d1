"""Commands whose streams are closed or broken, and commands that a signal ends."""

import os
import signal
import subprocess
import sys

import pytest

import hushtrail

HUSHTRAIL = [sys.executable, "-m", "hushtrail"]
SIGNALLED = """
import os, signal, sys
from hushtrail import cli
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))  # while the staged file is there
cli.main(sys.argv[2:])
"""


@pytest.fixture
def recorded(box):
    with hushtrail.Client() as client, client.run("test"):
        return box


def run(box, command, **streams):
    return subprocess.run(command, env=box.env, cwd=box.project, stderr=subprocess.PIPE, **streams)


@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_a_command_does_its_work_with_its_streams_closed(recorded, closed):
    for line in ("runs", "show last --json", "scrub", "export last -o x", "verify x"):
        command = ["sh", "-c", f'"$@" {line} {closed}', "sh", *HUSHTRAIL]
        done = run(recorded, command, stdin=subprocess.DEVNULL)
        assert (done.returncode, done.stderr) == (0, b""), line


def test_output_that_cannot_be_written_is_one_line_and_no_verdict(recorded):
    for line, code in [("--help", 1), ("runs --json", 1), ("runs", 1), ("verify --ledger", 2)]:
        with open("/dev/full", "w") as full:
            done = run(recorded, [*HUSHTRAIL, *line.split()], stdout=full)
        assert done.returncode == code and done.stderr.count(b"\n") == 1, done.stderr
        assert b"cannot write the output" in done.stderr
        reading, writing = os.pipe()
        os.close(reading)
        done = run(recorded, [*HUSHTRAIL, *line.split()], stdout=writing)
        os.close(writing)
        assert (done.returncode, done.stderr) == (141, b""), line


@pytest.mark.parametrize(
    ("number", "name"), [(signal.SIGHUP, "x.trail"), (signal.SIGTERM, "x.html")]
)
def test_an_export_that_a_signal_ends_leaves_no_file(recorded, number, name):
    recorded.env["TMPDIR"] = str(recorded.project)
    before = set(recorded.project.iterdir())
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), "export", "last", "-o", name]
    done = run(recorded, command)
    assert (done.returncode, done.stderr) == (-number, b"")
    assert set(recorded.project.iterdir()) == before
