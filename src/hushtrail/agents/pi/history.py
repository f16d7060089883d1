"""Where Pi keeps its sessions, and what each holds. Abandoned branches happened too."""

import os
from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.dialect import Json, number_of, object_of, objects_of, text_of
from hushtrail.agents.history import History, Reader, Thread
from hushtrail.agents.pi.dialect import DIALECT
from hushtrail.agents.pi.messages import message_of, result_of, tool_use, user_command
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import Result, joined
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Called,
    Note,
    Observe,
    Outcome,
    Prompt,
    ToolUse,
)

_NESTED_OUTCOMES: dict[str | None, Outcome] = {"ok": "ok", "error": "failed"}


class _Entries(Reader):
    def __init__(self) -> None:
        self._calls: Recent[ToolUse] = Recent()

    def read(self, line: Json) -> list[AnyStep]:
        message = object_of(line, "message")
        match message.get("role") or line.get("type"):
            case "user":
                return [Prompt(joined(message.get("content")))]
            case "assistant":
                said = message_of(message)
                said.model = text_of(message, "model")
                self._calls.update({use.call_id: use for use in said.calls})
                return [said, *map(Called, said.calls)]
            case "toolResult":
                call_id = text_of(message, "toolCallId") or ""
                use = self._calls.pop(call_id, tool_use(call_id, text_of(message, "toolName"), {}))
                return [*_nested(message), result_of(use, message).of(use)]
            case "bashExecution":
                name = text_of(line, "id") or number_of(message, "timestamp")
                return [*user_command(f"user-{name}", message)]
            case "custom_message":
                return [Observe(joined(line.get("content")), TRANSCRIPT_SOURCE, trusted=True)]
            case "compaction":
                return [Note("context.compacted")]
        return []


def _nested(result: Json) -> Iterable[AnyStep]:
    """The calls that a script made. Pi keeps no result of theirs."""
    for call in objects_of(object_of(result, "nestedCalls"), "calls"):
        use = tool_use(text_of(call, "id"), text_of(call, "name"), call.get("arguments", {}))
        outcome = _NESTED_OUTCOMES.get(text_of(call, "status"), "no_result")
        yield from (Called(use), Result(call.get("error"), outcome=outcome).of(use))


class PiHistory(History):
    dialect = DIALECT

    def folders(self) -> list[Path]:
        moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
        return [Path(moved).expanduser() if moved else self.dialect.user_folder() / "sessions"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        header = next(iter(head), {})
        if header.get("type") != "session" or not (text_of(header, "id") and "cwd" in header):
            return None
        source = Path(text_of(header, "parentSession") or "").stem.partition("_")[2]
        return Thread(header["id"], cwd=text_of(header, "cwd"), forked_from=source or None)

    def reader(self, path: Path, thread: Thread) -> Reader:
        return _Entries()


HISTORY = PiHistory()
