"""One log's tables, on either database. Writes are visible at once, and durable after `commit`."""

from collections.abc import Iterator

from hushtrail.db.database import Database
from hushtrail.evidence.records import Record
from hushtrail.store.edits import EditTables
from hushtrail.store.registries import RegistryTables
from hushtrail.store.runs import RunTables
from hushtrail.store.terms import TermTables

PAGE = 256
REMEMBERED_RECORDS = 65536  # a retry is recognised within this many records of the original

_ERASED = "erased/"


class Store:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.runs = RunTables(db)
        self.edits = EditTables(db)
        self.terms = TermTables(db)
        self.registries = RegistryTables(db)
        # An edit by hand can turn bytes into text, and the verifier must still get to see it.
        fields = (f"CAST({c} AS {db.bytes_type})" for c in ("prev_hash", "hash", "sig", "event"))
        self._select = f"SELECT seq, {', '.join(fields)} FROM records WHERE {{mine}} AND "

    @property
    def dirty(self) -> bool:
        return self.db.dirty

    def commit(self) -> None:
        self.db.commit()

    def close(self) -> None:
        self.db.close()

    def logs(self) -> list["Store"]:
        """Every log in the same database, for reading."""
        return [Store(db) for db in self.db.every_log()]

    def meta(self, name: str) -> str | None:
        value = self.db.value("SELECT value FROM meta WHERE {mine} AND name = ?", name)
        return None if value is None else str(value)

    def metas(self, prefix: str) -> dict[str, str]:
        """By the rest of their names."""
        rows = self.db.run(
            "SELECT name, value FROM meta WHERE {mine} AND name LIKE ?", f"{prefix}%"
        )
        return {name.removeprefix(prefix): value for name, value in rows}

    def set_meta(self, name: str, value: str) -> None:
        self.db.run("DELETE FROM meta WHERE {mine} AND name = ?", name)
        self.db.insert("meta", name, value)

    def lost_spans(self) -> list[tuple[str, str]]:
        """From when until when records were written that the store no longer has."""
        times = (self.meta("lost_spans") or "").split()
        return list(zip(times[::2], times[1::2], strict=True))

    def add_lost_span(self, since: str, until: str) -> None:
        self.set_meta("lost_spans", f"{self.meta('lost_spans') or ''} {since} {until}")

    # Records

    def append(self, record: Record, run: int, run_seq: int) -> None:
        self.db.insert(
            "records",
            *(record.seq, run, run_seq, record.prev_hash, record.hash, record.sig, record.event),
        )

    def size(self) -> int:
        return int(self.db.value("SELECT coalesce(max(seq) + 1, 0) FROM records WHERE {mine}"))

    def records(self, start: int = 0, count: int = PAGE) -> list[Record]:
        return self._records("seq >= ? ORDER BY seq LIMIT ?", start, count)

    def all_records(self, start: int = 0) -> Iterator[Record]:
        while page := self.records(start):
            yield from page
            start = page[-1].seq + 1

    def run_records(self, run: int, start: int = 0) -> Iterator[Record]:
        """A run's records from a run_seq on, read a few at a time since each can be large."""
        where = "run = ? AND run_seq >= ? ORDER BY run_seq LIMIT 32"
        while page := self._records(where, run, start):
            yield from page
            start += len(page)

    def run_record(self, run: int, run_seq: int) -> Record | None:
        return next(iter(self._records("run = ? AND run_seq = ?", run, run_seq)), None)

    def run_head(self, run: int, below: int) -> Record | None:
        """The run's last record among the log's first `below`."""
        where = "run = ? AND seq + 0 < ? ORDER BY run_seq DESC LIMIT 1"  # + 0: use the run's index
        return next(iter(self._records(where, run, below)), None)

    def _records(self, where: str, *values: int) -> list[Record]:
        return [Record(*row) for row in self.db.run(self._select + where, *values)]

    # Trees and keys

    def add_subtree(self, tree: int, last_leaf: int, level: int, digest: bytes) -> None:
        self.db.insert("subtrees", tree, last_leaf, level, digest)

    def subtree(self, tree: int, last_leaf: int, level: int) -> bytes | None:
        sql = "SELECT hash FROM subtrees WHERE {mine} AND tree = ? AND last_leaf = ? AND level = ?"
        return self._bytes(sql, tree, last_leaf, level)

    def add_checkpoint(self, size: int, note: str) -> None:
        self.db.insert("checkpoints", size, note, if_new=True)

    def checkpoints(self) -> Iterator[str]:
        size = -1
        sql = """SELECT size, CAST(note AS text) FROM checkpoints
            WHERE {mine} AND size > ? ORDER BY size LIMIT ?"""
        while page := self.db.run(sql, size, PAGE):
            yield from (note for _, note in page)
            size = page[-1][0]

    def add_handover(self, seq: int, data: bytes) -> None:
        self.db.insert("handovers", seq, data)

    def handovers(self) -> list[bytes]:
        rows = self.db.run("SELECT data FROM handovers WHERE {mine} ORDER BY seq")
        return [data for (data,) in rows]

    def add_policy(self, policy_hash: str, snapshot: bytes) -> None:
        self.db.insert("policies", policy_hash, snapshot, if_new=True)

    def policy(self, policy_hash: str) -> bytes | None:
        return self._bytes("SELECT snapshot FROM policies WHERE {mine} AND hash = ?", policy_hash)

    # The vault's items, kept here so that each is durable with its record

    def add_item(self, seq: int, sealed: bytes) -> None:
        self.db.insert("items", seq, sealed)

    def item(self, seq: int) -> bytes | None:
        sql = f"SELECT CAST(sealed AS {self.db.bytes_type}) FROM items WHERE {{mine}} AND seq = ?"
        return self._bytes(sql, seq)

    def delete_items(self, run: int) -> None:
        of_run = "SELECT seq FROM records WHERE {mine} AND run = ?"
        self.db.run("DELETE FROM items WHERE {mine} AND seq IN (" + of_run + ")", run)

    def disk_use(self) -> tuple[int, int]:
        """The bytes of the ledger with its indexes, and of the vault."""
        vault = int(self.db.value("SELECT sum(length(sealed)) FROM items") or 0)
        return max(0, self.db.size() - vault), vault

    def erased_keys(self, run_id: str) -> list[str]:
        """Those of the run that its `content.erased` records name."""
        return (self.meta(_ERASED + run_id) or "").split()

    def add_erased_keys(self, run_id: str, keys: list[str]) -> None:
        self.set_meta(_ERASED + run_id, " ".join(dict.fromkeys([*self.erased_keys(run_id), *keys])))

    def erased_runs(self) -> dict[str, list[str]]:
        return {run_id: keys.split() for run_id, keys in self.metas(_ERASED).items()}

    # Answers, so that a retried request is not recorded twice

    def remember_answer(self, seq: int, request_id: bytes, answer: bytes) -> None:
        self.db.insert("answers", seq, request_id, answer)

    def forget_old_answers(self, size: int) -> None:
        self.db.run("DELETE FROM answers WHERE {mine} AND seq < ?", size - REMEMBERED_RECORDS)

    def answer(self, request_id: bytes) -> bytes | None:
        """A scan: retries are rare, and an index would cost every commit a page."""
        return self._bytes("SELECT answer FROM answers WHERE {mine} AND request = ?", request_id)

    def _bytes(self, sql: str, *values: object) -> bytes | None:
        found: bytes | None = self.db.value(sql, *values)
        return found
