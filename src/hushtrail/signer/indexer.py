"""Keep the index of terms, behind the log and in short slices, so that recording pays nothing.

A store from before there was an index is simply one whose index is far behind.
"""

import posixpath
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal

from hushtrail.evidence import events
from hushtrail.evidence.events import EventData, ToolCall
from hushtrail.evidence.records import Record
from hushtrail.policy import Call, Decision, Places
from hushtrail.protocol import requests
from hushtrail.signer.access import Caller
from hushtrail.signer.policies import Policies
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.store.runs import RunRow
from hushtrail.store.store import Store
from hushtrail.store.terms import Terms

SLICE_SECONDS = 0.02  # the longest that a hook waits behind one
FLAGGED, DENIED, RULE = "flagged", "denied", "rule "

_INDEXED = "indexed"
_Column = Literal["files", "commands", "marks"]
_Judge = Callable[[ToolCall], Decision]


def is_of_type(record: Record, kind: type[EventData]) -> bool:
    """Without decoding it: `type` is the last member of a canonical event."""
    return record.event.endswith(b'"type":"%b"}' % kind.TYPE.encode())


class Indexer:
    def __init__(self, storage: Storage, runs: Runs, policies: Policies, places: Places) -> None:
        self._store = storage.store
        self._ledger = storage.ledger
        self._runs = runs
        self._policies = policies
        self._places = places

    def behind(self) -> int:
        return self._ledger.size - _indexed(self._store)

    def advance(self, seconds: float) -> int:
        """Index one slice. Return how many records are left."""
        if self.behind() > 0:
            found, end = self._terms(self._store, time.monotonic() + seconds)
            for number, terms in found:
                self._store.terms.add(number, terms)
            self._store.set_meta(_INDEXED, str(end))
        return self.behind()

    def unindexed(self, store: Store) -> list[tuple[int, Terms]]:
        """For another signer's log, whose index only that signer can write."""
        return self._terms(store, float("inf"))[0]

    def _terms(self, store: Store, deadline: float) -> tuple[list[tuple[int, Terms]], int]:
        @cache
        def run_of(run_id: str) -> tuple[int, str, _Judge]:
            row = store.runs.get(run_id)
            assert row, "every record is of a run"
            start = store.run_record(row.number, 0)
            data = event_of(start).data if start else None
            cwd = (data.cwd or "") if isinstance(data, events.RunStart) else ""
            return row.number, cwd, partial(self._judge, row if store is self._store else None, cwd)

        found: defaultdict[int, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        end = max(store.size(), _indexed(store))
        for record in store.all_records(_indexed(store)):
            if _may_have_terms(record):
                event = event_of(record)
                number, cwd, judge = run_of(event.run_id)
                for column, term in _terms_of(event.data, cwd, judge):
                    found[number][column].add(term)
            if time.monotonic() > deadline:
                end = record.seq + 1
                break
        return [(number, _joined(columns)) for number, columns in found.items()], end

    def _judge(self, row: RunRow | None, cwd: str, call: ToolCall) -> Decision:
        """What the run's policy says of a call that it never saw, by what the record shows."""
        policy = self._runs.policy(row) if row else self._policies.load("default").policy
        return policy.decide(Call(call.tool, call.kind, call.clear_fields(), cwd), self._places)

    def flags(self, caller: Caller, request: requests.ReadFlags) -> requests.Flags:
        row, deadline = self._runs.resolve(caller, request.run_id), time.monotonic() + SLICE_SECONDS
        cwd, flags = self._runs.start_of(row).cwd or "", requests.Flags({})
        for record in self._store.run_records(row.number, request.start):
            event = event_of(record)
            if isinstance(event.data, ToolCall) and event.data.late:
                decision = self._judge(row, cwd, event.data)
                if decision.decision != "allow":
                    flags.rule_ids[event.run_seq] = list(decision.rule_ids)
            if time.monotonic() > deadline:
                flags.next = event.run_seq + 1
                break
        return flags


def _indexed(store: Store) -> int:
    return int(store.meta(_INDEXED) or 0)


def _may_have_terms(record: Record) -> bool:
    if is_of_type(record, events.PolicyDecision):
        return b'"rule_ids":[]' not in record.event
    if is_of_type(record, events.ToolResult):
        return b'"ok":false' in record.event
    return not is_of_type(record, events.ModelMessage)


def _terms_of(data: EventData, cwd: str, judge: _Judge) -> Iterator[tuple[_Column, str]]:
    for path in _paths(data):
        yield "files", posixpath.normpath(posixpath.join(cwd, path).replace("\\", "/"))
    if isinstance(data, ToolCall) and data.command:
        command = data.command
        yield "commands", " ".join(command) if isinstance(command, list) else str(command)
    for mark in _marks(data, judge):
        yield "marks", mark


def _paths(data: EventData) -> Iterator[str]:
    match data:
        case ToolCall():
            for value in (data.file_path, data.notebook_path, data.path, data.paths):
                named = value if isinstance(value, list) else [value]
                yield from (path for path in named if isinstance(path, str))
        case events.EffectsObserved(baseline=False):  # a baseline is not the agent's work
            yield from data.paths or ()
        case events.FileChanged(path=str(path)):
            yield path


def _marks(data: EventData, judge: _Judge) -> list[str]:
    match data:
        case ToolCall(late=True):  # nothing could stop it, so any objection is a flag
            decision = judge(data)
            rules = [RULE + rule_id for rule_id in decision.rule_ids]
            return rules if decision.decision == "allow" else [FLAGGED, *rules]
        case events.PolicyDecision():
            rules = [RULE + rule_id for rule_id in data.rule_ids]
            return [*rules, *{"allow": [], "deny": [DENIED]}.get(data.decision, [FLAGGED])]
        case events.Approval(decision="deny") | events.ToolResult(outcome="denied" | "rejected"):
            return [DENIED]
    return []


def _joined(columns: defaultdict[str, set[str]]) -> Terms:
    return Terms(*("\0".join(["", *columns[name], ""]).encode() for name in Terms._fields))
