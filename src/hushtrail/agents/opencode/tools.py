"""opencode's tools and their results."""

import re
from typing import Any

from hushtrail.agents.dialect import Json, number_of, object_of, text_of
from hushtrail.agents.tools import Result, Tool, exited, joined, translate
from hushtrail.protocol.steps import ToolUse

_FILE = {"filePath": "file_path"}
_EDIT = {"oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}
_TOOLS = {
    "bash": Tool("shell"),
    "read": Tool("read", _FILE),
    "write": Tool("write", _FILE),
    "edit": Tool("edit", _FILE | _EDIT),
    "multiedit": Tool("edit", _FILE),
    "patch": Tool("edit", {"patchText": "patch"}),
    "apply_patch": Tool("edit", {"patchText": "patch"}),
    "glob": Tool("search"),
    "grep": Tool("search", {"include": "glob"}),
    "list": Tool("search"),
    "lsp": Tool("search", _FILE),
    "websearch": Tool("search"),
    "codesearch": Tool("search"),
    "webfetch": Tool("fetch"),
    "task": Tool("subagent"),
    **dict.fromkeys(("todowrite", "todoread", "skill", "question", "invalid"), Tool("other")),
}
_TASK_RESULT = re.compile(r"<task [^\n]*\n<task_result>\n(.*)\n</task_result>\n</task>", re.DOTALL)


def tool_use(call_id: str, name: str, args: Any) -> ToolUse:
    """An MCP tool is named SERVER_TOOL, with nothing else to mark it."""
    unknown = Tool("mcp") if "_" in name and not name.startswith("plan_") else None
    return translate(call_id, name, args, _TOOLS.get(name, unknown))


def result_of(name: str, envelope: Json) -> Result:
    details = object_of(envelope, "metadata")
    text = envelope.get("output", joined(envelope.get("content", envelope)))
    if name == "bash":
        return exited(text, number_of(details, "exit"))
    if name == "read":  # without its line numbers
        text = text_of(object_of(details, "display"), "text") or text
    if name == "task" and isinstance(text, str) and (found := _TASK_RESULT.fullmatch(text)):
        text = found[1]
    return Result(text, outcome="failed" if envelope.get("isError") is True else "ok")
