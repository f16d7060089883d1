"""A tool call in the vocabulary that all agents share."""

from collections.abc import Mapping
from typing import Any

import msgspec

_NAMES_BY_KIND = {
    "shell": "bash shell sh terminal exec exec_command execute_command run_command "
    "run_shell_command run_terminal_cmd local_shell shell_command powershell monitor",
    "read": "read read_file view_file notebookread read_many_files",
    "write": "write write_file create_file",
    "edit": "edit multiedit notebookedit edit_file replace str_replace apply_patch patch",
    "search": "search grep glob ls list_directory list_files search_file_content websearch "
    "web_search",
    "fetch": "fetch webfetch web_fetch fetch_url http_get http_request",
    "subagent": "subagent agent task",
    "mcp": "mcp",
}
_KINDS = {
    name.replace("_", ""): kind for kind, names in _NAMES_BY_KIND.items() for name in names.split()
}


class Call(msgspec.Struct, frozen=True):
    """`tool` is the agent's own name for it; `args` are unscrubbed, under Claude Code's names."""

    tool: str
    kind: str
    args: Mapping[str, Any]
    cwd: str
    untrusted: frozenset[str] = frozenset()  # kinds of its values that came from untrusted content


def kind_of(tool: str) -> str:
    """Return the kind of a Claude Code tool, or of a tool with an obvious name."""
    name = tool.lower()
    if name.startswith("mcp__"):
        return "mcp"
    return _KINDS.get(name.replace("_", "").replace("-", ""), "other")
