"""Copilot CLI's tools and their results."""

import re
from typing import Any

from hushtrail.agents.tools import Result, Tool, exited, translate
from hushtrail.protocol.steps import ToolUse

_FILE = {"path": "file_path"}
_EDIT = _FILE | {"old_str": "old_string", "new_str": "new_string", "file_text": "content"}
_TOOLS = {
    **dict.fromkeys(("bash", "powershell", "local_shell"), Tool("shell")),
    **dict.fromkeys(("write_bash", "write_powershell"), Tool("shell", {"input": "command"})),
    **dict.fromkeys(("grep", "rg", "glob", "web_search"), Tool("search")),
    "view": Tool("read", _FILE),
    "create": Tool("write", _EDIT),
    "edit": Tool("edit", _EDIT),
    "apply_patch": Tool("edit", {"input": "patch"}),
    "web_fetch": Tool("fetch"),
    "task": Tool("subagent"),
}
# Its hooks are told Claude Code's names, and its transcript has its own.
_OWN_NAMES = {
    "Bash": "bash",
    "Read": "view",
    "Write": "create",
    "Edit": "edit",
    "Grep": "grep",
    "Glob": "glob",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "AskUserQuestion": "ask_user",
    "TodoWrite": "update_todo",
    "Agent": "task",
}
_EXIT_CODE = re.compile(r"\n?<(?:shellId: \S{1,80} completed|exited) with exit code (-?\d{1,9})>\Z")


def tool_use(call_id: str, name: str, args: Any) -> ToolUse:
    name = _OWN_NAMES.get(name, name)
    if name in ("edit", "apply_patch"):
        args = {"input": args} if isinstance(args, str) else args
        is_patch = isinstance(args, dict) and args.keys() & {"input", "patch"}
        name = "apply_patch" if is_patch else name
    return translate(call_id, name, args, _TOOLS.get(name))


def success_of(use: ToolUse, text: Any) -> Result:
    """It calls any command that started a success. Only the last line has the exit code."""
    if use.kind != "shell":
        return Result(text, outcome="ok")
    ending = _EXIT_CODE.search(text, max(0, len(text) - 200)) if isinstance(text, str) else None
    return exited(text[: ending.start()], int(ending[1])) if ending else Result(text)
