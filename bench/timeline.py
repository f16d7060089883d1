"""The timeline of a long run: its speed beside `show --json`, and its memory as the run grows."""

import time
import tracemalloc
from collections import deque
from collections.abc import Iterable, Iterator

import msgspec

from bench import workload
from bench.rows import Row
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.decoder import decode_line
from hushtrail.evidence.events import (
    CLEAR_FIELDS,
    Content,
    Event,
    PolicyDecision,
    ToolCall,
    ToolResult,
)
from hushtrail.reports.escaping import json_line
from hushtrail.reports.timeline import timeline

RECORDS = 50_000


def lines(count: int) -> Iterator[bytes]:
    calls = list(workload.calls(1000))
    for seq in range(count):
        call_id, (_, tool, args, result) = f"call_{seq // 3}", calls[seq // 3 % len(calls)]
        clear = {name: value for name, value in args.items() if name in CLEAR_FIELDS}
        data = (
            ToolCall(call_id, tool, "other", [], **clear),
            PolicyDecision(call_id, "allow", [], [], ""),
            ToolResult(call_id, "ok", True, Content("", len(result), False), duration_ms=9),
        )[seq % 3]
        event = Event(data.TYPE, "", seq, "", "2026-03-01T10:00:00.000Z", data)
        yield encode_event({"seq": seq, "event": event})


def seconds(lines: Iterable[object]) -> float:
    start = time.process_time()
    deque(lines, maxlen=0)
    return time.process_time() - start


def peak_mb(count: int) -> float:
    tracemalloc.start()
    deque(timeline(map(decode_line, lines(count))), maxlen=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / workload.MB


def run() -> Iterator[Row]:
    held = list(lines(RECORDS))
    ours = seconds(timeline(map(decode_line, held)))
    as_json = seconds(map(json_line, map(msgspec.json.decode, held)))
    yield Row(f"timeline of {RECORDS:,} records", ours, as_json, "s", "writing them as JSON")
    long, short = peak_mb(RECORDS), peak_mb(RECORDS // 2)
    yield Row("its memory", long, short, "MB", "a run half as long", "<= 1.2")
