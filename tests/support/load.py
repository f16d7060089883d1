"""Clients that record calls until told to stop, and remember which were acknowledged."""

import re
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hushtrail
from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import run_records
from hushtrail.workers import CORES
from tests.support.lengths import sized
from tests.support.sandbox import children_of, eventually

CLIENTS = sized(4, 16)
_A_FEW_COMMITS = 200_000  # bytes

needs_a_scribe = pytest.mark.skipif(
    CORES < 2 or sys.platform != "linux", reason="needs a second core, and reads /proc"
)


class Load:
    """`tolerated` are the error codes after which a client goes on with its next call."""

    def __init__(self, clients, tolerated=()):
        self._tolerated = tolerated
        self._stopping = threading.Event()
        self._acknowledged = {}
        self._refused = set()
        self._pool = ThreadPoolExecutor(clients)
        self._work = [self._pool.submit(self._record) for _ in range(clients)]
        eventually(lambda: len(self._acknowledged) == clients)

    def _record(self):
        with hushtrail.Client() as client, client.run("load") as run:
            done = self._acknowledged[run.id] = []
            count = 0
            while not self._stopping.wait(0.002):
                count += 1
                try:
                    run.decide(f"c{count}", "Bash", {"command": f"echo {count}"})
                    run.complete(f"c{count}", f"{count}", ok=True)
                    done.append(f"c{count}")
                except hushtrail.HushtrailError as error:
                    if error.code not in self._tolerated:
                        raise
                    self._refused.add(run.id)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for work in self._work:
            work.result()

    def wait_for_progress(self):
        """Return once every client has had a few more calls acknowledged."""
        marks = [(done, len(done) + 3) for done in self._acknowledged.values()]
        eventually(
            lambda: (
                all(len(done) >= mark for done, mark in marks)
                or any(work.done() for work in self._work)
            )
        )

    def wait_for_scribe(self, home, other_than=None):
        """The ids of the signer and of its scribe, once that one is making commits."""

        def look():
            signer = control.status(home)
            for scribe in children_of(signer.pid, "scribe") if signer else ():
                written = re.search(r"wchar: (\d+)", Path(f"/proc/{scribe}/io").read_text())
                if scribe != other_than and int(written[1]) > _A_FEW_COMMITS:
                    return signer.pid, scribe
            return None

        return eventually(look)

    def wait_for_refusals(self):
        eventually(lambda: self._refused == set(self._acknowledged))

    def check(self, box, code=0):
        with Channel(box.home) as channel:
            for run_id, done in self._acknowledged.items():
                events = [record["event"] for record in run_records(channel, run_id)]
                seen = Counter((e["type"], e["data"].get("call_id")) for e in events)
                assert bool(seen.pop(("capture.gap", None), 0)) == (run_id in self._refused)
                assert max(seen.values()) == 1, "something was recorded twice"
                assert done and all(seen["tool.result", call_id] for call_id in done)
        return box.cli("verify", "--ledger", code=code).stdout
