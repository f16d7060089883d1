"""Where Copilot CLI keeps its sessions, and whose each is."""

from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.copilot.dialect import DIALECT
from hushtrail.agents.copilot.transcript import Transcript
from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.history import History, Reader, Thread


class CopilotHistory(History):
    dialect = DIALECT

    def folders(self) -> list[Path]:
        return [self.dialect.user_folder() / "session-state"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        first = next(iter(head), {})
        start = object_of(first, "data")
        if first.get("type") != "session.start" or not text_of(start, "sessionId"):
            return None
        context = object_of(start, "context")
        facts = {"commit": text_of(context, "headCommit"), "model": text_of(start, "selectedModel")}
        return Thread(start["sessionId"], cwd=text_of(context, "cwd"), facts=facts)

    def reader(self, path: Path, thread: Thread) -> Reader:
        return Transcript()


HISTORY = CopilotHistory()
