"""What `exposure` needs beyond the records: which secrets are one, and which were rotated."""

import msgspec

from hushtrail.protocol import requests
from hushtrail.signer import secret_ids
from hushtrail.signer.access import Caller
from hushtrail.signer.catalog import Catalog
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs

_ROTATED = "rotated/"


class Exposure:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._catalog = Catalog(storage, runs)

    def identify(self, caller: Caller, request: requests.Identify) -> requests.Identities:
        row, keyring = self._catalog.find(caller, request.run_id).row, self._storage.keyring
        ids = secret_ids.opened(keyring.keys(row.run_id), request.fingerprints)
        if not caller.owns_keys and "content_read" not in caller.grants:
            # Otherwise one could record a guess, and compare it with a colleague's secret.
            ids = [each and keyring.ids.of_secret(f"/owner/{row.owner}", each) for each in ids]
        return requests.Identities(
            [each.hex() if each else None for each in ids], self._rotated(row.run_id)
        )

    def mark_rotated(self, caller: Caller, request: requests.MarkRotated) -> None:
        """The mark is a place in the run, so it holds nothing that would outlive the run's keys."""
        row = self._catalog.find(caller, request.run_id).row
        if not caller.owns_keys and not caller.owns(row):
            caller.require("content_erase")
        marks = sorted({*self._rotated(row.run_id), request.sighting})
        self._storage.store.set_meta(_ROTATED + row.run_id, msgspec.json.encode(marks).decode())

    def _rotated(self, run_id: str) -> list[tuple[int, int]]:
        marks = self._storage.store.meta(_ROTATED + run_id) or "[]"
        return msgspec.json.decode(marks, type=list[tuple[int, int]])
