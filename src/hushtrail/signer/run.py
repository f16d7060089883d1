"""An open run: its place in its chain, its keys, its policy and its scrubber."""

import os
import time
from dataclasses import dataclass, field

from hushtrail.evidence.events import AnyEvent, Constraint, Event, EventData, Incident, RunStart
from hushtrail.evidence.incidents import Detector
from hushtrail.evidence.records import GENESIS, Record
from hushtrail.evidence.times import stamp
from hushtrail.home.config import Config
from hushtrail.policy import Policy
from hushtrail.policy.oversight.provenance import Provenance
from hushtrail.scrub import Scrubber
from hushtrail.signer.ledger import Ledger
from hushtrail.signer.registries import Registries
from hushtrail.signer.salts import salt_of
from hushtrail.signer.state import RunState
from hushtrail.store.runs import RunRow
from hushtrail.store.store import Store
from hushtrail.vault.items import TOO_LARGE, Item, Place, seal_item
from hushtrail.vault.keyring import Keyring, RunKeys

_PROVENANCE_KEY = os.urandom(32)  # of this process alone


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


@dataclass
class OpenRun:
    storage: Storage
    row: RunRow
    state: RunState
    policy: Policy
    keys: RunKeys
    head: bytes = GENESIS  # the leaf hash of the run's last record
    last_active: str = ""
    policy_error: str | None = None
    policy_files: tuple[str, ...] = ()
    has_reported: bool = False  # since this object, and so its scrubber, was made
    has_said_forgot: bool = False
    forgotten: set[bytes] | None = None  # the ids of secrets that its records have and it has not
    compared_at: int = 0  # how many it had learned when those were last compared
    learning_dotenv: bool = False
    memory: str = field(default_factory=lambda: os.urandom(8).hex())
    constraint_names: dict[Constraint, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scrubber = Scrubber(self.policy.custom_scrub)
        self.provenance = Provenance(_PROVENANCE_KEY, self.policy.provenance_kinds)
        self.detector = Detector(())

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

    def append(self, data: EventData) -> Record:
        event = Event(data.TYPE, self.id, self.next_seq, self.head.hex(), stamp(time.time()), data)
        record, self.head = self.storage.ledger.append(event, self.row.number)
        for incident in self.apply(event):
            self.append(incident)
            self.storage.new_incidents.append((self.id, incident))
        return record

    @property
    def retains(self) -> bool:
        return self.storage.config.retain and self.keys.cipher is not None

    def keep(self, record: Record, run_seq: int, commitment: str, item: Item) -> None:
        """Put the content of a record in the vault, if the vault takes it."""
        if self.retains and self.keys.cipher:
            place = Place(self.storage.ledger.log_id, self.id, run_seq, commitment)
            fits = len(item.content) <= self.storage.config.max_record_bytes
            sealed = seal_item(self.keys.cipher, place, item) if fits else TOO_LARGE
            self.storage.store.add_item(record.seq, sealed)
