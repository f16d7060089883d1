"""The requests that read the log, and the one that vouches for a bundle of it."""

import functools
from collections.abc import Iterable

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import Head, seal_bundle
from hushtrail.protocol import requests
from hushtrail.protocol.requests import Line
from hushtrail.signer.access import Caller
from hushtrail.signer.catalog import Catalog
from hushtrail.signer.periods import Periods
from hushtrail.signer.policies import Policies
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of

_PAGE_BYTES = 512 * 1024  # small enough that hooks do not wait behind an export
_ELIDED_PAGE = 1024


class Queries:
    def __init__(self, storage: Storage, runs: Runs, policies: Policies) -> None:
        self._policies = policies
        self._store = storage.store
        self._ledger = storage.ledger
        self._runs = runs
        self.periods = Periods(storage.store, storage.registries)
        self._catalog = Catalog(storage, runs)

    def list_runs(self, caller: Caller, request: requests.ListRuns) -> list[requests.RunInfo]:
        return self._catalog.page(caller, request.after)

    def resolve(self, caller: Caller, request: requests.Resolve) -> requests.RunInfo:
        return self._catalog.info(self._catalog.find(caller, request.run))

    def read_run(self, caller: Caller, request: requests.ReadRun) -> list[Line]:
        store, row = self._catalog.find(caller, request.run_id)
        records = store.run_records(row.number, request.start)
        return _page(Line(record.seq, record.line()) for record in records)

    def read_elided(self, caller: Caller, request: requests.ReadElided) -> list[Line]:
        records = self._store.records(request.start, _ELIDED_PAGE)
        return [Line(record.seq, record.elided_line()) for record in records]

    def log_size(self, caller: Caller, request: requests.LogSize) -> int:
        return self._ledger.size

    def public_keys(self, caller: Caller, request: requests.PublicKeys) -> list[str]:
        return self._ledger.public_keys()

    def prove_key(self, caller: Caller, request: requests.ProveKey) -> requests.KeyProof:
        ledger = self._ledger
        history = ledger.log_id, ledger.public_keys()[0], ledger.handovers()
        signature = ledger.key.sign(request.message)
        return requests.KeyProof(*history, signature, caller.principal, caller.tenant)

    def policy_snapshots(
        self, caller: Caller, request: requests.PolicySnapshots
    ) -> dict[str, bytes]:
        infos = [self._runs.info(self._runs.resolve(caller, run_id)) for run_id in request.run_ids]
        cited = {info.cited_policy for info in infos if info.cited_policy}
        return {policy_hash: self._policies.snapshot(policy_hash) for policy_hash in sorted(cited)}

    def seal(self, caller: Caller, request: requests.Seal) -> dict[str, bytes]:
        """The heads are the signer's own, so a client's digests cannot vouch for a false record."""
        ledger, heads = self._ledger, []
        for run_id in request.run_ids:
            row = self._runs.resolve(caller, run_id)
            head = self._store.run_head(row.number, request.size)
            if head is None or request.size > ledger.size:
                raise HushtrailError("the log has no such state. Export again.", "bad_request")
            erased = self._store.erased_keys(row.run_id)
            heads.append(Head(row.run_id, event_of(head).run_seq, head, erased))
        return seal_bundle(
            ledger.key,
            ledger.log_id,
            ledger.handovers(),
            request.size,
            heads,
            request.chain,
            request.digests,
            functools.cache(ledger.tree.subtree),
            request.period and self.periods.prove(caller, *request.period, request.run_ids),
        )


def _page(lines: Iterable[Line]) -> list[Line]:
    page, size = [], 0
    for line in lines:
        page.append(line)
        size += len(line.text)
        if size >= _PAGE_BYTES:
            break
    return page
