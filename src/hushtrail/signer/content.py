"""Hand out what the vault keeps, and the salts that open commitments."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.commitments import commit, commitments_in
from hushtrail.evidence.events import AnyEvent, Approval, ContentAccessed, EventData, PolicyDecision
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.signer import salts
from hushtrail.signer.access import Caller
from hushtrail.signer.draft import MAX_CLEAR_BYTES, Draft
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.store.runs import RunRow
from hushtrail.vault.items import TOO_LARGE, Item, Place, open_item
from hushtrail.vault.keyring import RunKeys

_NOT_RETAINED = {"state": "not_retained"}
_MAX_ANSWER_BYTES = 32 * 1024 * 1024  # without a cursor, all of it is in memory at once
_PAGE_BYTES = 1024 * 1024
_MAX_READS = 256
_READ_SECONDS = 60  # between two pages


class _Read(NamedTuple):
    """The rest of a read whose access is signed. Each page can be had once."""

    row: RunRow
    seqs: list[int]
    start: int
    since: float


def _item_commitment(data: EventData) -> str | None:
    """What the record's item must be bound to; None for a record that has no content."""
    if isinstance(data, PolicyDecision | Approval):
        return data.args_commitment
    return data.body.hash if data.body else None


class Content:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._runs = runs
        self._reads: dict[tuple[Caller, str], _Read] = {}

    def get(self, caller: Caller, request: requests.ContentGet) -> list[dict[str, Any]]:
        caller.require("content_read")
        if not request.purpose.strip():
            raise HushtrailError("a purpose is required. Say why you read.", "bad_request")
        if not 0 < len(request.seqs) <= requests.MAX_SEQS:
            message = f"ask for 1 to {requests.MAX_SEQS} seqs at a time, not {len(request.seqs)}."
            raise HushtrailError(message, "bad_request")
        row = self._runs.of_own_tenant(caller, request.run_id)
        end = self._runs.info(row).records
        # A range may run past the end, but to name nothing that exists is a mistake.
        self._event(row, next((s for s in request.seqs if 0 <= s < end), request.seqs[0]))
        seqs = [seq if 0 <= seq < end else -1 for seq in request.seqs]
        items = self._page(row, seqs, _PAGE_BYTES if request.cursor else _MAX_ANSWER_BYTES)
        if len(items) < len(seqs) and not request.cursor:
            message = f"that is over {_MAX_ANSWER_BYTES >> 20} MiB of content. Ask for fewer seqs."
            raise HushtrailError(message, "too_large")
        # The answer waits for this record's commit, so no content leaves without it.
        draft = Draft(self._runs.signer_run(caller.tenant))
        purpose = self._runs.scrubber(row).text(plain_text(request.purpose), learn=False).text
        purpose = draft.label(purpose, MAX_CLEAR_BYTES)
        draft.sign(ContentAccessed(caller.principal, row.run_id, request.seqs, purpose))
        self._keep_rest(caller, request.cursor, _Read(row, seqs, len(items), time.monotonic()))
        return items

    def more(self, caller: Caller, request: requests.ContentMore) -> list[dict[str, Any]]:
        read = self._reads.pop((caller, request.cursor), None)
        now = time.monotonic()
        if read is None or read.start != request.start or now - read.since > _READ_SECONDS:
            return []
        items = self._page(read.row, read.seqs[read.start :], _PAGE_BYTES)
        rest = read._replace(start=read.start + len(items), since=now)
        self._keep_rest(caller, request.cursor, rest)
        return items

    def _keep_rest(self, caller: Caller, cursor: str, read: _Read) -> None:
        if read.start < len(read.seqs):
            self._reads[caller, cursor] = read
        if len(self._reads) > _MAX_READS:
            del self._reads[next(iter(self._reads))]

    def _page(self, row: RunRow, seqs: list[int], limit: int) -> list[dict[str, Any]]:
        """Items until they are over the limit. A seq of -1 is one that the run does not have."""
        keys = self._storage.keyring.keys(row.run_id)  # for each page: they may have been erased
        items, size = [], 0
        for run_seq in seqs:
            if run_seq >= 0 and size > limit:
                break
            item, item_size = self.item(row, keys, run_seq) if run_seq >= 0 else (_NOT_RETAINED, 0)
            items.append(item)
            size += item_size
        return items

    def item(self, row: RunRow, keys: RunKeys, run_seq: int) -> tuple[dict[str, Any], int]:
        """An item as it is handed out, and the size of its content."""
        event, seq = self._event(row, run_seq)
        commitment = _item_commitment(event.data)
        if commitment and keys.erased:
            return {"state": "erased"}, 0
        sealed = self._storage.store.item(seq)
        if commitment is None or sealed is None:
            return _NOT_RETAINED, 0
        if sealed == TOO_LARGE:
            return {"state": "too_large"}, 0
        salt = keys.salt(run_seq)
        if keys.cipher is None or salt is None:
            message = f"the keyring has no key for run {row.run_id}. Restore it from a backup."
            raise HushtrailError(message, "bad_keyring")
        item = self._opened(keys, event, sealed)
        opening = {"redacted": True} if item.withholds_salt else {"salt": salt.hex()}
        return {"content": decode_item(item.content), **opening}, len(item.content)

    def sign_access(self, caller: Caller, purpose: str, runs: Sequence[str] = ()) -> None:
        """For a read across runs."""
        access = ContentAccessed(caller.principal, "", [], purpose, list(runs))
        self._runs.signer_run(caller.tenant).append(access)

    def kept(self, keys: RunKeys, event: AnyEvent, seq: int) -> Item | None:
        """The item of a record, if it can be opened. The caller signs the access."""
        commitment = _item_commitment(event.data)
        sealed = self._storage.store.item(seq) if commitment else None
        return self._opened(keys, event, sealed) if sealed and keys.cipher else None

    def _opened(self, keys: RunKeys, event: AnyEvent, sealed: bytes) -> Item:
        commitment = _item_commitment(event.data)
        assert commitment and keys.cipher
        place = Place(self._storage.ledger.log_id, event.run_id, event.run_seq, commitment)
        return open_item(keys.cipher, place, sealed)

    def _event(self, row: RunRow, run_seq: int) -> tuple[AnyEvent, int]:
        exists = 0 <= run_seq < self._storage.ledger.size
        record = self._storage.store.run_record(row.number, run_seq) if exists else None
        if record is None:
            message = f"run {row.run_id} has no record {run_seq}. `hushtrail show` numbers them."
            raise HushtrailError(message, "not_found")
        return event_of(record), record.seq

    def reveal(self, caller: Caller, request: requests.Reveal) -> str:
        caller.require_keys("reveal a salt")
        if not 0 <= request.seq < self._storage.ledger.size:
            message = (
                f"the log has no record {request.seq}. `hushtrail show --json` gives each seq."
            )
            raise HushtrailError(message, "not_found")
        event = event_of(self._storage.store.records(request.seq, 1)[0])
        keys = self._storage.keyring.keys(event.run_id)
        row = self._storage.store.runs.get(event.run_id)
        assert row, "every record is of a run"
        field = _field_to_reveal(request, event.data)
        salt = salts.salt_of(keys, self._runs.start_of(row), event.run_seq, field)
        if salt is None:
            raise HushtrailError(
                f"record {request.seq} cannot be opened: {keys.why_no_salt}.", "erased"
            )
        return salt.hex()

    def confirm_mark(self, caller: Caller, request: requests.ConfirmMark) -> bool | None:
        row = self._runs.resolve(caller, request.run_id)
        mark = self._event(row, request.run_seq)[0].data.transcript
        keys, start = self._storage.keyring.keys(row.run_id), self._runs.start_of(row)
        salt = salts.salt_of(keys, start, request.run_seq, salts.TRANSCRIPT)
        if mark is None or salt is None or not caller.owns(row):
            return None
        return mark.hash == commit(salt, request.digest)


def _field_to_reveal(request: requests.Reveal, data: EventData) -> str:
    """Whatever is not the main content, above all what is unscrubbed, must be asked for by name."""
    apart = salts.fields_apart(data)
    if request.field in apart:
        return request.field
    if salts.ARGUMENTS in apart and not request.field:
        problem = f"record {request.seq} commits only to arguments that held a secret."
        advice = f"To let someone test guesses of it all the same, add --field {salts.ARGUMENTS}."
        raise HushtrailError(f"{problem} {advice}", "bad_request")
    fields = dict(commitments_in(msgspec.to_builtins(data))) | apart
    if request.field and request.field not in fields:
        message = f"record {request.seq} has no such field. It has: {', '.join(fields) or 'none'}."
        raise HushtrailError(message, "not_found")
    return salts.MAIN


def decode_item(content: bytes) -> Any:
    """Canonical JSON writes a large float as digits, which must not come back as an integer."""
    return json.loads(content, parse_int=lambda s: int(s) if abs(int(s)) < 2**53 else float(s))
