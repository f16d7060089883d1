"""Hand out the salts of a disclosure. None of them may open anything that it does not show."""

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.commitments import DIGEST_PREFIX, commit, commitments_in
from hushtrail.evidence.events import AnyEvent, RunStart
from hushtrail.protocol import requests
from hushtrail.signer import salts
from hushtrail.signer.access import Caller
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.vault.keyring import RunKeys


class DisclosureSalts:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._runs = runs

    def salts(self, caller: Caller, request: requests.SaltsFor) -> requests.Salts:
        caller.require("content_read")
        row = self._runs.of_own_tenant(caller, request.run_id)
        record = self._storage.store.run_record(row.number, request.run_seq)
        if record is None:
            raise HushtrailError(f"run {row.run_id} has no record {request.run_seq}.", "not_found")
        keys = self._storage.keyring.keys(row.run_id)
        return _salts(keys, self._runs.start_of(row), event_of(record), request.digests)


def _salts(
    keys: RunKeys, start: RunStart, event: AnyEvent, digests: dict[str, str]
) -> requests.Salts:
    """Only content, which is always scrubbed: never `args_commitment` or a transcript's mark."""
    data, found, opened = event.data, {}, set()
    fields = {hashed: field for field, hashed in salts.fields_apart(data).items()}
    for name, content in data.contents():
        salt = salts.salt_of(keys, start, event.run_seq, fields.get(content.hash, salts.MAIN))
        if content.hash == digests.get(name):
            found[name] = ""
        elif name in digests and salt and content.hash == commit(salt, digests[name]):
            found[name] = salt.hex()
            opened.add(content.hash)
    others = {hashed for _, hashed in commitments_in(msgspec.to_builtins(data))} | fields.keys()
    if not start.field_salts and any(not c.startswith(DIGEST_PREFIX) for c in others - opened):
        plain: dict[str, str] = {name: salt for name, salt in found.items() if not salt}
        return requests.Salts(plain, withheld=bool(opened))  # the others share one salt
    return requests.Salts(found)
