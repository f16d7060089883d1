"""One session's decisions, while another's large result is being recorded."""

import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

import hushtrail
from bench import workload
from bench.rows import Row
from bench.scratch import cli, scratch
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, run_records

MEGABYTES, TOKENS = 20, 300_000
USUAL_CALLS = 100
LATE_SECONDS = 300
DENIED, ALLOWED = "hushtrail uninstall", "pytest -q tests/test_{}.py"  # decided on, never run
SEND = """
import hushtrail, json, sys
with hushtrail.Client() as client, client.run("large") as run:
    run.complete("c0", json.load(sys.stdin)["tool_response"]["stdout"], ok=True)
"""

IsDenied = Callable[[int, str], bool]


def large_result() -> str:
    rng, width = random.Random(0), MEGABYTES * workload.MB // TOKENS - 1
    lines = (f"row {n} has ghp_{rng.randbytes(18).hex()} in it" for n in range(TOKENS))
    return "\n".join(line.ljust(width, ".") for line in lines)


def payload(home: Path, session: str, number: int, command: str, **fields: object) -> bytes:
    event = "PostToolUse" if fields else "PreToolUse"
    call = {"tool_name": "Bash", "tool_use_id": f"c{number}", "tool_input": {"command": command}}
    known = {"session_id": session, "cwd": str(home), "hook_event_name": event}
    return json.dumps(known | call | fields).encode()


def beside(home: Path, sender: str, is_denied: IsDenied) -> tuple[float, float]:
    """The slowest decision's milliseconds beside the large result, and the usual without it."""
    numbers = count()

    def decide() -> float:
        number, start = next(numbers), time.perf_counter()
        should_deny = number % 10 == 0
        if is_denied(number, DENIED if should_deny else ALLOWED.format(number)) != should_deny:
            raise SystemExit("bench: a decision was wrong")
        return (time.perf_counter() - start) * 1000

    large = home / "large.json"
    large.write_bytes(
        payload(home, "large", 0, "cat rows", tool_response={"stdout": large_result()})
    )
    os.sync()  # or the signer's next fsync would wait for that file
    usual, slowest = median(decide() for _ in range(USUAL_CALLS)), 0.0
    with large.open("rb") as stdin, subprocess.Popen(sender, shell=True, stdin=stdin) as sending:
        while sending.poll() is None:
            slowest = max(slowest, decide())
    deadline = time.monotonic() + LATE_SECONDS  # on a busy machine its sender gives up first
    while not has_large_result():
        if time.monotonic() > deadline:
            raise SystemExit("bench: the large result was not recorded")
        slowest = max(slowest, *(decide() for _ in range(USUAL_CALLS)))
    return slowest, usual


def has_large_result() -> bool:
    with Channel() as channel:
        runs = (run for run in all_runs(channel) if run.scrubbed)
        events = (record["event"] for run in runs for record in run_records(channel, run.run_id))
        return any(e["data"].get("redaction", {}).get("count", 0) >= TOKENS for e in events)


def measure(asker: str, sender: str) -> tuple[float, float]:
    with scratch(vault=True) as home, hushtrail.Client() as client, client.run("bench") as run:
        cli("setup", "--agent", "claude-code")
        hooks = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]
        hook = hooks["PreToolUse"][0]["hooks"][0]["command"]

        def ask_hook(number: int, command: str) -> bool:
            sent = payload(home, "small", number, command)
            return (
                b"deny" in subprocess.run(hook, shell=True, input=sent, capture_output=True).stdout
            )

        def ask_client(number: int, command: str) -> bool:
            return run.decide(f"c{number}", "Bash", {"command": command}).decision == "deny"

        client_command = shlex.join([sys.executable, "-c", SEND])
        command = hook if sender == "hook" else client_command
        return beside(home, command, ask_hook if asker == "hook" else ask_client)


def run() -> Iterator[Row]:
    for asker, sender in (("hook", "hook"), ("client", "client"), ("client", "hook")):
        what = f"a {asker}'s slowest decision beside a {sender}'s result of {MEGABYTES} MB"
        yield Row(what, *measure(asker, sender), "ms", "the usual", "<= 20")
