"""List a tenant's runs of a period from its registry, and prove that there are no others."""

import functools
import time

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import claimed_size
from hushtrail.evidence.merkle import inclusion_proof
from hushtrail.evidence.notes import NoteError, open_note
from hushtrail.evidence.registry import Period
from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests
from hushtrail.signer.access import Caller
from hushtrail.signer.registries import Registries, Registry

MAX_RUNS = 20_000


class Periods:
    def __init__(self, registries: Registries) -> None:
        self._registries = registries

    def list_runs(self, caller: Caller, request: requests.PeriodRuns) -> requests.PeriodListing:
        """A period ends now at the latest, since runs may yet start in the rest of it."""
        until = min(request.until, stamp(time.time()))
        registry, start, end = self._stretch(caller, request.since, until)
        return requests.PeriodListing([e.run_id for e in registry.entries(start, end)], until)

    def prove(self, caller: Caller, since: str, until: str, run_ids: list[str]) -> Period:
        registry, start, end = self._stretch(caller, since, until)
        first, last = max(start - 1, 0), min(end + 1, registry.size)
        entries = registry.entries(first, last)
        listed = {each.run_id for each in entries if start <= each.position < end}
        if until > stamp(time.time()) or not listed.issubset(run_ids):
            raise HushtrailError("the period's runs have changed. Export again.", "conflict")
        note = _cosigned(registry, last) or registry.checkpoint()
        size, subtree = claimed_size(note), functools.cache(registry.subtree)
        proofs = (inclusion_proof(each.position, size, subtree) for each in entries)
        hashes = [[node.hex() for node in proof] for proof in proofs]
        return Period(note, since, until, first, [each.entry.decode() for each in entries], hashes)

    def _stretch(self, caller: Caller, since: str, until: str) -> tuple[Registry, int, int]:
        if caller.scope.owner:  # a period has everyone's runs
            caller.require("runs_read")
        registry = self._registries.find(caller.tenant)
        start, end = (registry.position_at(t) if registry else 0 for t in (since, until))
        if registry is None or start >= end:
            raise HushtrailError("no run started in that period. Widen it.", "not_found")
        if end - start > MAX_RUNS:
            message = f"that period has {end - start} runs, and the limit is {MAX_RUNS}. Split it."
            raise HushtrailError(message, "too_large")
        return registry, start, end


def _cosigned(registry: Registry, size: int) -> str | None:
    """The witnessed checkpoint, if it reaches this far and is under the current key."""
    note = registry.cosigned() or ""
    try:
        open_note(note, [registry.key.verifier])
    except NoteError:
        return None
    return note if claimed_size(note) >= size else None
