"""What a run's learned secrets cost, in memory and in the scrub's rate."""

import secrets
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import workload
from bench.rows import Row
from bench.scrub import CHUNK, each, seconds
from hushtrail.scrub import Scrubber

SECRETS, RUNS = 512, 20


def scrubber_with(count: int) -> Scrubber:
    scrubber = Scrubber()
    scrubber.text("".join(f"API_TOKEN=k7{secrets.token_urlsafe(24)}\n" for _ in range(count)))
    return scrubber


def megabytes_for_each_run() -> float:
    """Resident memory, so that RE2's counts too."""

    def resident() -> int:
        return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024

    text, runs = secrets.token_urlsafe(100_000), [scrubber_with(SECRETS)]
    before = resident()
    for _ in range(RUNS):
        runs.append(scrubber_with(SECRETS))
        runs[-1].text(text)
    return (resident() - before) / RUNS / workload.MB


def run() -> Iterator[Row]:
    fresh = [sys.executable, "-m", "bench.learned"]  # this process has freed memory to use again
    held = float(subprocess.run(fresh, capture_output=True, check=True).stdout)
    yield Row(f"a run that has learned {SECRETS} secrets", held, 1, "MB", "1 MB", "<= 1")
    text = workload.texts()["source"]
    chunks = [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]

    def rate(count: int) -> float:
        work = partial(scrubber_with(count).text, learn=False)
        return len(text) / workload.MB / seconds(each(work, chunks))

    for count in (16, SECRETS):
        yield Row(f"scrub source with {count} learned", rate(count), rate(0), "MB/s", "with none")


if __name__ == "__main__":
    print(megabytes_for_each_run())
