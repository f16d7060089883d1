"""The log itself: its identity, its keys, and the way to append to it."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.checkpoints import default_origin
from hushtrail.evidence.events import KeyRotated
from hushtrail.evidence.notes import LogKey
from hushtrail.evidence.records import Record
from hushtrail.evidence.rotation import handover
from hushtrail.files import write_durably
from hushtrail.home.layout import Home
from hushtrail.protocol.requests import FinishedRecord
from hushtrail.signer.backlog import Backlog
from hushtrail.signer.chain import Chain
from hushtrail.signer.tree import Tree
from hushtrail.store.runs import RunRow
from hushtrail.store.store import Store

_SEED_BYTES = 32


class Ledger:
    def __init__(self, store: Store, home: Home, origin: str, is_configured: bool) -> None:
        """`origin` names the log if it is new. If it `is_configured`, an old log must have it."""
        self._store = store
        self._home = home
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
        self._seed = self._load_seed()
        self.settle_key_files()
        self._chain = Chain(store, self.log_id, self.key_named(self.origin), store.size())
        self.backlog = Backlog(self._chain, store.db, home)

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

    @property
    def key(self) -> LogKey:
        return self._chain.key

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

    @property
    def size(self) -> int:
        return self.backlog.size

    def append(self, run: RunRow, finished: FinishedRecord) -> None:
        self.backlog.add((run.number, run.run_id, finished))

    def resume_run(self, run: RunRow, last: Record) -> None:
        self._chain.run_heads[run.number] = last.leaf()

    def end_run(self, run: RunRow) -> None:
        self.checkpoint()
        del self._chain.run_heads[run.number]

    def commit(self) -> None:
        self._store.commit()
        self.backlog.note_commit()

    def hand_over(self, on_end: Callable[[], object]) -> bool:
        return self.backlog.hand_over(self._seed, on_end)

    @property
    def tree(self) -> Tree:
        """With every record so far."""
        self._store.db.collect_owed()
        return self._chain

    def checkpoint(self) -> str:
        return self.tree.checkpoint()

    def handovers(self) -> list[dict[str, Any]]:
        return [msgspec.json.decode(data) for data in self._store.handovers()]

    def rotate(self, record_it: Callable[[KeyRotated], object]) -> None:
        """Hand the log on to a new key. `record_it` appends the `key.rotated` with this data.

        `finish_rotation` must follow at once.
        """
        seed = os.urandom(_SEED_BYTES)
        write_durably(self._next_key_file, seed)
        data = handover(self.key, LogKey(self.origin, seed), self.log_id, self.size)
        record_it(msgspec.convert(data, KeyRotated))
        self._store.db.collect_owed()  # the old key signs all up to here
        self._seed = seed
        self._chain.use_key(self.key_named(self.origin))
        self._store.add_handover(self.size - 1, encode_event(data))
        self._store.set_meta("vkeys", "\n".join([*self.public_keys(), self.key.vkey]))
        self.checkpoint()  # so that someone who holds only the new key can check the log

    def finish_rotation(self) -> None:
        self.commit()  # the old key may go only once the log has been handed on
        self.settle_key_files()


def _read_seed(path: Path) -> bytes | None:
    seed = path.read_bytes() if path.exists() else b""
    return seed if len(seed) == _SEED_BYTES else None
