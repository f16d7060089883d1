"""opencode's past sessions: those in its database, and what `opencode export` prints."""

from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.databases import timed
from hushtrail.agents.dialect import Json, folder_from, number_of, object_of, objects_of, text_of
from hushtrail.agents.history import History, Reader, Thread
from hushtrail.agents.opencode.database import HEADER, lines_of
from hushtrail.agents.opencode.dialect import DIALECT
from hushtrail.agents.opencode.tools import tool_use
from hushtrail.agents.unhooked import may_inline_dotenv
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE, AnyStep, Called, Complete, Note, Observe


class _Parts(Reader):
    """Each part is given to the dialect as the plugin would have sent it."""

    def __init__(self, agent_id: str | None) -> None:
        self._agent_id = agent_id

    def read(self, line: Json) -> list[AnyStep]:
        exported = [
            each
            for message in objects_of(line, "messages")
            for part in objects_of(message, "parts")
            for each in lines_of(object_of(message, "info"), part)
        ]
        steps: list[AnyStep] = []
        for each in exported or [line]:
            for step in self._steps(object_of(each, "part"), each.get("role")):
                step.model, step.occurred_at = text_of(each, "model"), text_of(each, "timestamp")
                steps.append(step)
        return steps

    def _steps(self, part: Json, role: object) -> list[AnyStep]:
        state = object_of(part, "state")
        match part.get("type"), state.get("status"):
            case None, _:
                return []
            case "compaction", _:
                return [Note("context.compacted")]
            case "tool", None:
                call_id, name = text_of(part, "callID") or "", text_of(part, "tool") or ""
                return [Called(tool_use(call_id, name, state.get("input")))]
            case "tool", "completed":
                call = part | {"args": state.get("input")}
                return self._sent("tool.execute.after", input=call, output=state)
            case "text", _ if part.get("synthetic"):
                text = part.get("text")
                return [Observe(text, TRANSCRIPT_SOURCE, True, may_inline_dotenv(text))]
            case "text", _ if role == "user":
                return self._sent("chat.message", output={"parts": [part]})
        return self._sent("message.part.updated", part=part)

    def _sent(self, event: str, **fields: Json) -> list[AnyStep]:
        payload = {"hook_event_name": event, "agent_id": self._agent_id, **fields}
        steps = DIALECT.parse_event(payload).steps
        for step in steps:
            if isinstance(step, Complete):
                step.second_hand = False
        return steps


class OpencodeHistory(History):
    dialect = DIALECT
    file_names = (r"ses_.*\.json", r"opencode.*\.db")

    def folders(self) -> list[Path]:
        folder = folder_from("XDG_DATA_HOME", ".local/share") / "opencode"
        return sorted(folder.glob("opencode*.db")) or [folder / "opencode.db"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        header = next(iter(head), {})
        info, ended = object_of(header, "info"), None
        if "messages" in header and (text_of(info, "id") or "").startswith("ses_"):
            header = info | {"root": text_of(info, "parentID") or info["id"]}
            updated = number_of(object_of(info, "time"), "updated") or 0
            ended = timed({}, updated / 1000).get("timestamp")
        elif header.get("type") != HEADER:
            return None
        own, root = text_of(header, "id"), text_of(header, "root")
        agent_id, agent_type = (None, None) if own == root else (own, text_of(header, "agent"))
        return Thread(root, agent_id, agent_type, text_of(header, "directory"), ended=ended)

    def reader(self, path: Path, thread: Thread) -> Reader:
        return _Parts(thread.agent_id)


HISTORY = OpencodeHistory()
