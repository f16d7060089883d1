"""Gemini CLI's past chat recordings, in which the lines must also stand in for the hooks."""

import re
from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.dialect import Json, TranscriptFile, object_of, objects_of, text_of
from hushtrail.agents.gemini.chat import Chat
from hushtrail.agents.gemini.dialect import DIALECT
from hushtrail.agents.gemini.tools import result_of, tool_use
from hushtrail.agents.history import History, Reader, Thread, small_file
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE, AnyStep, Called, Message, Observe, Prompt

_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REFERENCED = "\n--- Content from referenced files ---"
_REFERENCED_FILE = re.compile(r"\nContent from @([^\n]+):\n")
_END_OF_REFERENCED = "\n--- End of content ---"
_ENDED = ("success", "error", "cancelled")


class GeminiHistory(History):
    dialect = DIALECT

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

    def reader(self, thread: Thread) -> Reader:
        return _Reader(is_subagent=thread.agent_id is not None).read


class _Reader:
    """A message is written again whenever it changes, so only what is new in it counts."""

    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._said: set[int] = set()  # hashes, since a long session's text need not stay in memory
        self._has_ended: dict[str, bool] = {}

    def read(self, line: Json) -> list[AnyStep]:
        # Older versions keep a session as one object, and `$set` can replace the whole list.
        messages = (
            objects_of(line, "messages")
            or objects_of(object_of(line, "$set"), "messages")
            or [line]
        )
        return [step for message in messages for step in self._message(message)]

    def _message(self, message: Json) -> list[AnyStep]:
        kind, steps = message.get("type"), []
        key = hash(repr([message.get(name) for name in ("id", "content", "thoughts")]))
        if kind in ("user", "gemini") and key not in self._said:
            self._said.add(key)
            steps = self._from_user(message) if kind == "user" else _from_model(message)
        for step in steps:
            step.occurred_at = text_of(message, "timestamp")
        for index, call in enumerate(objects_of(message, "toolCalls")):
            call_id = text_of(call, "id") or f"{message.get('id')}-{index}"
            steps += self._call(call_id, call, text_of(message, "timestamp"))
        return steps

    def _from_user(self, message: Json) -> list[AnyStep]:
        """Without the results that it hands back: those are in the message that made the calls."""
        parts = (text_of(part, "text") for part in objects_of(message, "content"))
        text = text_of(message, "content") or "".join(filter(None, parts))
        typed, _, referenced = text.partition(_REFERENCED)
        is_prompt = not (self._is_subagent or typed.startswith("<session_context>"))
        steps: list[AnyStep] = []
        if typed:
            steps.append(Prompt(typed) if is_prompt else Observe(typed, TRANSCRIPT_SOURCE, True))
        unnamed, *files = _REFERENCED_FILE.split(referenced.removesuffix(_END_OF_REFERENCED))
        named = [("referenced files", unnamed), *zip(files[::2], files[1::2], strict=True)]
        return steps + [Observe(body, name, trusted=False) for name, body in named if body]

    def _call(self, call_id: str, call: Json, asked_at: str | None) -> list[AnyStep]:
        if self._has_ended.get(call_id):
            return []
        use = tool_use(call_id, text_of(call, "name") or "", call.get("args", {}))
        is_known = call_id in self._has_ended
        steps: list[AnyStep] = [] if is_known else [Called(use, occurred_at=asked_at)]
        status = call.get("status")
        self._has_ended[call_id] = status in _ENDED
        if status in _ENDED:
            result = result_of(use.tool, call.get("result")).of(use)
            if status != "success":
                result.outcome = "failed" if status == "error" else "rejected"
            result.occurred_at = text_of(call, "timestamp") or asked_at
            result.child_agent_id = text_of(call, "agentId")
            steps.append(result)
        return steps


def _from_model(message: Json) -> list[AnyStep]:
    steps = Chat().read([message], TranscriptFile(""))
    return [step for step in steps if isinstance(step, Message)]


HISTORY = GeminiHistory()
