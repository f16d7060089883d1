"""A ledger of a million records in ten thousand runs, beside a small one."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from bench import workload
from bench.rows import Row
from bench.scratch import cli, environment, scratch
from bench.turns import medians_in_turn
from bench.verify import verify
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests, steps

SMALL, WARM, LARGE = 100, 1_000, 10_000  # runs
CALLS = 33  # with its start and end, a run has 101 records
ROUNDS = 15
FILTERS = (("--command", "git"), ("--command", "absent"), ("--file", "absent.py"), ("--failed",))
VERIFY_MB = 100 * 2**20 / workload.MB

Command = tuple[object, ...]


def record(channel: Channel, numbers: range) -> str:
    """Return the last run's id."""
    for number in numbers:
        batch: list[steps.AnyStep] = []
        for call_id, tool, args, result in workload.calls(CALLS, number):
            use = steps.ToolUse(call_id, tool, args)
            batch += [steps.Decide(use), steps.Complete(call_id, "ok", result)]
        run_id = channel.call(requests.Start("bench")).run_id
        channel.call(requests.Report(run_id, [*batch, steps.End()], "/srv/shop", "/home/dev"))
        if number and number % 1000 == 0:
            print(f"  {number:,} of {LARGE:,} runs", file=sys.stderr, flush=True)
    return run_id


def signer_mb(channel: Channel) -> float:
    status = Path(f"/proc/{channel.call(requests.Status()).pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / workload.MB


def milliseconds(home: Path, *commands: Command) -> float:
    """The time of the last command, run after the others."""
    with mock.patch.dict(os.environ, environment(home, vault=True)):
        for command in commands:
            start = time.perf_counter()
            cli(*command)
    return (time.perf_counter() - start) * 1000


def reading(home: Path, run_id: str) -> dict[str, Callable[[], float]]:
    commands = [("runs",), ("show", run_id), ("export", run_id, "-o", home / "run.trail")]
    return {command[0]: partial(milliseconds, home, command) for command in commands}


def filtering(home: Path) -> Iterator[Row]:
    """One that fits no run has the most to look through."""
    milliseconds(home, ("runs", "--flagged"))  # the index catches up
    for options in FILTERS:
        both = (partial(milliseconds, home, ("runs", *each)) for each in (options, ()))
        times = medians_in_turn(ROUNDS, *both)
        yield Row(f"runs {' '.join(options)}, 1M records", *times, "ms", "runs", "<= 2")


def starting(home: Path) -> Callable[[], float]:
    return partial(milliseconds, home, ("down",), ("up",))


def run() -> Iterator[Row]:
    with scratch(vault=True) as home:
        with Channel() as channel:
            large = reading(home, record(channel, range(SMALL)))
            record(channel, range(SMALL, WARM))
            warm_mb = signer_mb(channel)
            record(channel, range(WARM, LARGE))
            memory = signer_mb(channel), warm_mb
        yield Row("signer memory, 1M records", *memory, "MB", "100,000 records", "<= 1.1")
        yield from filtering(home)
        with scratch(vault=True) as small_home, Channel() as channel:
            small = reading(small_home, record(channel, range(SMALL)))
            times = {what: medians_in_turn(ROUNDS, large[what], small[what]) for what in large}
        for what, pair in times.items():
            yield Row(f"{what}, 1M records", *pair, "ms", "10,000 records", "<= 1.25")
        with scratch(vault=True) as empty_home:
            starts = medians_in_turn(ROUNDS, starting(home), starting(empty_home))
        yield Row("signer start, 1M records", *starts, "ms", "an empty ledger", "<= 2")
        bundle = home / "period.trail"
        cli("export", "--since", "2001-01-01", "-o", bundle)
        checked = verify(bundle)
        what = f"verify's peak memory, {checked.records:,} records"
        yield Row(what, checked.peak_mb, VERIFY_MB, "MB", "100 MiB", "< 1")
