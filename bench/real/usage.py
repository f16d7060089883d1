"""Whether `usage` agrees with a count of the transcripts that shares no code with it."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.real.corpus import Corpus
from bench.real.stated import objects_in
from bench.rows import Row
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs
from hushtrail.reports.usage import Counts, responses

_CLAUDE = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_PI = ("input", "output", "cacheRead", "cacheWrite")

_Stated = Iterator[tuple[object, list[int]]]


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    stated: dict[object, list[int]] = {}
    for path in corpus.files:
        for key, counts in _stated_in(path):
            stated[key] = list(map(max, stated.get(key, counts), counts))
    _ = corpus.imported
    with Channel() as channel:
        found = responses(channel, all_runs(channel))
    ours, theirs = Counter(tuple(r.counts) for r in found), Counter(map(tuple, stated.values()))
    for side, extra in (("ledger", ours - theirs), ("transcripts", theirs - ours)):
        for each in filter(any, extra):
            note(f"only in the {side}: {each}")
    for index, name in enumerate(Counts._fields):
        total = sum(counts[index] for counts in stated.values())
        error = abs(sum(response.counts[index] for response in found) - total)
        if total:
            yield Row(f"{name} miscounted", error, total, "tokens", "all", "<= 0.01")


def _stated_in(path: Path) -> _Stated:
    for each in objects_in(path):
        for line in each.get("messages", [each]):  # older Gemini chats are one document
            with suppress(LookupError, TypeError, AttributeError):
                yield from _stated_by(line)


def _stated_by(line: Any) -> _Stated:
    if line.get("type") == "progress":
        line = line["data"]["message"]
    if line.get("type") == "assistant":
        message = line["message"]
        yield message["id"], [message["usage"].get(name) or 0 for name in _CLAUDE]
    elif line.get("type") == "message":  # Pi
        used = line["message"]["usage"]
        yield (line["id"], line["timestamp"]), [used[name] for name in _PI]
    elif "parts" in line:  # opencode
        used = line["info"]["tokens"]
        written, cache = used["output"] + used["reasoning"], used["cache"]
        yield line["info"]["id"], [used["input"], written, cache["read"], cache["write"]]
    elif line.get("type") == "gemini":
        used = line["tokens"]
        written = used["output"] + used["thoughts"]
        yield line["id"], [used["input"] - used["cached"], written, used["cached"], 0]
    elif info := line["payload"].get("info"):  # a running total is the same only when repeated
        last, cached = info["last_token_usage"], info["last_token_usage"]["cached_input_tokens"]
        counts = [last["input_tokens"] - cached, last["output_tokens"], cached, 0]
        yield json.dumps(info["total_token_usage"], sort_keys=True), counts
