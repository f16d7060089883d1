"""A session in Hermes's state.db, as lines: its own row, then one for each message."""

import sqlite3
from collections.abc import Iterator

from hushtrail.agents.databases import Layout, timed
from hushtrail.agents.dialect import Json

HEADER = "hermes.session"

# An older file lacks some of these columns.
_SESSION = ("id", "source", "parent_session_id", "cwd", "model")
_MESSAGE = ("role", "content", "tool_call_id", "tool_calls", "tool_name", "reasoning")


def _lines(database: sqlite3.Connection, session: str) -> Iterator[Json]:
    for row in map(dict, database.execute("SELECT * FROM sessions WHERE id = ?", [session])):
        fields = {name: row.get(name) for name in _SESSION}
        yield timed({"type": HEADER, **fields}, row.get("started_at"))
    query = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
    for row in map(dict, database.execute(query, [session])):
        yield timed({name: row[name] for name in _MESSAGE if row.get(name)}, row.get("timestamp"))


LAYOUT = Layout(
    frozenset({"sessions", "messages", "schema_version"}), "SELECT id FROM sessions", _lines
)
