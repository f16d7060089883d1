"""Starting once, surviving kill -9, and ending idle runs."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from hushtrail import Client
from hushtrail.client import control
from tests.support.local import secret, types
from tests.support.sandbox import Sandbox, eventually, reply_of


def daemons(box):
    """The processes that were started as this home's daemon."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if b"hushtrail.daemon" in (process / "cmdline").read_bytes():
                ours = f"HUSHTRAIL_HOME={box.home.root}\0".encode()
                found += [process] if ours in (process / "environ").read_bytes() else []
    return found


@pytest.mark.fresh
def test_16_racing_hooks_start_one_daemon_and_one_run(alone):
    calls = [alone.payload("PreToolUse", tool_use_id=f"c{n}", tool_name="Read") for n in range(16)]
    hooks = [alone.box.start_hook(call, env={"AGENT_KEY": secret()}) for call in calls]
    assert [reply_of(hook) for hook in hooks] == [None] * 16
    assert [(run.calls, run.gaps) for run in alone.reader.runs()] == [(16, 0)]
    (daemon,) = daemons(alone.box)
    assert b"AGENT_KEY" not in (daemon / "environ").read_bytes()
    assert {(daemon / "fd" / str(n)).resolve() for n in range(3)} == {Path("/dev/null")}


@pytest.mark.parametrize("name", ["/".join(["long" * 45] * 2), 'it\'s a "home" $HOME `é` 100%?#'])
def test_a_home_at_an_awkward_path_works(tmp_path, name):
    box = Sandbox(tmp_path, name)
    try:
        box.cli("setup", "--agent", "claude-code")
        box.hook(box.claude("UserPromptSubmit", prompt="Hello."), env={"HUSHTRAIL_HOME": ""})
        assert types(box.events()) == ["run.start", "user.prompt"]
        box.cli("doctor")
    finally:
        box.kill_signer()


def test_a_home_too_long_for_sqlite_works_or_says_so(tmp_path):
    box = Sandbox(tmp_path, "/".join(["long" * 50] * 4))
    try:
        done = box.cli("up", code=None)
        assert done.returncode == 0 or "too long" in done.stderr
    finally:
        box.kill_signer()


def test_the_home_is_closed_to_other_users(alone):
    alone.prompt()
    root = alone.box.home.root
    paths = [path for path in (root, *root.rglob("*")) if "__pycache__" not in path.parts]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    assert {path.stat().st_mode & 0o777 for path in alone.box.home.keys.iterdir()} == {0o600}


def test_kill_9_under_load_loses_and_doubles_nothing(alone):
    done, made = threading.Event(), []

    def through_a_client(name):
        with Client() as client, client.run(name) as run:
            for number in iter(lambda: None if done.is_set() else len(made), None):
                run.decide(f"{name}{number}", "Read", {"file_path": "a"})
                run.complete(f"{name}{number}", "text", ok=True)
                made.append(f"{name}{number}")

    def through_hooks(name):
        while not done.is_set():
            alone.bash(call_id := f"{name}{len(made)}", "ls")
            made.append(call_id)

    pause = random.Random(9)
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(through_a_client, name) for name in "ab"]
        workers.append(pool.submit(through_hooks, "h"))
        try:
            for _ in range(5):
                # Each worker gets an answer between two kills, as its retries are bounded.
                since = len(made)
                eventually(lambda since=since: len({name[0] for name in made[since:]}) == 3)
                time.sleep(pause.uniform(0, 0.05))
                os.kill(control.status(alone.box.home).pid, signal.SIGKILL)
        finally:
            done.set()
        for worker in workers:
            worker.result()
    alone.end()
    for event_type in ("tool.call", "policy.decision", "tool.result"):
        assert sorted(data["call_id"] for data in alone.events(event_type)) == sorted(made)
    alone.box.cli("verify", "--ledger", "--deep")


def test_an_idle_run_is_ended_and_its_session_goes_on_in_another(alone):
    alone.box.configure("idle_timeout_s: 0.5")
    with Client() as client, client.run("sdk") as run:
        first = run.id
        alone.pre("c1", "Read", {})
        eventually(lambda: all(info.ended for info in alone.reader.runs()))
        assert {final["reason"] for final in alone.events("run.final")} == {"idle"}
        assert alone.outcomes() == [("c1", "no_result")]
        run.prompt("back")
        alone.prompt()
    runs = alone.reader.runs()
    assert [info.continues for info in runs] == [None, None, first, runs[1].run_id]


@pytest.mark.fresh
def test_up_status_and_down(box):
    assert box.json("status")[0]["pid"] is None and not box.home.root.exists()
    box.cli("up")
    (status,) = box.json("status")
    assert (status["retain"], status["retention_days"], status["mode"]) == (True, 7, "dev")
    assert str(status["pid"]) in box.cli("up").stdout
    assert "hushtrail down" in box.cli("signer", "serve", code=1).stderr
    box.cli("down")
    assert daemons(box) == [] and "not running" in box.cli("down").stdout
