"""The index of a log's runs."""

from collections.abc import Iterable
from typing import NamedTuple

from hushtrail.db.database import Database

PAGE = 256
SIGNER_OWNER = "signer"

_IN_SCOPE = "tenant = coalesce(?1, tenant) AND owner = coalesce(?2, owner)"


class RunRow(NamedTuple):
    number: int
    run_id: str
    tenant: str
    owner: str
    summary: bytes | None = None  # None while the run is open


class Scope(NamedTuple):
    """Whose runs to look among. None is anyone's."""

    tenant: str | None = None
    owner: str | None = None


class RunTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def next_number(self) -> int:
        return int(self._db.value("SELECT coalesce(max(number), 0) + 1 FROM runs WHERE {mine}"))

    def is_taken(self, number: int) -> bool:
        return self._first("number = ?", number) is not None

    def add(self, row: RunRow, session: str | None, sources: Iterable[str]) -> None:
        """`sources` are the runs that it replays or analyzes."""
        self._db.insert("runs", row.number, row.run_id, row.tenant, row.owner, session, None)
        for source in set(sources):
            self._db.insert("derived_runs", source, row.run_id)

    def end(self, number: int, summary: bytes) -> None:
        self._db.run("UPDATE runs SET summary = ? WHERE {mine} AND number = ?", summary, number)

    def get(self, run_id: str) -> RunRow | None:
        return self._first("run_id = ?", run_id) if run_id.isprintable() else None

    def numbered(self, number: int) -> RunRow | None:
        return self._first("number = ?", number)

    def starting(self, prefix: str, scope: Scope) -> list[RunRow]:
        """Up to two runs whose id has this prefix: enough to tell whether it is unique."""
        where = f"{_IN_SCOPE} AND run_id >= ?3 AND run_id < ?4 LIMIT 2"
        return self._rows(where, *scope, prefix, prefix + "~")

    def after(self, number: int, scope: Scope) -> list[RunRow]:
        where = f"{_IN_SCOPE} AND number > ?3 ORDER BY number LIMIT {PAGE}"
        return self._rows(where, *scope, number)

    def down_from(self, number: int | None, scope: Scope) -> list[RunRow]:
        where = f"{_IN_SCOPE} AND number <= ?3 ORDER BY number DESC LIMIT {PAGE}"
        return self._rows(where, *scope, number or self.next_number())

    def newest(self) -> RunRow | None:
        return self._first("number > 0 ORDER BY number DESC LIMIT 1")

    def last(self, scope: Scope) -> RunRow | None:
        """The newest run of an agent: not the signer's own, nor one derived from another."""
        derived = "SELECT run_id FROM derived_runs WHERE {mine}"
        where = f"{_IN_SCOPE} AND owner != ?3 AND run_id NOT IN ({derived})"
        return self._first(f"{where} ORDER BY number DESC LIMIT 1", *scope, SIGNER_OWNER)

    def last_of_session(self, session: str) -> RunRow | None:
        return self._first("session = ? ORDER BY number DESC LIMIT 1", session)

    def of_session(self, session: str) -> list[RunRow]:
        return self._rows("session = ? ORDER BY number DESC", session)

    def sharing_a_session(self, run_id: str) -> list[RunRow]:
        of_run = "SELECT session FROM runs WHERE {mine} AND run_id = ?"
        return self._rows(f"session = ({of_run}) ORDER BY number", run_id)

    def still_open(self) -> list[RunRow]:
        return self._rows("summary IS NULL AND owner != ?", SIGNER_OWNER)

    def count_open(self, scope: Scope) -> int:
        where = f"{_IN_SCOPE} AND summary IS NULL AND owner != ?3"
        sql = "SELECT count(*) FROM runs WHERE {mine} AND " + where
        return int(self._db.value(sql, *scope, SIGNER_OWNER))

    def derived_from(self, run_id: str) -> list[str]:
        rows = self._db.run("SELECT run_id FROM derived_runs WHERE {mine} AND source = ?", run_id)
        return [derived for (derived,) in rows]

    def _first(self, where: str, *values: object) -> RunRow | None:
        return next(iter(self._rows(where, *values)), None)

    def _rows(self, where: str, *values: object) -> list[RunRow]:
        sql = "SELECT number, run_id, tenant, owner, summary FROM runs WHERE {mine} AND " + where
        return [RunRow(*row) for row in self._db.run(sql, *values)]
