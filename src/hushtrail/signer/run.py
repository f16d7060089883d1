"""An open run: its place in its chain, its keys, its policy and its scrubber.

A copy of a run can record in a worker, which has no storage. So code that records a step reads only
the run, and writes only through `append` and `write`.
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
from hushtrail.evidence.records import GENESIS, Record
from hushtrail.evidence.times import stamp
from hushtrail.home.config import Config
from hushtrail.policy import Call, Policy
from hushtrail.policy.oversight.provenance import Provenance
from hushtrail.protocol.steps import Claim
from hushtrail.scrub import Removal, Scrubber
from hushtrail.signer.ledger import Ledger
from hushtrail.signer.registries import Registries
from hushtrail.signer.salts import salt_of
from hushtrail.signer.state import RunState
from hushtrail.store.runs import RunRow
from hushtrail.store.store import Store
from hushtrail.vault.items import TOO_LARGE, Item, Place, seal_item
from hushtrail.vault.keyring import Keyring, RunKeys

P = ParamSpec("P")
_Write = tuple[Callable[..., None], tuple[Any, ...], dict[str, Any]]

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


class FileCall(NamedTuple):
    """A call that reads or writes a file, and has no result yet."""

    call: Call
    run_seq: int
    at: float


@dataclass
class OpenRun:
    storage: Storage
    row: RunRow
    state: RunState
    policy: Policy
    keys: RunKeys
    head: bytes = GENESIS  # the leaf hash of the run's last record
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
    unwritten: list[_Write] | None = None  # only a copy has this list

    def __post_init__(self) -> None:
        self.scrubber = Scrubber(self.policy.custom_scrub)
        self.provenance = Provenance(_PROVENANCE_KEY, self.policy.provenance_kinds)
        self.detector = Detector(())
        self.ids = self.storage.keyring.ids
        config, self._log_id = self.storage.config, self.storage.ledger.log_id
        self._largest_item = config.max_record_bytes if config.retain else None

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("storage", "policy", "_cipher")}

    def use_keys(self, keys: RunKeys) -> None:
        self.keys = keys
        vars(self).pop("_cipher", None)

    @cached_property
    def _cipher(self) -> AESGCM | None:
        return self.keys.cipher

    @cached_property
    def line_key(self) -> bytes:
        return self.ids.line_key(self.row.tenant)

    def take_over(self, copy: "OpenRun") -> None:
        """Become what a copy of this run has become, and do the writes that it left."""
        vars(self).update(copy.__getstate__(), unwritten=None)
        for job, args, named in copy.unwritten or ():
            job(self, *args, **named)

    def apply(self, event: AnyEvent) -> list[Incident]:
        """Take in one of the run's events. Return the incidents that it gives rise to."""
        self.state.apply(event)
        self.last_active = event.time
        if isinstance(event.data, RunStart) and event.data.policy_hash:
            self.detector = Detector(self.policy.incidents)
        return self.detector.see(event)

    @property
    def id(self) -> str:
        return self.row.run_id

    @property
    def next_seq(self) -> int:
        return self.state.info.records

    def salt(self, run_seq: int, field: str) -> bytes | None:
        return salt_of(self.keys, self.state.start, run_seq, field)

    def next_salt(self, field: str) -> bytes:
        salt = self.salt(self.next_seq, field)
        assert salt, "an open run always has a salt key"
        return salt

    def record(self, run_seq: int) -> Record:
        record = self.storage.store.run_record(self.row.number, run_seq)
        assert record, "it has just been appended"
        return record

    @property
    def retains(self) -> bool:
        return self._largest_item is not None and self.keys.vault_key is not None

    def append(self, data: EventData, kept: tuple[str, Item] | None = None) -> None:
        """`kept` is the record's content for the vault, after the commitment to it."""
        event = Event(data.TYPE, self.id, self.next_seq, "", stamp(time.time()), data)
        sealed = self._sealed(*kept) if kept else None
        self.write(_chain, event.type, event.run_seq, event.time, encode_event(data), sealed)
        for incident in self.apply(event):
            self.append(incident)
            self.write(_announce, incident)

    def _sealed(self, commitment: str, item: Item) -> bytes | None:
        if self._largest_item is None or (cipher := self._cipher) is None:
            return None
        if len(item.content) > self._largest_item:
            return TOO_LARGE
        return seal_item(cipher, Place(self._log_id, self.id, self.next_seq, commitment), item)

    def write(
        self, job: Callable[Concatenate["OpenRun", P], None], *args: P.args, **named: P.kwargs
    ) -> None:
        """Call a function that needs the run's storage: at once, or when this copy is back."""
        if self.unwritten is None:
            job(self, *args, **named)
        else:
            self.unwritten.append((job, args, named))


def _chain(
    run: OpenRun, kind: str, run_seq: int, at: str, data: bytes, sealed: bytes | None
) -> None:
    event: Event[Any] = Event(kind, run.id, run_seq, run.head.hex(), at, msgspec.Raw(data))
    record, run.head = run.storage.ledger.append(event, run.row.number)
    if sealed is not None:
        run.storage.store.add_item(record.seq, sealed)


def _announce(run: OpenRun, incident: Incident) -> None:
    run.storage.new_incidents.append((run.id, incident))
