"""The installed hook against a warm signer, beside a Python that does nothing."""

import json
import os
import shlex
import time
from collections.abc import Iterator
from statistics import median

from bench import rival, workload
from bench.rows import Row
from bench.scratch import cli, require_recorded, scratch
from hushtrail.agents.hook_files import hook_python
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import find_run, run_records

CALLS = 100
PEER_CALLS = 15
WARM_UP = 3
CATCH_UP_SECONDS = 300


def bytes_behind() -> int:
    with Channel() as channel:
        *_, last = run_records(channel, find_run(channel, "last").run_id)
    return last["event"]["data"]["transcript"].get("behind", 0)


def medians(megabytes: int) -> dict[str, tuple[float, float]]:
    """The hook's and bare Python's milliseconds, in each phase of a resumed session."""
    with scratch(vault=True) as home:
        cli("setup", "--agent", "claude-code")
        hooks = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]
        ours = hooks["PreToolUse"][0]["hooks"][0]["command"]
        bare = f"exec {shlex.quote(hook_python())} -I -S -c pass"
        project, transcript = home / "project", home / "bench.jsonl"
        project.mkdir()
        workload.write_transcript(transcript, megabytes)
        calls = WARM_UP + 2 * CALLS
        payloads = list(workload.hook_payloads(calls, "bench", project, transcript))

        def in_turn(some: list[workload.Json]) -> tuple[float, float]:
            """Alternate the two, so that a busy moment slows both."""
            pairs = [
                [workload.time_hook(command, [payload], os.environ)[0] for command in (ours, bare)]
                for payload in some
            ]
            return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)

        in_turn(payloads[: -4 * CALLS])
        phases = {"just resumed": in_turn(payloads[-4 * CALLS : -2 * CALLS])}
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while bytes_behind():
            if time.monotonic() > deadline:
                raise SystemExit("bench: the relay never caught up with the transcript")
            time.sleep(1)
            workload.time_hook(ours, payloads[1:2], os.environ)  # a prompt, for a new mark
        phases["caught up"] = in_turn(payloads[-2 * CALLS :])
        require_recorded(calls)
    return phases


def with_and_without_shield() -> dict[str, tuple[float, float]]:
    """Two sessions of one signer take turns. One result in four ends in a secret."""
    with scratch(vault=True) as home:
        cli("setup", "--agent", "claude-code")
        hooks = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]
        command = hooks["PostToolUse"][0]["hooks"][0]["command"]
        (policy := home / "shield.yaml").write_text("shield: true")
        sides = {"on": os.environ | {"HUSHTRAIL_POLICY": str(policy)}, "off": dict(os.environ)}
        pairs: dict[str, list[list[float]]] = {
            "any hook": [],
            "a result": [],
            "one with a secret": [],
        }
        payloads = workload.hook_payloads(2 * CALLS, "", home, home / "none.jsonl")
        for number, payload in enumerate(payloads):
            response, kinds = payload.get("tool_response", {}), ["any hook"]
            if response:
                kinds.append("a result")
            if "stdout" in response and number % 8 == 1:
                response["stdout"] += f"\nghp_{os.urandom(18).hex()}"
                kinds.append("one with a secret")
            times = {
                side: workload.time_hook(command, [payload | {"session_id": side}], sides[side])[0]
                for side in sorted(sides, reverse=number % 4 < 2)
            }
            for kind in kinds if number > WARM_UP else ():
                pairs[kind].append([times["on"], times["off"]])
    return {
        kind: (median(on for on, _ in times), median(off for _, off in times))
        for kind, times in pairs.items()
    }


def run() -> Iterator[Row]:
    for kind, times in with_and_without_shield().items():
        yield Row(f"hook median with the shield, {kind}", *times, "ms", "without", "<= 1.2")
    for megabytes in (1, 100):
        what = f"hook median, {megabytes} MB transcript"
        phases = medians(megabytes)
        for phase, (ours, bare) in phases.items():
            yield Row(f"{what}, {phase}", ours, bare, "ms", "python -I -S -c pass", "<= 1.5")
        peer = rival.measure("hook", "--transcript-mb", megabytes, "--calls", PEER_CALLS)
        times = phases["just resumed"][0], peer["median_ms"]
        yield Row(f"{what}, just resumed", *times, "ms", "the peer", "<= 0.125")
