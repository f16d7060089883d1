"""opencode and Hermes keep their sessions in SQLite."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.importing.transcripts import CAPTURES
from tests.support.local import secret

HERMES_TABLES = """
CREATE TABLE schema_version (version);
CREATE TABLE sessions (id, source, started_at);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_call_id, tool_calls,
    timestamp);
INSERT INTO sessions VALUES ('chat/1', 'cli', 1798000000);
"""


def opencode_rows(name):
    text = (CAPTURES / "opencode" / name / "opencode-db.jsonl").read_text()
    return [json.loads(line) for line in text.split("\n") if line]


def write_opencode(path, rows):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode=WAL")
        for row in map(dict, rows):
            table = row.pop("table")
            values = [json.dumps(v) if isinstance(v, dict) else v for v in row.values()]
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)


def add_to_hermes(path, *messages):
    is_new = not path.exists()
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(HERMES_TABLES if is_new else "")
        insert = "INSERT INTO messages VALUES (NULL, 'chat/1', ?, ?, ?, ?, 1798000000 + ?)"
        database.executemany(insert, messages)


def terminal(call_id, command, second, **result):
    function = {"name": "terminal", "arguments": json.dumps({"command": command})}
    asked = ("assistant", "", None, json.dumps([{"id": call_id, "function": function}]), second)
    return asked, ("tool", json.dumps(result), call_id, None, second + 0.5)


def test_an_opencode_subagent_joins_its_session_and_the_folder_is_left_as_it_was(ledger):
    write_opencode(path := ledger.folder / "opencode.db", opencode_rows("subagent"))
    before = path.read_bytes()
    assert ledger.imports() == [None, None]
    assert len(ledger.local.runs()) == len(ledger.prompts()) == 1
    calls = ledger.calls()
    assert calls[0] == "ls colours.txt: ok" and calls[2].startswith("wc -l colours.txt: by ses_")
    assert ledger.imports(path) == ["up_to_date"] * 2
    assert [path] == list(ledger.folder.iterdir()) and path.read_bytes() == before


def test_an_opencode_call_that_was_running_gets_its_result_later(ledger):
    rows = opencode_rows("basic")
    at = next(i for i, row in enumerate(rows) if row.get("data", {}).get("type") == "tool")
    state = {"status": "running", **{k: rows[at]["data"]["state"][k] for k in ("input", "time")}}
    running = rows[at] | {"data": rows[at]["data"] | {"state": state}}
    write_opencode(path := ledger.folder / "opencode.db", [*rows[:at], running])
    ledger.imports()
    write_opencode(path, rows)
    ledger.imports()
    assert not ledger.events("transcript.rewritten") and len(ledger.prompts()) == 1
    assert ledger.calls()[0] == "echo hello from the rig: ok"
    assert "echo no build folder >&2; exit 3: failed 3" in ledger.calls()
    assert "canary-7f3k" not in ledger.local.everything(*(r.run_id for r in ledger.local.runs()))


@pytest.mark.parametrize("indent", [None, 2])
def test_what_opencode_exports_is_read_too(ledger, indent):
    session, *rows = opencode_rows("basic")
    messages = [
        {
            "info": row["data"],
            "parts": [r["data"] for r in rows if r.get("message_id") == row["id"]],
        }
        for row in rows
        if row["table"] == "message"
    ]
    info = {"id": session["id"], "directory": session["directory"]}
    text = json.dumps({"info": info, "messages": messages}, indent=indent)
    (ledger.folder / f"{session['id']}.json").write_text(text)
    assert ledger.imports() == [None]
    assert [call.rpartition(": ")[2] for call in ledger.calls()] == ["ok", "failed 3", *["ok"] * 3]


def test_hermes_repeats_nothing_after_a_compaction(ledger):
    path, planted = ledger.folder / "state.db", secret()
    first = [("user", '\0json:[{"type": "text", "text": "Go."}]', None, None, 1)]
    first += terminal("c1", "env", 2, output=f"A={planted}", exit_code=0)
    add_to_hermes(path, *first)
    ledger.imports()
    add_to_hermes(
        path,
        *first,
        *terminal("c2", "make", 3, output="", exit_code=-1, error="Denied.", status="blocked"),
        *terminal("c3", "sleep 9", 4, output="\n[Command interrupted]", exit_code=130),
        ("user", "[IMPORTANT: Background process p1 completed]", None, None, 5),
    )
    ledger.imports()
    assert ledger.calls() == ["env: ok", "make: rejected", "sleep 9: interrupted 130"]
    assert ledger.prompts() == ["Go."]
    assert planted not in ledger.local.everything(*(run.run_id for run in ledger.local.runs()))


def test_a_damaged_or_foreign_database_is_named(ledger):
    add_to_hermes(path := ledger.folder / "state.db")
    path.write_bytes(path.read_bytes()[:200])
    assert ledger.imports() == ["unreadable"]
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE other (a)")
    assert ledger.imports() == ["not_a_transcript"]
