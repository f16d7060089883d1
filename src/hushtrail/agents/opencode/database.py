"""A session in opencode's database, as lines: its own row, then its messages' parts."""

import sqlite3
from collections.abc import Iterator

from hushtrail.agents.databases import Layout, timed
from hushtrail.agents.dialect import Json, number_of, object_of, text_of
from hushtrail.agents.tools import object_in

HEADER = "opencode.session"

_ANCESTORS = """WITH RECURSIVE line(id, parent_id) AS (
    SELECT id, parent_id FROM session WHERE id = ?
    UNION SELECT session.id, session.parent_id FROM session JOIN line ON session.id = line.parent_id
) SELECT coalesce(parent_id, id) FROM line
WHERE parent_id IS NULL OR parent_id NOT IN (SELECT id FROM line)"""
_PARTS = """SELECT message.data, part.data, part.id
FROM message JOIN part ON message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id"""


def lines_of(message: Json, part: Json) -> Iterator[Json]:
    """opencode updates a part in place, so this gives only what is final: a call, then its end."""
    common = {"role": message.get("role"), "model": message.get("modelID")}
    state = object_of(part, "state")
    time = object_of(state or part, "time")
    created = number_of(object_of(message, "time"), "created") or 0
    start, end = number_of(time, "start") or created, number_of(time, "end")
    if part.get("type") == "tool" and state.get("status") != "pending":
        call = {key: part.get(key) for key in ("type", "tool", "callID")}
        call["state"] = {"input": state.get("input")}
        yield timed(common | {"part": call}, start / 1000)
        if state.get("status") in ("completed", "error"):
            final = {key: value for key, value in state.items() if key != "time"}
            yield timed(common | {"part": call | {"state": final}}, (end or start) / 1000)
    elif part.get("type") in ("text", "reasoning", "compaction", "step-finish"):
        is_over = "completed" in object_of(message, "time") or message.get("role") == "user"
        if end or is_over:
            yield timed(common | {"part": part}, start / 1000)


def _lines(database: sqlite3.Connection, session: str) -> Iterator[Json]:
    for row in map(dict, database.execute("SELECT * FROM session WHERE id = ?", [session])):
        root = next((found[0] for found in database.execute(_ANCESTORS, [session])), session)
        header = {"type": HEADER, "id": session, "root": root, "directory": row.get("directory")}
        header["agent"] = text_of(row, "agent") if root != session else None
        yield timed(header, (number_of(row, "time_created") or 0) / 1000)
    for *texts, part_id in database.execute(_PARTS, [session]):
        message, part = map(object_in, texts)
        if isinstance(message, dict) and isinstance(part, dict):
            yield from lines_of(message, part | {"id": part_id})


LAYOUT = Layout(frozenset({"session", "message", "part"}), "SELECT id FROM session", _lines)
