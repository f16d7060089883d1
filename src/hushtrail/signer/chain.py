"""Give finished records their place in the log and in their runs, sign them and store them."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw, Struct

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.events import Event
from hushtrail.evidence.merkle import Frontier
from hushtrail.evidence.notes import LogKey
from hushtrail.evidence.records import GENESIS, seal_record
from hushtrail.protocol.requests import FinishedRecord
from hushtrail.signer.tree import Tree
from hushtrail.store.store import Store

_CHECKPOINT_EVERY = 1024  # and at each run's end: a log cut below a checkpoint shows it

Unchained = tuple[int, str, FinishedRecord]  # after its run's number and id


class Tip(Struct, array_like=True):
    """All of a log that appending to some of its runs depends on."""

    size: int
    peaks: list[bytes]
    last_hash: bytes
    run_heads: dict[int, bytes]  # by number, the leaf hash of each one's last record


class Chain(Tree):
    def __init__(self, store: Store, log_id: str, key: LogKey, size: int) -> None:
        super().__init__(store, 0, size)
        self.log_id = log_id
        self.last_hash = store.records(size - 1, 1)[0].hash if size else GENESIS
        self.run_heads: dict[int, bytes] = {}
        self._key = key

    @property
    def key(self) -> LogKey:
        return self._key

    def use_key(self, key: LogKey) -> None:
        self._key = key

    def tip(self, runs: Iterable[int]) -> Tip:
        heads = {run: self.run_heads[run] for run in runs if run in self.run_heads}
        return Tip(self.size, self._frontier.peaks, self.last_hash, heads)

    def move_to(self, tip: Tip) -> None:
        self._frontier, self.last_hash = Frontier(tip.size, tip.peaks), tip.last_hash
        self.run_heads |= tip.run_heads

    def extend(self, records: Iterable[Unchained]) -> None:
        store = self._store
        for seq, (run, run_id, finished) in enumerate(records, self.size):
            run_seq, data = finished.run_seq, Raw(finished.data)
            run_prev = self.run_heads[run] if run_seq else GENESIS
            event: Event[Any] = Event(
                finished.type, run_id, run_seq, run_prev.hex(), finished.time, data
            )
            record = seal_record(self._key, self.log_id, seq, self.last_hash, encode_event(event))
            store.append(record, run, run_seq)
            if finished.item is not None:
                store.add_item(seq, finished.item)
            self.last_hash = record.hash
            self.run_heads[run] = leaf = record.leaf()
            self._grow(leaf)
            if (seq + 1) % _CHECKPOINT_EVERY == 0:
                self.checkpoint()
                store.forget_old_answers(seq + 1)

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
