"""Read a session in an agent's SQLite file as a transcript, under the path FILE/SESSION."""

import errno
import io
import json
import sqlite3
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast
from urllib.parse import quote, unquote

from hushtrail.agents import modules_named
from hushtrail.agents.dialect import Json
from hushtrail.evidence.times import stamp

_MAGIC = b"SQLite format 3\0"


class Layout(NamedTuple):
    """What an agent's `database` module provides, as LAYOUT."""

    tables: frozenset[str]  # by which its file is known
    sessions: str  # a query for their ids
    lines: Callable[[sqlite3.Connection, str], Iterator[Json]]  # later ones must only add to these


def sessions_in(path: Path) -> list[Path]:
    """There are none unless this is an agent's database."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return []
    with _connected(path) as (database, layout):
        rows = database.execute(layout.sessions) if layout else ()
        return [path / quote(str(row[0]), safe="") for row in rows]


def timed(line: Json, seconds: object) -> Json:
    """With its time in the form that transcripts have, if this is one."""
    is_time = isinstance(seconds, int | float) and 0 < seconds < 2**37
    return {"timestamp": stamp(cast(float, seconds)), **line} if is_time else line


def is_session(path: Path) -> bool:
    return path.parent.is_file()


def opened(session: Path) -> BinaryIO:
    return io.BufferedReader(_Text(_lines(session)))


def _lines(session: Path) -> Generator[bytes, None, None]:
    with _connected(session.parent) as (database, layout):
        for line in layout.lines(database, unquote(session.name)) if layout else ():
            yield json.dumps(line, default=str).encode() + b"\n"


@contextmanager
def _connected(path: Path) -> Iterator[tuple[sqlite3.Connection, Layout | None]]:
    # Even a reader would leave a log beside a file that has none.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda text: text.decode(errors="replace")
            tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
            layouts = (module.LAYOUT for module in modules_named("database"))
            yield database, next((each for each in layouts if each.tables <= tables), None)
    except sqlite3.Error:
        raise OSError(errno.EINVAL, "Damaged, locked, or a database of another version") from None


class _Text(io.RawIOBase):
    def __init__(self, lines: Generator[bytes, None, None]) -> None:
        self._lines, self._rest = lines, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._lines, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        self._lines.close()
        super().close()
