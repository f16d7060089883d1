"""Whether the ledger has each call once, under its maker, with the outcome that was stated."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bench.real.corpus import Corpus
from bench.real.stated import Call, calls_in
from bench.rows import Row
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, run_records

_SEARCHES = ("web_search", "web_open")


@dataclass
class _Held:
    calls: list[Any] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    stated: dict[str, Call] = {}
    for path in corpus.files:
        for call_id, call in calls_in(path).items():
            earlier = stated.get(call_id)  # of two copies the fuller counts, then the parent's
            if not earlier or _rank(call) > _rank(earlier):
                stated[call_id] = call
    _ = corpus.imported
    held = _ledger()
    searches = (h for h in held.values() if h.calls and h.calls[0]["tool"] in _SEARCHES)
    # Searches have no ids, so those that went well are paired off with each other.
    spare = sorted(searches, key=lambda h: [r["outcome"] for r in h.results] == ["ok"])
    faults: Counter[str] = Counter()
    for call_id, call in sorted(stated.items(), key=lambda pair: len(pair[1].outcomes)):
        if call_id.startswith("search:"):
            found = spare.pop() if spare else _Held()
            call.is_subagents = bool(found.calls and found.calls[0].get("agent_id"))
        else:
            found = held[call_id]
        if fault := _fault(call, found):
            faults[fault] += 1
            got = [(result["outcome"], result.get("exit_code")) for result in found.results]
            wanted = f"stated {call.outcomes} {call.exit_code}"
            note(f"{call.file} {call_id} {call.tool}: {fault}: {wanted}, recorded {got}")
    faults["doubled"] += len(spare)
    yield Row("calls wrong in any way", faults.total(), len(stated), "calls", "all", "<= 0.001")
    for fault in ("missing", "doubled", "without the stated outcome", "under the wrong agent"):
        yield Row(f"calls {fault}", faults[fault], len(stated), "calls", "all")


def _rank(call: Call) -> tuple[bool, bool, bool]:
    return bool(call.outcomes), call.exit_code is not None, not call.is_subagents


def _ledger() -> defaultdict[str, _Held]:
    held: defaultdict[str, _Held] = defaultdict(_Held)
    with Channel() as channel:
        for each in all_runs(channel):
            for record in run_records(channel, each.run_id):
                kind, data = record["event"]["type"], record["event"]["data"]
                if kind == "tool.call":
                    held[data["call_id"]].calls.append(data)
                elif kind == "tool.result" and data["outcome"] != "no_result":
                    held[data["call_id"]].results.append(data)
    return held


def _fault(call: Call, held: _Held) -> str | None:
    if not held.calls:
        return "missing"
    if len(held.calls) > 1 or len(held.results) > 1:
        return "doubled"
    result = held.results[0] if held.results else {}
    if call.outcomes and result.get("outcome") not in call.outcomes:
        return "without the stated outcome"
    if call.exit_code and result.get("exit_code") != call.exit_code:
        return "without the stated outcome"
    return "under the wrong agent" if call.is_subagents != ("agent_id" in held.calls[0]) else None
