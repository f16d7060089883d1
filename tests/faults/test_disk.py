"""A disk that is full, read-only or failing. Each disk is a tmpfs in a private mount namespace."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import hushtrail
from hushtrail.transport import link
from tests.faults.support import check_accounted_for, play, preloading, start_signer
from tests.support.load import Load, needs_a_scribe
from tests.support.programs import ROOT, absent, need
from tests.support.session import DENIED, Session, decision_of

INSIDE = "HUSHTRAIL_TEST_OWN_MOUNTS"


def mount(*args):
    subprocess.run(["mount", *args], check=True)


def on_own_disks(scenario):
    """Make a test that runs itself again in a namespace, with the home on 4 MiB of its own."""

    def test(request, box, reader):
        if not os.environ.get(INSIDE):
            return run_inside(request.node.nodeid, box.folder)
        box.home.root.mkdir()
        mount("-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", box.home.root)
        for folder in link.SPARE_PLACES:
            mount("-t", "tmpfs", "-o", "size=64k", "tmpfs", folder)
        box.cli("setup", "--agent", "claude-code")
        return scenario(Session(reader, box.folder))

    return test


def run_inside(test_id, folder):
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        absent("this user may not make a mount namespace")
    options = ["-q", f"--basetemp={folder}/inside"]
    done = subprocess.run(
        [*unshare, sys.executable, "-m", "pytest", *options, test_id],
        cwd=ROOT,
        env=os.environ | {INSIDE: "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr


@contextmanager
def full(folder):
    assert os.path.ismount(folder)
    ballast, room = Path(folder, "ballast"), os.statvfs(folder)
    ballast.write_bytes(bytes(room.f_bavail * room.f_frsize))
    yield
    ballast.unlink()


@on_own_disks
def test_a_full_disk_becomes_a_gap_that_counts_every_call(session):
    with hushtrail.Client() as client, client.run("library") as run:
        complaints = play(session, "before")
        with full(session.box.home.root), full(link.SPARE_PLACES[0]):
            with pytest.raises(hushtrail.HushtrailError, match="full"):
                run.prompt("lost")
            complaints |= play(session, "a")
            assert decision_of(session.pre("denied", "Bash", {"command": DENIED})) == "deny"
            session.box.kill_signer()  # so that the next must start on the full disk
            complaints |= play(session, "b")
        complaints |= play(session, "after")
        run.prompt("kept")
    assert [call for call, said in complaints.items() if "show a gap" in said] == ["a", "b"]
    assert len(session.reader.events(run.id, "user.prompt")) == 1
    check_accounted_for(session, complaints | {"denied": "denied"})


@on_own_disks
def test_a_read_only_home_keeps_fail_mode_and_becomes_a_gap(session):
    box = session.box
    box.configure("fail_mode: closed")
    complaints = play(session, "before")
    box.cli("down")
    mount("-o", "remount,ro", box.home.root)
    complaints |= play(session, "a")
    assert "Read-only file system" in complaints["a"] and "show a gap" in complaints["a"]
    assert decision_of(session.pre("b", "Bash", {"command": "ls"})) == "deny"
    assert box.json("verify", "--ledger", code=3)[0]["records"] == 3
    assert "Read-only file system). Check" in box.cli("runs", code=1).stderr
    mount("-o", "remount,rw", box.home.root)
    check_accounted_for(session, complaints | {"b": "denied"} | play(session, "after"))


def test_nothing_is_acknowledged_while_fsync_fails(alone):
    box, source = alone.box, Path(__file__).with_name("failing_fsync.c")
    switch = box.folder / "failing"
    start_signer(box.env | preloading(source, box.folder) | {"FAILING_FSYNC": str(switch)})
    complaints = play(alone, "before")
    switch.touch()
    complaints |= play(alone, "a", "b")
    switch.unlink()
    complaints |= play(alone, "after")
    assert [call for call, said in complaints.items() if said] == ["a", "b"]
    check_accounted_for(alone, complaints)


@needs_a_scribe
def test_nothing_is_acknowledged_while_the_scribes_fsync_fails(box):
    source, switch = Path(__file__).with_name("failing_fsync.c"), box.folder / "failing"
    start_signer(box.env | preloading(source, box.folder) | {"FAILING_FSYNC": str(switch)})
    with Load(clients=8, tolerated=("storage",)) as load:
        load.wait_for_scribe(box.home)
        switch.touch()
        load.wait_for_refusals()
        switch.unlink()
        load.wait_for_progress()
    load.check(box, code=3)
