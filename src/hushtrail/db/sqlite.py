"""A SQLite file whose commits survive a power cut."""

import functools
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from hushtrail.db.database import Database, StorageError, too_new
from hushtrail.files import sync_folder

Rows = dict[str, list[Sequence[Any]]]  # by statement

_WORTH_REWRITING = 10  # when one page in so many is free


class _FileState(Struct):
    inode: int = 0
    size: int = 0
    modified: int = 0

    @classmethod
    def of(cls, path: str) -> "_FileState":
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Sqlite(Database):
    bytes_type = "BLOB"

    def __init__(
        self, path: Path, pragmas: str, migrations: Sequence[str], *, frozen: bool = False
    ) -> None:
        """migrations[n] takes the schema from version n to n + 1. Nobody writes a `frozen` file."""
        self._path = path
        self._rows: Rows = defaultdict(list)
        try:
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
                sync_folder(path.parent)
            name = f"{path.absolute().as_uri()}?immutable=1" if frozen else path
            self._connection = sqlite3.connect(
                name, isolation_level="IMMEDIATE", timeout=2, uri=frozen
            )
            self._connection.executescript(
                f"PRAGMA synchronous=FULL; PRAGMA fullfsync=1; {pragmas}"
            )
            self._migrate(migrations, frozen)
            log = f"{os.path.realpath(path)}-wal"
            self._files = [str(path), *([log] if os.path.exists(log) else [])]
            self._states = self._look()
        except (sqlite3.Error, OSError) as error:
            raise StorageError(path, error) from None

    def _migrate(self, migrations: Sequence[str], frozen: bool) -> None:
        version = self.value("PRAGMA user_version")
        if version > len(migrations):
            raise too_new(self._path)
        for number, script in enumerate(() if frozen else migrations[version:], version + 1):
            self._connection.executescript(f"BEGIN; {script} PRAGMA user_version={number}; COMMIT")

    def run(self, sql: str, *values: object) -> list[Any]:
        try:
            self._flush()
            return self._connection.execute(sql.replace("{mine}", "1"), values).fetchall()
        except sqlite3.Error as error:
            raise StorageError(self._path, error) from None

    def stream(self, sql: str) -> Iterator[Any]:
        try:
            self._flush()
            yield from self._connection.execute(sql)
        except sqlite3.Error as error:
            raise StorageError(self._path, error) from None

    def insert(self, table: str, *values: object, if_new: bool = False) -> None:
        """Rows wait for the next statement, and each table's then go in one call."""
        self._rows[_insertion(table, len(values), if_new)].append(values)

    @property
    def is_unbegun(self) -> bool:
        """Whether all that is uncommitted is rows that still wait."""
        return not self._connection.in_transaction

    def take_rows(self) -> Rows:
        """For another connection to commit."""
        rows, self._rows = self._rows, defaultdict(list)
        return rows

    def add_rows(self, rows: Rows) -> None:
        for statement, values in rows.items():
            self._rows[statement] += values

    def _flush(self) -> None:
        self.collect_owed()
        while self._rows:
            self._connection.executemany(*self._rows.popitem())

    @property
    def dirty(self) -> bool:
        return self._connection.in_transaction or bool(self._rows or self.owed)

    def commit(self) -> None:
        self.collect_owed()
        if self.dirty:
            self.run("COMMIT")
            self.check_commit()

    def check_commit(self) -> None:
        states = self._look()
        for old, new in zip(self._states, states, strict=True):
            if new.inode != old.inode or new.size < old.size:  # the commit went nowhere
                raise StorageError(self._path, "it was deleted or replaced", "storage_away")
        self._states = states

    def _look(self) -> list[_FileState]:
        return [_FileState.of(file) for file in self._files]

    def is_displaced(self) -> bool:
        return not self.dirty and self._look() != self._states

    def hold_still(self) -> None:
        self.run("BEGIN DEFERRED")

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def shrink(self) -> None:
        with suppress(StorageError, sqlite3.Error):  # as on a full disk; later rows use the space
            free, pages = self.value("PRAGMA freelist_count"), self.value("PRAGMA page_count")
            if self.value("PRAGMA auto_vacuum"):
                self._connection.executescript("PRAGMA incremental_vacuum")
            elif free * _WORTH_REWRITING >= pages:  # an older file can shrink only once rewritten
                self._connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
            self._connection.executescript("PRAGMA wal_checkpoint(TRUNCATE)")
        self._states = self._look()

    def close(self) -> None:
        with suppress(sqlite3.Error, OSError):
            self._empty_a_stranded_log()
        self._connection.close()

    def _empty_a_stranded_log(self) -> None:
        """Our write-ahead log would corrupt a file that has taken the database's place."""
        (file, *log), (old_file, *old_log) = self._look(), self._states
        if file.inode != old_file.inode:  # ours may only have been moved, so it gets the log
            self._connection.rollback()
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        elif file.size < old_file.size and log and log == old_log:  # ours was overwritten
            os.truncate(self._files[1], 0)


@functools.cache
def _insertion(table: str, columns: int, if_new: bool) -> str:
    return f"INSERT {'OR IGNORE ' * if_new}INTO {table} VALUES ({', '.join('?' * columns)})"
