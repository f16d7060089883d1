"""Tool calls a second through the signer. Both products answer only after fsync."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Barrier

import hushtrail
from bench import rival, workload
from bench.rows import Row
from bench.scratch import require_recorded, scratch
from bench.turns import medians_in_turn

CALLS = 4800
PEER_CALLS = 1200
WARM_UP = 3
ROUNDS = 3
MARKS = {(1, False): ">= 2.5", (1, True): "", (16, False): ">= 4", (16, True): ">= 8"}
BARRIER_SECONDS = 120


def client(seed: int, calls: int, together: Barrier) -> tuple[float, float]:
    """Make calls in a run of its own. Return when the timed ones began and ended."""
    work = list(workload.calls(WARM_UP + calls, seed))
    with hushtrail.Client() as connected, connected.run("bench") as recording:
        for number, (call_id, tool, args, result) in enumerate(work):
            if number == WARM_UP:
                together.wait(BARRIER_SECONDS)
                start = time.monotonic()
            recording.decide(call_id, tool, args)
            recording.complete(call_id, result, ok=True)
        end = time.monotonic()
        together.wait(BARRIER_SECONDS)  # as the peer's do, so that no run ends on another's time
        return start, end


def drive(clients: int, calls: int) -> float:
    """Run client processes together, and return their calls a second."""
    share, context = calls // clients, multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(clients, context) as pool:
        together = manager.Barrier(clients)
        jobs = [pool.submit(client, seed, share, together) for seed in range(clients)]
        starts, ends = zip(*(job.result() for job in jobs), strict=True)
    require_recorded(clients * (WARM_UP + share))
    return clients * share / (max(ends) - min(starts))


def calls_per_second(clients: int, *, vault: bool) -> float:
    with scratch(vault=vault):
        return drive(clients, CALLS)


def peer_calls_per_second(clients: int, *, vault: bool) -> float:
    """Calls, not records: a call makes three of ours and two of the peer's."""
    options = ["--clients", clients, "--calls", PEER_CALLS, *["--vault"] * vault]
    peer = rival.measure("signer", *options)
    return peer["calls"] / peer["seconds"]


def run() -> Iterator[Row]:
    for (clients, vault), mark in MARKS.items():
        ours = partial(calls_per_second, clients, vault=vault)
        peers = partial(peer_calls_per_second, clients, vault=vault)
        what = f"signer, {clients} client{'s' * (clients > 1)}, vault {'on' if vault else 'off'}"
        yield Row(what, *medians_in_turn(ROUNDS, ours, peers), "calls/s", "the peer", mark)
