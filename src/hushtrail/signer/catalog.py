"""Find runs in every log that shares the signer's database."""

from typing import NamedTuple

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.protocol.requests import RunInfo
from hushtrail.signer.access import Caller
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.signer.state import RunState
from hushtrail.store.runs import SIGNER_OWNER, RunRow
from hushtrail.store.store import Store


class _Listed(msgspec.Struct):
    """The part of a stored summary that a list needs. The rest is most of it."""

    info: RunInfo


_decode_listed = msgspec.json.Decoder(_Listed).decode


class StoredRun(NamedTuple):
    store: Store
    row: RunRow


class Catalog:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._own = storage.store
        self._runs = runs

    def find(self, caller: Caller, name: str) -> StoredRun:
        """This signer's own log comes first, also for "last"."""
        try:
            return StoredRun(self._own, self._runs.resolve(caller, name))
        except HushtrailError as error:
            found = [
                StoredRun(store, row)
                for store in (self._runs.other_logs() if error.code == "other_log" else ())
                for row in self._runs.named(store, caller, name)
                if row.owner != SIGNER_OWNER
            ]
            if len(found) == 1 or (found and name.strip().lower() == "last"):
                return max(found, key=lambda stored: self.info(stored).started)
            raise

    def page(self, caller: Caller, after: str | None) -> list[RunInfo]:
        """The next runs: this log's, then each other log's. Every log has a signer's run."""
        stores, number = [self._own, *self._runs.other_logs()], 0
        if after:
            store, row = self.find(caller, after)
            origins = [each.meta("origin") for each in stores]
            stores, number = stores[origins.index(store.meta("origin")) :], row.number
        for store in stores:
            while rows := store.runs.after(number, caller.scope):
                if shown := [r for r in rows if store is self._own or r.owner != SIGNER_OWNER]:
                    return [self.info(StoredRun(store, row)) for row in shown]
                number = rows[-1].number
            number = 0
        return []

    def info(self, stored: StoredRun) -> RunInfo:
        erased = stored.store.erased_keys(stored.row.run_id)
        return msgspec.structs.replace(self.recorded(stored), erased=erased)

    def recorded(self, stored: StoredRun) -> RunInfo:
        store, row = stored
        if store is self._own and row.summary is None:
            return self._runs.info(row)
        if row.summary is None:
            state = RunState(row.run_id)
            for record in store.run_records(row.number):
                state.apply(event_of(record))
            info = state.info
        else:
            info = _decode_listed(row.summary).info
        info.log, info.tenant = None if store is self._own else store.meta("origin"), row.tenant
        return info
