"""An open run: its state, its keys, its policy and its scrubber.

A copy of a run can record in a worker, which has no storage. So code that records a step reads only
the run, and writes only through `append`, `keep` and `write`.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Concatenate, NamedTuple, ParamSpec

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.events import AnyEvent, Constraint, Event, EventData, Incident, RunStart
from hushtrail.evidence.incidents import Detector
from hushtrail.evidence.records import Record
from hushtrail.evidence.times import stamp
from hushtrail.home.config import Config
from hushtrail.policy import Call, Policy
from hushtrail.policy.oversight.provenance import Provenance
from hushtrail.protocol.requests import FinishedEdit, FinishedRecord
from hushtrail.protocol.steps import Claim
from hushtrail.scrub import Removal, Scrubber
from hushtrail.signer.ledger import Ledger
from hushtrail.signer.registries import Registries
from hushtrail.signer.salts import salt_of
from hushtrail.signer.state import RunState
from hushtrail.store.runs import RunRow
from hushtrail.store.store import Store
from hushtrail.vault.ids import TenantIds
from hushtrail.vault.items import TOO_LARGE, Item, Place, seal_item
from hushtrail.vault.keyring import Keyring, NewSalts, RunKeys
from hushtrail.workers import NoWorker

P = ParamSpec("P")
_Write = tuple[Callable[..., None], tuple[Any, ...], dict[str, Any]]

_MADE_OF_KEYS = ("_cipher", "_new_salts", "fingerprint_cipher")
_PROVENANCE_KEY = os.urandom(32)  # never stored


@dataclass(frozen=True)
class Storage:
    """Everything that a record is written to."""

    config: Config
    store: Store
    ledger: Ledger
    keyring: Keyring
    registries: Registries
    # Each with its run's id, to announce after the commit.
    new_incidents: list[tuple[str, Incident]] = field(default_factory=list)

    def open_run(self, row: RunRow, state: RunState, policy: Policy, keys: RunKeys) -> "OpenRun":
        largest_item = self.config.max_record_bytes if self.config.retain else None
        setting = Setting(self.ledger.log_id, largest_item, self.keyring.ids.of_tenant(row.tenant))
        return OpenRun(self, setting, row, state, policy, keys)


class Setting(NamedTuple):
    """What a run needs to know of its storage, in order to finish records without it."""

    log_id: str
    largest_item: int | None  # None without a vault
    ids: TenantIds


class FileCall(msgspec.Struct):
    """A call that reads or writes a file, and has no result yet."""

    call: Call
    run_seq: int
    at: float


@dataclass
class OpenRun:
    _storage: Storage | None  # a copy has none
    setting: Setting
    row: RunRow
    state: RunState
    policy: Policy
    keys: RunKeys
    last_active: str = ""
    late_at: str | None = None  # while an event that was spooled then is being recorded
    late_claim: Claim | None = None  # for that event's first record
    policy_error: str | None = None
    policy_files: tuple[str, ...] = ()
    has_reported: bool = False  # since this object, and so its scrubber, was made
    has_said_forgot: bool = False
    forgotten: set[bytes] | None = None  # the ids of secrets that its records have and it has not
    compared_at: int = 0  # how many it had learned when those were last compared
    learning_dotenv: bool = False
    markers: dict[tuple[str, Removal], None] = field(default_factory=dict)  # the shield's, by id
    memory: str = field(default_factory=lambda: os.urandom(8).hex())
    constraint_names: dict[Constraint, str] | None = None  # until they are read from the keyring
    file_calls: dict[str, FileCall] = field(default_factory=dict)
    known_files: dict[str, str] = field(default_factory=dict)  # scrubbed, as last read or written
    unwritten: list[FinishedRecord | FinishedEdit | _Write] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scrubber = Scrubber(self.policy.custom_scrub)
        self.provenance = Provenance(_PROVENANCE_KEY, self.policy.provenance_kinds)
        self.detector = Detector(())
        self.id, self.ids = self.row.run_id, self.setting.ids

    def __getstate__(self) -> dict[str, Any]:
        own = ("_storage", "policy", *_MADE_OF_KEYS)
        return {name: value for name, value in vars(self).items() if name not in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _storage=None)

    @property
    def storage(self) -> Storage:
        if self._storage is None:
            raise NoWorker
        return self._storage

    def use_keys(self, keys: RunKeys) -> None:
        self.keys = keys
        for name in _MADE_OF_KEYS:
            vars(self).pop(name, None)

    @cached_property
    def _cipher(self) -> AESGCM | None:
        return self.keys.cipher

    @cached_property
    def _new_salts(self) -> NewSalts:
        assert self.keys.salt_key, "an open run always has a salt key"
        return NewSalts(self.keys.salt_key)

    @cached_property
    def fingerprint_cipher(self) -> AESGCM | None:
        return self.keys.fingerprint_cipher()

    def take_over(self, copy: "OpenRun") -> None:
        """Become what a copy of this run has become, and do the writes that it left."""
        vars(self).update(copy.__getstate__(), unwritten=[])
        for each in copy.unwritten:
            if isinstance(each, tuple):
                job, args, named = each
                job(self, *args, **named)
            else:
                self.keep(each)

    def apply(self, event: AnyEvent) -> list[Incident]:
        """Take in one of the run's events. Return the incidents that it gives rise to."""
        self.state.apply(event)
        self.last_active = event.time
        if isinstance(event.data, RunStart) and event.data.policy_hash:
            self.detector = Detector(self.policy.incidents)
        return self.detector.see(event)

    @property
    def next_seq(self) -> int:
        return self.state.info.records

    def salt(self, run_seq: int, field: str) -> bytes | None:
        return salt_of(self.keys, self.state.start, run_seq, field)

    def next_salt(self, field: str) -> bytes:
        salt = salt_of(self._new_salts, self.state.start, self.state.info.records, field)
        assert salt
        return salt

    def record(self, run_seq: int) -> Record:
        record = self.storage.store.run_record(self.row.number, run_seq)
        assert record, "it has just been appended"
        return record

    @property
    def retains(self) -> bool:
        return self.setting.largest_item is not None and self.keys.vault_key is not None

    def append(self, data: EventData, kept: tuple[str, Item] | None = None) -> None:
        """`kept` is the record's content for the vault, after the commitment to it."""
        run_seq, now = self.state.info.records, stamp(time.time())
        sealed = self._sealed(run_seq, *kept) if kept else None
        self.keep(FinishedRecord(data.TYPE, run_seq, now, encode_event(data), sealed))
        for incident in self.apply(Event(data.TYPE, self.id, run_seq, "", now, data)):
            self.append(incident)

    def _sealed(self, run_seq: int, commitment: str, item: Item) -> bytes | None:
        log_id, largest_item, _ = self.setting
        if largest_item is None or (cipher := self._cipher) is None:
            return None
        if len(item.content) > largest_item:
            return TOO_LARGE
        return seal_item(cipher, Place(log_id, self.id, run_seq, commitment), item)

    def keep(self, finished: FinishedRecord | FinishedEdit) -> None:
        """Store this: at once, or when this copy is back."""
        if (storage := self._storage) is None:
            self.unwritten.append(finished)
        elif isinstance(finished, FinishedEdit):
            storage.store.edits.add(self.row.number, *msgspec.structs.astuple(finished))
        else:
            storage.ledger.append(self.row, finished)
            if finished.type == Incident.TYPE:
                incident = msgspec.json.decode(finished.data, type=Incident)
                storage.new_incidents.append((self.id, incident))

    def write(
        self, job: Callable[Concatenate["OpenRun", P], None], *args: P.args, **named: P.kwargs
    ) -> None:
        """Call a function that needs the run's storage: at once, or when this copy is back."""
        if self._storage is None:
            self.unwritten.append((job, args, named))
        else:
            job(self, *args, **named)
