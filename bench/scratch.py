"""A scratch home with a running dev signer, for the benchmarks of the whole product."""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, run_records

COMMAND = (sys.executable, "-m", "hushtrail")


def cli(*args: object) -> None:
    subprocess.run([*COMMAND, *map(str, args)], check=True, stdout=subprocess.DEVNULL)


def environment(home: Path, *, vault: bool) -> dict[str, str]:
    places = {"HOME": str(home), "HUSHTRAIL_HOME": f"{home}/state", "PATH": "/usr/bin:/bin"}
    return places | {"LANG": "C.UTF-8", "HUSHTRAIL_DEV_CONTENT": str(int(vault))}


@contextmanager
def scratch(*, vault: bool) -> Iterator[Path]:
    """Give a folder that is HOME, in an otherwise cleared environment."""
    with tempfile.TemporaryDirectory(prefix="hushtrail-bench-") as folder:
        env = environment(Path(folder), vault=vault)
        with mock.patch.dict(os.environ, env, clear=True):
            cli("up")
            try:
                yield Path(folder)
            finally:
                cli("down")


def resident_mb(pid: int) -> float:
    """With its children's. Linux only."""
    with suppress(OSError):
        size = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
        children = sum(resident_mb(int(child)) for child in " ".join(lists).split())
        return children + (int(size[1]) * 1024 / 1e6 if size else 0)
    return 0


def require_recorded(calls: int) -> None:
    """A figure counts only if the work was done."""
    with Channel() as channel:
        records = (r for run in all_runs(channel) for r in run_records(channel, run.run_id))
        types = Counter(record["event"]["type"] for record in records)
    if {types[name] for name in ("tool.call", "policy.decision", "tool.result")} != {calls}:
        raise SystemExit(f"bench: {calls} calls were made, but the records are {dict(types)}")
