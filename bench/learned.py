"""What a run's learned secrets cost, in memory and in the scrub's rate."""

import secrets
from collections.abc import Iterator
from functools import partial

import hushtrail
from bench import workload
from bench.rows import Row
from bench.scratch import resident_mb, scratch
from bench.scrub import CHUNK, each, seconds
from hushtrail.client import control
from hushtrail.home.layout import Home
from hushtrail.scrub import Scrubber
from hushtrail.workers import WORTH_A_START

SECRETS, WARM_UP, RUNS = 512, 10, 50


def named_secrets(count: int) -> str:
    return "".join(f"API_TOKEN=k7{secrets.token_urlsafe(24)}\n" for _ in range(count))


def scrubber_with(count: int) -> Scrubber:
    scrubber = Scrubber()
    scrubber.text(named_secrets(count))
    return scrubber


def megabytes_for_each_run(filler: str) -> float:
    """Resident memory, so that RE2's counts too, over the signer and its workers."""
    with scratch(vault=True), hushtrail.Client() as client:
        signer, sizes = control.status(Home.default()), []
        assert signer
        for _ in range(WARM_UP + RUNS):
            recording = client.run("bench")
            recording.observe(named_secrets(SECRETS) + filler)
            recording.decide("c1", "Bash", {"command": "git status --short"})
            sizes.append(resident_mb(signer.pid))
        return (sizes[-1] - sizes[WARM_UP - 1]) / RUNS


def run() -> Iterator[Row]:
    for where, filler in (("a small", ""), ("a large", "\n" * WORTH_A_START)):
        what = f"a run that has learned {SECRETS} secrets from {where} result"
        yield Row(what, megabytes_for_each_run(filler), 1, "MB", "1 MB", "<= 1")
    text = workload.texts()["source"]
    chunks = [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]

    def rate(count: int) -> float:
        work = partial(scrubber_with(count).text, learn=False)
        return len(text) / workload.MB / seconds(each(work, chunks))

    for count in (16, SECRETS):
        yield Row(f"scrub source with {count} learned", rate(count), rate(0), "MB/s", "with none")
