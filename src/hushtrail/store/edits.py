"""The sealed line fingerprints of each edit, found by a keyed id of the file's name."""

from collections.abc import Iterable

from hushtrail.db.database import Database

Sealed = tuple[int, bytes]  # with the number of its run

_SELECT = "SELECT run, sealed FROM edits WHERE {mine} AND "


class EditTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, run: int, name: str, at_ms: int, creates: bool, sealed: bytes) -> None:
        self._db.insert("edits", run, name, at_ms, int(creates), sealed)

    def named(self, name: str, limit: int) -> Iterable[Sealed]:
        return self._db.run(_SELECT + "name = ? ORDER BY at_ms DESC LIMIT ?", name, limit)

    def creations_before(self, at_ms: int, limit: int) -> Iterable[Sealed]:
        where = "creates = 1 AND at_ms <= ? ORDER BY at_ms DESC LIMIT ?"
        return self._db.run(_SELECT + where, at_ms, limit)

    def delete(self, run: int) -> None:
        self._db.run("DELETE FROM edits WHERE {mine} AND run = ?", run)
