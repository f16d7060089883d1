"""Fingerprint the runs that were recorded before lines were, from what the vault still holds."""

import json
import time
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.models.api import as_dict, objects
from hushtrail.policy import Call
from hushtrail.protocol import requests
from hushtrail.signer import edits
from hushtrail.signer.access import Caller
from hushtrail.signer.content import Content
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs
from hushtrail.signer.state import RunState
from hushtrail.store.runs import SIGNER_OWNER, RunRow
from hushtrail.store.store import Store

_LAST = "last_run_without_fingerprints"
_DAMAGED = "items_without_fingerprints"
_SECONDS = 0.05  # at a time, since hooks wait meanwhile


def damaged_items(store: Store) -> dict[str, int]:
    """The runs with an item that did not open, each with the first such record."""
    return dict(json.loads(store.meta(_DAMAGED) or "{}"))


class OlderEdits:
    def __init__(self, storage: Storage, runs: Runs, content: Content) -> None:
        self._storage = storage
        self._runs = runs
        self._content = content
        if storage.store.meta(_LAST) is None:
            storage.store.set_meta(_LAST, str(storage.store.runs.next_number() - 1))

    def fingerprint(self, caller: Caller, request: requests.FingerprintOlderRuns) -> int:
        store, deadline = self._storage.store, time.monotonic() + _SECONDS
        number = int(store.meta(_LAST) or 0)
        while number and time.monotonic() < deadline:
            if (row := store.runs.numbered(number)) and row.owner != SIGNER_OWNER:
                self._replay(row)
            store.set_meta(_LAST, str(number := number - 1))
        return number

    def _replay(self, row: RunRow) -> None:
        keys = self._storage.keyring.keys(row.run_id)
        if keys.cipher is None:
            return
        run = self._storage.open_run(row, RunState(row.run_id), self._runs.policy(row), keys)
        asked: dict[str, Any] = {}  # an imported call's arguments are in the model's message

        def kept(event: events.AnyEvent) -> Any:
            try:
                return self._content.item(row, keys, event.run_seq)[0].get("content")
            except HushtrailError as error:
                if error.code != "bad_item":
                    raise
                damaged = {row.run_id: event.run_seq} | damaged_items(self._storage.store)
                self._storage.store.set_meta(_DAMAGED, json.dumps(damaged))
                return None

        def note(call_id: str, args: Any, event: events.AnyEvent, run_seq: int) -> None:
            if call := run.state.open_calls.get(call_id):
                held = Call(call.tool, call.kind, as_dict(args), "")
                edits.note_call(run, held, call_id, run_seq, event.happened_at)

        for _, event in self._runs.events(row):
            run.state.apply(event)
            match data := event.data:
                case events.ModelMessage() if data.call_ids and run.state.start.origin == "import":
                    blocks = objects(as_dict(as_dict(kept(event)).get("message")).get("content"))
                    asked |= {str(block.get("id")): block.get("input") for block in blocks}
                case events.ToolCall() if data.call_id in asked:
                    note(data.call_id, asked.pop(data.call_id), event, event.run_seq)
                case events.PolicyDecision():
                    note(data.call_id, kept(event), event, event.run_seq - 1)
                case events.ToolResult() if data.call_id in run.file_calls:
                    edits.note_result(run, data.call_id, data.outcome, kept(event))
