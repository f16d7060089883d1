"""One log's rows in a PostgreSQL schema. Every table there begins with a `log` column."""

import copy
import functools
import hashlib
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from hushtrail.db.database import Database, StorageError, too_new
from hushtrail.errors import HushtrailError

try:
    import psycopg
except ImportError:
    message = "PostgreSQL needs an extra. In Hushtrail's checkout: pip install '.[postgres]'"
    raise HushtrailError(message, "missing_extra") from None

SIGNER_ROLE, READER_ROLE = "hushtrail_signer", "hushtrail_reader"

_ROWS_PER_INSERT = 64
_LOCK_TRIES, _LOCK_PAUSE = 10, 0.05
_PLACEHOLDER = re.compile(r"\?(\d?)")
# The server's keepalives free a dead machine's lock in about ten seconds.
_SESSION = """
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 10000;
    SET lock_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
# Ours tell us of a dead server as soon. libpq's own wait is the system's two hours.
_CONNECTION: dict[str, Any] = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives": 1,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
# A proxy that has stopped forwarding still answers keepalives.
_SILENCE_SECONDS = 10.0


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that is silent for longer than `patience`."""

    patience: float | None = None

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen) if self.patience else gen, *args, **options)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes this several times a second, with whether the socket is ready."""
        heard_at = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    heard_at = time.monotonic()
                elif self.patience and time.monotonic() - heard_at > self.patience:
                    self.close()
                    raise psycopg.OperationalError(f"no answer in {self.patience:g} seconds")
                awaited = steps.send(ready)
        except StopIteration as done:
            return done.value


def log_number(origin: str) -> int:
    """What stands for a log in the `log` column, and names its writer's lock."""
    return int.from_bytes(hashlib.sha256(origin.encode()).digest()[:8], "big", signed=True)


