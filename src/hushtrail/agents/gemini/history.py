"""Where Gemini CLI keeps its chat recordings, and whose each is."""

import re
from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.dialect import Json, text_of
from hushtrail.agents.gemini.dialect import DIALECT
from hushtrail.agents.gemini.transcript import Transcript
from hushtrail.agents.history import History, Reader, Thread, small_file

_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class GeminiHistory(History):
    dialect = DIALECT
    file_names = (r"session-.*\.json",)

    def folders(self) -> list[Path]:
        projects = self.dialect.user_folder() / "tmp"
        return sorted(projects.glob("*/chats")) or [projects / "*" / "chats"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        header = next((line for line in head if "sessionId" in line), {})
        own = text_of(header, "sessionId")
        if own is None or "projectHash" not in header:
            return None
        if header.get("kind") == "subagent":
            folder = path.parent.name
            return Thread(folder if _SESSION_ID.fullmatch(folder) else None, own)
        root = small_file(path.parent.parent / ".project_root").decode(errors="replace").strip()
        ended = text_of(header, "lastUpdated") if "messages" in header else None
        return Thread(own, cwd=root or None, ended=ended)

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        return (path.parent / session).glob("*.json*") if _SESSION_ID.fullmatch(session) else ()

    def reader(self, path: Path, thread: Thread) -> Reader:
        return Transcript(is_subagent=thread.agent_id is not None)


HISTORY = GeminiHistory()
