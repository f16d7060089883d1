"""Where Claude Code keeps its transcripts, and whose each is."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from hushtrail.agents.claude_code.dialect import DIALECT
from hushtrail.agents.claude_code.transcript import Transcript
from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.history import History, Reader, Thread, small_file
from hushtrail.agents.lines import parse

_LARGEST_OUTPUT = 16 * 1024 * 1024


class ClaudeCodeHistory(History):
    dialect = DIALECT

    def folders(self) -> list[Path]:
        return [self.dialect.user_folder() / "projects"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        thread = first = None
        for line in head:
            session = text_of(line, "sessionId")
            if not session or "type" not in line:
                continue
            if not isinstance(line.get("message"), dict):
                thread = thread or Thread(session)
                continue
            first, cwd = first or line, text_of(line, "cwd")
            if line.get("isSidechain") is True and (agent_id := text_of(line, "agentId")):
                return Thread(session, agent_id, _agent_type(path), cwd)
            # Another session's lines mean a renamed file, unless they were carried over.
            is_own = path.stem.endswith(session)
            if is_own or not (thread and thread.cwd):
                carried = first["sessionId"] if first["sessionId"] != session else None
                source = text_of(object_of(first, "forkedFrom"), "sessionId") or carried
                thread = Thread(session, cwd=cwd, forked_from=source)
                thread.first_id = text_of(first, "uuid")
            if is_own:
                break
        return thread

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        return [*path.with_suffix("").rglob("*.jsonl"), *path.parent.glob("agent-*.jsonl")]

    def reader(self, path: Path, thread: Thread) -> Reader:
        folder = next((p.parent for p in path.parents[:3] if p.name == "subagents"), None)
        saved_output = partial(_saved_output, folder or path.with_suffix(""))
        return Transcript(thread.agent_id, thread.subagents, saved_output)


def _agent_type(path: Path) -> str | None:
    return text_of(parse(small_file(path.with_suffix(".meta.json"))) or {}, "agentType")


def _saved_output(folder: Path, name: str) -> str:
    """Only from the session's own folder: a transcript must not make us read any file it likes."""
    path = folder / "tool-results" / name
    return (
        "" if os.path.islink(path) else small_file(path, _LARGEST_OUTPUT).decode(errors="replace")
    )


HISTORY = ClaudeCodeHistory()
