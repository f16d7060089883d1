"""The index that runs are filtered by. It repeats what records show in clear, and nothing else."""

from typing import NamedTuple

from hushtrail.db.database import Database


class Terms(NamedTuple):
    """Of a stretch of one run. Each is its distinct values, with a NUL on both sides of each."""

    files: bytes
    commands: bytes
    marks: bytes


class TermTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, run: int, terms: Terms) -> None:
        self._db.insert("terms", run, *terms)

    def between(self, first_run: int, last_run: int) -> list[tuple[int, Terms]]:
        sql = "SELECT run, files, commands, marks FROM terms WHERE {mine} AND run BETWEEN ? AND ?"
        return [(run, Terms(*terms)) for run, *terms in self._db.run(sql, first_run, last_run)]
