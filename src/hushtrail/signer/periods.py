"""List a tenant's runs of a period from its registry, and prove that there are no others."""

import bisect
import functools
import time
from collections.abc import Iterator

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import claimed_size
from hushtrail.evidence.merkle import inclusion_proof
from hushtrail.evidence.notes import NoteError, open_note
from hushtrail.evidence.registry import Period, ProvenEntry
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol import requests
from hushtrail.signer.access import Caller
from hushtrail.signer.registries import Registries, Registry
from hushtrail.store.registries import Registered
from hushtrail.store.store import Store

MAX_RUNS = 20_000
_MAX_ENTRIES = 60_000  # their proofs must fit in one member of a bundle


class Periods:
    def __init__(self, store: Store, registries: Registries) -> None:
        self._store = store
        self._registries = registries

    def list_runs(self, caller: Caller, request: requests.PeriodRuns) -> requests.PeriodListing:
        """A period ends now at the latest, or with a run that a wrong clock put in the future."""
        _, listed = self._listed(caller, request.since, request.until)
        until, newest = min(request.until, stamp(time.time())), max(each.time for each in listed)
        if until <= newest:
            until = min(request.until, stamp(seconds_of(newest) + 0.001))
        return requests.PeriodListing(list(dict.fromkeys(each.run_id for each in listed)), until)

    def prove(self, caller: Caller, since: str, until: str, run_ids: list[str]) -> Period:
        registry, listed = self._listed(caller, since, until)
        if not {each.run_id for each in listed}.issubset(run_ids):
            raise HushtrailError("the period's runs have changed. Export again.", "conflict")
        reach = min(listed[-1].position + 2, registry.size)
        note = _cosigned(registry, reach) or registry.checkpoint()
        size, subtree = claimed_size(note), functools.cache(registry.subtree)
        shown = sorted(set(_telling_entries(registry, size, since, until)))
        if len(shown) > _MAX_ENTRIES:
            problem = f"that period's proof needs over {_MAX_ENTRIES} entries."
            raise HushtrailError(f"{problem} Split it, or name the runs instead.", "too_large")
        proven = [
            ProvenEntry(at, entry.decode(), [n.hex() for n in inclusion_proof(at, size, subtree)])
            for at, _, _, entry in shown
        ]
        start = proven[0].position
        first = [each for index, each in enumerate(proven, start) if each.position == index]
        entries, hashes = [each.entry for each in first], [each.hashes for each in first]
        lost = [span for span in self._store.lost_spans() if span[0] < until and since <= span[1]]
        return Period(note, since, until, start, entries, hashes, proven[len(first) :], lost)

    def _listed(self, caller: Caller, since: str, until: str) -> tuple[Registry, list[Registered]]:
        if caller.scope.owner:  # a period has everyone's runs
            caller.require("runs_read")
        registry = self._registries.find(caller.tenant)
        listed = registry.between(since, until, MAX_RUNS + 1) if registry else []
        if registry is None or not listed:
            raise HushtrailError("no run started in that period. Widen it.", "not_found")
        if len(listed) > MAX_RUNS:
            message = f"that period has more runs than the limit of {MAX_RUNS}. Split it."
            raise HushtrailError(message, "too_large")
        return registry, listed


def _telling_entries(registry: Registry, end: int, since: str, until: str) -> Iterator[Registered]:
    """Go back stretch by stretch, until all that remains is before the period.

    Give each one's last entry, its entries of the period, and the one on either side of those.
    """
    while end:
        yield (last := registry.at(end - 1))
        entry = last.decoded()
        if entry.latest_so_far < since:
            return
        start = entry.stretch or 0
        if entry.time >= since:
            low, high = (
                bisect.bisect_left(range(end), bound, start, key=lambda at: registry.at(at).time)
                for bound in (since, until)
            )
            around = registry.entries(max(low - 1, start), min(high + 1, end))
            yield from around
            if around[0].decoded().latest_so_far < since:
                return
        end = start


def _cosigned(registry: Registry, size: int) -> str | None:
    """The witnessed checkpoint, if it reaches this far and is under the current key."""
    note = registry.cosigned() or ""
    try:
        open_note(note, [registry.key.verifier])
    except NoteError:
        return None
    return note if claimed_size(note) >= size else None