class Postgres(Database):
    bytes_type = "bytea"

    def __init__(self, url: str, schema: str, log: int = 0) -> None:
        self._schema = schema
        self._log = log
        self._rows: defaultdict[tuple[str, bool], list[tuple[object, ...]]] = defaultdict(list)
        self._is_writing = False
        try:
            self._connection = _Connection.connect(url, autocommit=True, **_CONNECTION)
        except psycopg.ProgrammingError:  # its words would quote the address, password and all
            problem = "the PostgreSQL address in signer.yaml is malformed."
            raise HushtrailError(
                f"{problem} Write postgresql://USER@HOST/DB", "bad_config"
            ) from None
        except psycopg.Error as error:
            raise self._failure(error) from None
        self._connection.patience = _SILENCE_SECONDS
        self._cursor = psycopg.RawCursor(self._connection)
        self._script(f"SET search_path = {schema}; {_SESSION}")

    def every_log(self) -> list[Database]:
        logs: list[Database] = []
        for (log,) in self.run("SELECT log FROM meta WHERE name = 'origin' ORDER BY value"):
            logs.append(other := copy.copy(self))  # on the same connection, so only for reading
            other._log, other._rows = log, defaultdict(list)
        return logs

    def become_writer(self) -> bool:
        """Take the log's lock, which lasts as long as this connection. False if another has it."""
        for _ in range(_LOCK_TRIES):
            if self.value("SELECT pg_try_advisory_lock(?::bigint)", self._log):
                return True
            time.sleep(_LOCK_PAUSE)  # the server frees it only a moment after its holder has gone
        return False

    def run(self, sql: str, *values: object) -> list[Any]:
        _refuse_nul(values)
        self.collect_owed()
        with self._failures():
            self._flush()
            if not sql.startswith("SELECT"):
                self._begin()
            self._cursor.execute(_numbered(sql, self._log), values, binary=True)
            return self._cursor.fetchall() if self._cursor.description else []

    def insert(self, table: str, *values: object, if_new: bool = False) -> None:
        """Rows wait here and go together, since a round trip costs more than a record."""
        _refuse_nul(values)
        self._rows[table, if_new].append(values)

    @property
    def dirty(self) -> bool:
        return self._is_writing or bool(self._rows or self.owed)

    def commit(self) -> None:
        self.collect_owed()
        if self.dirty:
            with self._failures(), self._connection.pipeline():
                self._flush()
                self._cursor.execute("COMMIT")
            self._is_writing = False

    def _begin(self) -> None:
        if not self._is_writing:
            self._cursor.execute("BEGIN")
            self._is_writing = True

    def _flush(self) -> None:
        while self._rows:
            self._begin()
            (table, if_new), rows = self._rows.popitem()
            for start in range(0, len(rows), _ROWS_PER_INSERT):
                part = rows[start : start + _ROWS_PER_INSERT]
                sql = _insertion(table, self._log, len(part[0]), len(part), if_new)
                self._cursor.execute(sql, [value for row in part for value in row])

    def hold_still(self) -> None:
        self._script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def size(self) -> int:
        sql = """SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
            WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"""
        return int(self.value(sql) or 0)

    def shrink(self) -> None:
        """The server's autovacuum does that."""

    def close(self) -> None:
        self._connection.close()

    # The schema

    def require(self, migrations: Sequence[str]) -> None:
        if self._version(migrations) < len(migrations):
            problem = f"the schema {self._schema} is missing from PostgreSQL, or out of date."
            raise HushtrailError(f"{problem} Run `hushtrail signer migrate`.", "needs_migration")

    def migrate(self, migrations: Sequence[str], grants: str) -> bool:
        """Bring the schema up to date. Return whether the two roles exist and have their grants."""
        self._connection.patience = None  # an index on a large table takes long
        self._script("BEGIN; SELECT pg_advisory_xact_lock(hashtext('hushtrail migrate'), 0)")
        version = self._version(migrations)
        if version == 0:
            self._script(f"CREATE SCHEMA IF NOT EXISTS {self._schema}")
            self._script("CREATE TABLE version AS SELECT 0 AS number")
        for number, script in enumerate(migrations[version:], version + 1):
            self._script(f"{script} UPDATE version SET number = {number}")
        self._script("COMMIT")
        for role in (SIGNER_ROLE, READER_ROLE):
            with suppress(StorageError):  # it exists already, or this user may not make roles
                self._script(f"CREATE ROLE {role} NOLOGIN")
        found = "SELECT count(*) FROM pg_roles WHERE rolname IN (?, ?)"
        has_roles = bool(self.value(found, SIGNER_ROLE, READER_ROLE) == 2)
        if has_roles:
            self._script(grants.format(signer=SIGNER_ROLE, reader=READER_ROLE))
        return has_roles

    def _version(self, migrations: Sequence[str]) -> int:
        exists = self.value("SELECT to_regclass(?) IS NOT NULL", f"{self._schema}.version")
        version = int(self.value("SELECT number FROM version")) if exists else 0
        if version > len(migrations):
            raise too_new(f"the PostgreSQL schema {self._schema}")
        return version

    def _script(self, sql: str) -> None:
        with self._failures():
            self._connection.execute(sql.encode())

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: psycopg.Error) -> StorageError:
        """Only the first line: the details can quote a row."""
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if isinstance(error, psycopg.errors.UniqueViolation):
            cause = "another signer has written to this log"
        is_away = isinstance(error, psycopg.OperationalError | psycopg.errors.PipelineAborted)
        return StorageError("PostgreSQL", cause, "storage_away" if is_away else "storage")


def _refuse_nul(values: Sequence[object]) -> None:
    """PostgreSQL's text cannot hold one, and its refusal would fail everyone's transaction."""
    if any(type(value) is str and "\0" in value for value in values):
        raise HushtrailError("a name or time in the request holds a NUL. Remove it.", "bad_request")


@functools.lru_cache(maxsize=1024)
def _numbered(sql: str, log: int) -> bytes:
    numbers = itertools.count(1)
    sql = _PLACEHOLDER.sub(lambda found: f"${found[1] or next(numbers)}", sql)
    return sql.replace("{mine}", f"log = {log}").encode()


@functools.lru_cache(maxsize=1024)
def _insertion(table: str, log: int, columns: int, rows: int, if_new: bool) -> bytes:
    values = ", ".join([f"({log}{', ?' * columns})"] * rows)
    return _numbered(
        f"INSERT INTO {table} VALUES {values}{' ON CONFLICT DO NOTHING' * if_new}", log
    )
