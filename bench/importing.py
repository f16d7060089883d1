"""An import, beside `json.loads` of the same lines, and its memory as the history grows.

HUSHTRAIL_BENCH_TRANSCRIPTS names a folder of real transcripts. Without it, they are made up.
"""

import functools
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from bench import workload
from bench.rows import Row
from bench.scratch import COMMAND, resident_mb, scratch
from bench.turns import medians_in_turn
from hushtrail.client import control
from hushtrail.home.layout import Home

SESSIONS, SESSION_MB = 60, 2
ROUNDS = 5
LONG_MB = 20, 100  # one session


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak, over the command, the signer and the workers of both


def measure(paths: list[Path]) -> Measured:
    with scratch(vault=True):
        signer = control.status(Home.default())
        assert signer
        start, peak = time.perf_counter(), 0.0
        with subprocess.Popen([*COMMAND, "import", *paths], stdout=subprocess.DEVNULL) as client:
            while client.poll() is None:
                peak = max(peak, resident_mb(client.pid) + resident_mb(signer.pid))
                time.sleep(0.05)
        seconds, signer = time.perf_counter() - start, control.status(Home.default())
        if client.returncode or signer is None or signer.records < len(paths):
            raise SystemExit("bench: the import failed")
        return Measured(seconds, peak)


def parse_seconds(paths: list[Path]) -> float:
    start = time.perf_counter()
    for path in paths:
        with path.open("rb") as lines:
            for line in lines:
                try:  # noqa: SIM105, since `suppress` would be timed too
                    json.loads(line)
                except ValueError:
                    pass
    return time.perf_counter() - start


def made_up(folder: str, seed: int, megabytes: int) -> Path:
    """In the shape of real Claude Code transcripts: 16 KB, four lines and four records a call."""
    path, rng, source = Path(folder, f"session-{seed}.jsonl"), random.Random(seed), source_text()

    def text(size: int) -> str:
        start = rng.randrange(len(source) - 2 * size)
        return source[start : start + rng.randrange(2 * size)]

    with path.open("w") as file:
        for number, (call_id, tool, args, _) in enumerate(workload.calls(10**6, seed)):
            use = {"type": "tool_use", "id": call_id, "name": tool, "input": args}
            got = {"type": "tool_result", "tool_use_id": call_id, "content": (result := text(4000))}
            at = datetime.fromtimestamp(1_750_000_000 + 86400 * seed + number, UTC).isoformat()
            for kind, content, rest in (
                ("assistant", [{"type": "text", "text": text(1000)}], {}),
                ("assistant", [use], {}),
                ("progress", [], {"data": {"type": "bash_progress", "output": text(5500)}}),
                ("user", [got], {"toolUseResult": {"stdout": result}}),
            ):
                line = {"sessionId": path.stem, "uuid": rng.randbytes(16).hex(), "timestamp": at}
                message = {"type": kind, "message": {"role": kind, "content": content}}
                print(json.dumps(line | message | rest, separators=(",", ":")), file=file)
            if file.tell() > megabytes * workload.MB:
                break
    return path


@functools.cache
def source_text() -> str:
    return workload.texts()["source"]


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        if real := os.environ.get("HUSHTRAIL_BENCH_TRANSCRIPTS"):
            paths = sorted(Path(real).absolute().rglob("*.jsonl"))
        else:
            paths = [made_up(folder, n, SESSION_MB) for n in range(SESSIONS)]
        megabytes = sum(path.stat().st_size for path in paths) / workload.MB
        what = f"import of {megabytes:.0f} MB of {'real' if real else 'made-up'} transcripts"
        ours, parsing = lambda: measure(paths).seconds, lambda: parse_seconds(paths)
        yield Row(what, *medians_in_turn(ROUNDS, ours, parsing), "s", "json.loads", "<= 12")
        whole, half = measure(paths), measure(paths[::2])
        yield Row("its memory", whole.megabytes, half.megabytes, "MB", "half of them", "<= 1.2")
        short, long = (measure([made_up(folder, 0, size)]).megabytes for size in LONG_MB)
        what = f"memory for one session of {LONG_MB[1]} MB"
        yield Row(what, long, short, "MB", f"{LONG_MB[0]} MB", "<= 1.2")
