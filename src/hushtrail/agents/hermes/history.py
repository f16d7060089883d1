"""Hermes's past sessions. A subagent's is a run of its own, as it is with hooks."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hushtrail.agents import unhooked
from hushtrail.agents.dialect import Json, number_of, object_of, objects_of, text_of
from hushtrail.agents.hermes.database import HEADER
from hushtrail.agents.hermes.dialect import DIALECT
from hushtrail.agents.hermes.events import input_of, result_of, tool_use
from hushtrail.agents.history import History, Reader, Thread
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import identity_of, joined, object_in
from hushtrail.protocol.plain import parse_json
from hushtrail.protocol.steps import AnyStep, Called, Message, ToolUse

_JSON_CONTENT = "\0json:"
_PARTS = {"reasoning": "reasoning", "content": "text", "tool_calls": "tool_use"}


class _Rows(Reader):
    """A compaction writes the messages that it keeps once more."""

    def __init__(self) -> None:
        self._is_subagent = False
        self._open: Recent[ToolUse] = Recent()
        self._seen: set[int] = set()

    def read(self, line: Json) -> list[AnyStep]:
        content = line.get("content")
        if isinstance(content, str) and content.startswith(_JSON_CONTENT):
            content = joined(_decoded(content.removeprefix(_JSON_CONTENT)))
        match line.get("role") or line.get("type"):
            case "user" if self._is_first(hash(str(line))):
                return [input_of(content, is_subagent=self._is_subagent)]
            case "assistant" if self._is_first(hash(str(line))):
                return self._message(
                    line | {"content": content, "tool_calls": _decoded(line.get("tool_calls"))}
                )
            case "tool" if use := self._open.pop(text_of(line, "tool_call_id") or "", None):
                return [*_unlisted(use, content), result_of(use, content).of(use)]
            case kind if kind == HEADER:
                self._is_subagent = line.get("source") == "subagent"
        return []

    def _is_first(self, identity: int) -> bool:
        is_first = identity not in self._seen
        self._seen.add(identity)
        return is_first

    def _message(self, row: Json) -> list[AnyStep]:
        calls = tuple(map(_tool_use, objects_of(row, "tool_calls")))
        new = [use for use in calls if self._is_first(identity_of(use))]
        if calls and not new:
            return []
        self._open.update({use.call_id: use for use in new})
        parts = tuple(part for column, part in _PARTS.items() if row.get(column))
        return [Message(row, parts, calls), *map(Called, new)]


def _decoded(text: Any) -> Any:
    with suppress(ValueError):
        return parse_json(text.encode(errors="replace")) if isinstance(text, str) else text
    return text


def _tool_use(call: Json) -> ToolUse:
    function = object_of(call, "function") or call
    return tool_use(text_of(call, "id"), text_of(function, "name"), function.get("arguments"))


def _unlisted(use: ToolUse, content: Any) -> list[AnyStep]:
    """Of the calls that a script made, Hermes keeps only the number."""
    envelope = object_in(content) if use.tool == "execute_code" else None
    missed = number_of(envelope, "tool_calls_made") if isinstance(envelope, dict) else None
    return [unhooked.gap(missed, None)] if missed else []


class HermesHistory(History):
    dialect = DIALECT
    file_names = (r"state\.db",)

    def folders(self) -> list[Path]:
        folder = self.dialect.user_folder()
        return [folder / "state.db", *sorted(folder.glob("profiles/*/state.db"))]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        header = next(iter(head), {})
        if header.get("type") != HEADER or not text_of(header, "id"):
            return None
        thread = Thread(header["id"], cwd=text_of(header, "cwd"))
        thread.facts["model"] = text_of(header, "model")
        if header.get("source") != "subagent":
            thread.forked_from = text_of(header, "parent_session_id")
        return thread

    def reader(self, path: Path, thread: Thread) -> Reader:
        return _Rows()


HISTORY = HermesHistory()
