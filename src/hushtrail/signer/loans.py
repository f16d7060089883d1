"""Lend an import the keys of its new run, and sign the records that it finishes with them.

The borrower owns the signer's keys, so it learns nothing that it could not read from their files.
"""

from typing import get_args

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.times import seconds_of
from hushtrail.protocol import requests, steps
from hushtrail.signer import recall
from hushtrail.signer.access import Caller
from hushtrail.signer.quotas import Quotas
from hushtrail.signer.run import OpenRun
from hushtrail.signer.runs import Runs

_OF_STEPS = ("user.prompt", "input.observed", "model.message", "tool.call", "tool.result")
# What a transcript can give rise to. No decision or approval can be handed back.
_DECODERS = {
    name: msgspec.json.Decoder(events.DATA_TYPES[name]).decode
    for name in (*_OF_STEPS, *get_args(steps.NoteType), "scrub.forgot", "incident")
}


class Loans:
    def __init__(self, runs: Runs, quotas: Quotas, version: str) -> None:
        self._runs = runs
        self._quotas = quotas
        self._version = version

    def lend(self, caller: Caller, request: requests.Borrow) -> requests.Loan | None:
        run = self._runs.for_writing(caller, request.run_id)
        if not _may_borrow(caller, run) or run.next_seq > 1 or request.version != self._version:
            return None
        continues = run.state.start.continues
        earlier = run.storage.store.runs.get(continues) if continues else None
        assert run.keys.salt_key, "an open run always has a salt key"
        return requests.Loan(
            run.record(0).event,
            earlier.summary if earlier else None,
            recall.forgotten(run),
            run.policy.snapshot,
            *run.setting,
            run.keys.salt_key,
            run.keys.vault_key,
        )

    def take_back(self, caller: Caller, request: requests.HandBack) -> bool:
        run = self._runs.for_writing(caller, request.run_id)
        if not _may_borrow(caller, run):
            raise HushtrailError("that run is not on loan to you. Report its steps.", "forbidden")
        has_keys = (request.salt_key, request.vault_key) == (run.keys.salt_key, run.keys.vault_key)
        places = enumerate(request.records, run.next_seq)
        if not has_keys or any(record.run_seq != place for place, record in places):
            return False
        finished = [_event(run, record) for record in request.records]
        self._quotas.spend(caller, len(finished))
        for record, event in zip(request.records, finished, strict=True):
            run.keep(record)
            run.apply(event)  # its incidents are among the records already
        for edit in request.edits:
            run.keep(edit)
        run.forgotten = None  # the records may show secrets that were learned only elsewhere
        if request.end:
            self._runs.end(run, request.end)
        return True


def _may_borrow(caller: Caller, run: OpenRun) -> bool:
    return caller.owns_keys and caller.uid is not None and run.state.info.origin == "import"


def _event(run: OpenRun, record: requests.FinishedRecord) -> events.AnyEvent:
    """Whatever is signed must be canonical, and must load again after a restart."""
    try:
        data = _DECODERS[record.type](record.data)
        seconds_of(record.time)
        if encode_event(data) == record.data:
            return events.Event(record.type, run.id, record.run_seq, "", record.time, data)
    except (KeyError, ValueError, RecursionError):
        pass
    raise HushtrailError(f"record {record.run_seq} is malformed. Report its steps.", "bad_request")
