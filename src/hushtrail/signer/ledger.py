"""The log itself: its key, its chain and its tree."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.checkpoints import default_origin
from hushtrail.evidence.events import AnyEvent, KeyRotated
from hushtrail.evidence.notes import LogKey
from hushtrail.evidence.records import GENESIS, seal_record
from hushtrail.evidence.rotation import handover
from hushtrail.files import write_durably
from hushtrail.home.layout import Home
from hushtrail.signer.tree import Tree
from hushtrail.store.head import LatestHead
from hushtrail.store.store import Store

_SEED_BYTES = 32
_CHECKPOINT_EVERY = 1024  # and at each run's end: a log cut below a checkpoint shows it


class Ledger(Tree):
    def __init__(self, store: Store, home: Home, origin: str, is_configured: bool) -> None:
        """`origin` names the log if it is new. If it `is_configured`, an old log must have it."""
        self._store = store
        self._home = home
        self._head_file = home.latest_head
        self._next_key_file = home.signing_key.with_suffix(".next")
        if store.meta("log_id") is None:
            self._found_log(origin)
        self.log_id, self.origin = str(store.meta("log_id")), str(store.meta("origin"))
        if is_configured and origin != self.origin:
            raise HushtrailError(
                f"this log's origin is {self.origin}, and cannot change. Correct `origin` in "
                f"{home.config}, or use a new home.",
                "bad_config",
            )
        self._use_seed(self._load_seed())
        self.settle_key_files()
        super().__init__(store, 0, store.size())
        self._head = store.records(self.size - 1)[0].hash if self.size else GENESIS

    def _found_log(self, origin: str) -> None:
        if not self._home.signing_key.exists():  # a new key owes nothing to an earlier log
            self._home.latest_head.unlink(missing_ok=True)
            self._home.public_keys.unlink(missing_ok=True)
            write_durably(self._home.signing_key, os.urandom(_SEED_BYTES))
        seed = _read_seed(self._home.signing_key)
        if seed is None:
            raise self._no_key()
        named_id = origin.removeprefix(default_origin(""))
        log_id = named_id if re.fullmatch("[0-9a-f]{32}", named_id) else os.urandom(16).hex()
        vkey = LogKey(origin, seed).vkey
        for name, value in (("log_id", log_id), ("origin", origin), ("vkeys", vkey)):
            self._store.set_meta(name, value)
        self._store.commit()

    def _load_seed(self) -> bytes:
        """After a crash in a rotation either file may hold the key; the store says which."""
        for path in (self._home.signing_key, self._next_key_file):
            seed = _read_seed(path)
            if seed and LogKey(self.origin, seed).vkey == self.public_keys()[-1]:
                return seed
        raise self._no_key()

    def _use_seed(self, seed: bytes) -> None:
        self._seed, self._key = seed, LogKey(self.origin, seed)

    @property
    def key(self) -> LogKey:
        return self._key

    def key_named(self, origin: str) -> LogKey:
        """The same key, under the name of one of the log's registries."""
        return LogKey(origin, self._seed)

    def _no_key(self) -> HushtrailError:
        return HushtrailError(
            f"{self._home.signing_key} is missing, or is not this log's key. Restore it from a "
            f"backup. To begin a new log instead, move it and {self._home.store.parent} away.",
            "bad_signing_key",
        )

    def settle_key_files(self) -> None:
        """Make the files agree with the committed log: the current key, and every public one."""
        write_durably(self._home.signing_key, self._seed)
        self._next_key_file.unlink(missing_ok=True)
        listing = "".join(f"{key}\n" for key in (*self.public_keys(), *self.earlier_keys()))
        write_durably(self._home.public_keys, listing.encode())

    def public_keys(self) -> list[str]:
        """Every key that the log has had, oldest first."""
        return str(self._store.meta("vkeys")).split("\n")

    def earlier_keys(self) -> list[str]:
        """Those of logs that this home has lost. Their bundles stay trusted here."""
        path, own = self._home.public_keys, self.public_keys()
        listed = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
        return [key for key in map(str.strip, listed) if "+" in key and key not in own]

    def commit(self) -> None:
        self._store.commit()
        LatestHead(self.log_id, self.size, self._head.hex()).write(self._head_file)

    def append(self, event: AnyEvent, run: int, item: bytes | None) -> bytes:
        """`item` is the record's sealed content. Return the record's leaf hash."""
        seq = self.size
        record = seal_record(self._key, self.log_id, seq, self._head, encode_event(event))
        self._store.append(record, run, event.run_seq)
        if item is not None:
            self._store.add_item(seq, item)
        self._grow(leaf := record.leaf())
        self._head = record.hash
        if (seq + 1) % _CHECKPOINT_EVERY == 0:
            self.checkpoint()
            self._store.forget_old_answers(seq + 1)
        return leaf

    def checkpoint(self) -> str:
        note = super().checkpoint()
        self._store.add_checkpoint(self.size, note)
        return note

    def _leaves(self, start: int, count: int) -> list[bytes]:
        records = self._store.records(start, count)
        if len(records) < count or records[-1].seq != start + count - 1:
            problem = f"a record between {start} and {start + count - 1} is missing from the store."
            raise HushtrailError(f"{problem} Run `hushtrail verify --ledger`.", "bad_store")
        return [record.leaf() for record in records]

    def handovers(self) -> list[dict[str, Any]]:
        return [msgspec.json.decode(data) for data in self._store.handovers()]

    def rotate(self, record_it: Callable[[KeyRotated], object]) -> None:
        """Hand the log on to a new key. `record_it` appends the `key.rotated` with this data.

        `finish_rotation` must follow at once.
        """
        seed = os.urandom(_SEED_BYTES)
        write_durably(self._next_key_file, seed)
        data = handover(self._key, LogKey(self.origin, seed), self.log_id, self.size)
        record_it(msgspec.convert(data, KeyRotated))
        self._use_seed(seed)
        self._store.add_handover(self.size - 1, encode_event(data))
        self._store.set_meta("vkeys", "\n".join([*self.public_keys(), self._key.vkey]))
        self.checkpoint()  # so that someone who holds only the new key can check the log

    def finish_rotation(self) -> None:
        self.commit()  # the old key may go only once the log has been handed on
        self.settle_key_files()


def _read_seed(path: Path) -> bytes | None:
    seed = path.read_bytes() if path.exists() else b""
    return seed if len(seed) == _SEED_BYTES else None
