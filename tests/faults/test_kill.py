"""kill -9 at seeded moments, while clients and hooks record."""

import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from hushtrail.client import control
from hushtrail.db.postgres import Postgres
from tests.faults.support import check_accounted_for, play
from tests.support.lengths import IS_LONG, SEED
from tests.support.load import Load, needs_a_scribe
from tests.support.sandbox import eventually, has_ended
from tests.support.session import Session

ROUNDS = 200 if IS_LONG else 3


def kill_repeatedly(home, load):
    moments, killed = random.Random(SEED), None
    for _ in range(ROUNDS):
        signer = eventually(lambda last=killed: (s := control.status(home)) and s.pid != last and s)
        load.wait_for_progress()
        time.sleep(moments.uniform(0, 0.05))
        os.kill(killed := signer.pid, signal.SIGKILL)
    load.wait_for_progress()


def test_kill_9_loses_and_doubles_nothing(either, reader):
    either.cli("setup", "--agent", "claude-code")
    session, complaints, stopping = Session(reader, either.folder), {}, threading.Event()

    def through_hooks():
        for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            complaints.update(play(session, f"c{number}"))

    with ThreadPoolExecutor() as pool, Load(clients=4) as load:
        hooks = pool.submit(through_hooks)
        try:
            kill_repeatedly(either.home, load)
        finally:
            stopping.set()
        hooks.result()
    check_accounted_for(session, complaints)
    gaps = sum(map(bool, complaints.values()))  # a hook gives up if each signer dies under it
    verdict = load.check(either, code=3 if gaps else 0)
    print(f"{ROUNDS} kills, {len(complaints)} hooks, {gaps} of them a gap.\n{verdict}")


@needs_a_scribe
def test_kill_9_of_a_busy_signer_or_of_its_scribe_loses_and_doubles_nothing(box):
    moments, scribe = random.Random(SEED), None
    with Load(clients=8) as load:
        for number in range(ROUNDS // 2 * 2):
            signer, scribe = load.wait_for_scribe(box.home, other_than=scribe)
            time.sleep(moments.uniform(0, 0.05))
            os.kill(signer if number % 2 else scribe, signal.SIGKILL)
            eventually(lambda pid=scribe: has_ended(pid))
        load.wait_for_progress()
    print(f"{ROUNDS // 2 * 2} kills.\n{load.check(box)}")


def test_a_successor_waits_for_postgresql_to_free_the_lock(cluster, monkeypatch):
    dying, successor = (Postgres(cluster.url(), "public", log=7) for _ in range(2))
    with closing(dying), closing(successor):
        assert dying.become_writer() and not successor.become_writer()
        sleep = time.sleep
        monkeypatch.setattr(time, "sleep", lambda seconds: (dying.close(), sleep(seconds)))
        assert successor.become_writer()
