"""Codex's tools and their results, under the names of its hooks and of its rollouts."""

import re
import shlex
from typing import Any

from hushtrail.agents.dialect import number_of
from hushtrail.agents.tools import Result, Tool, exited, joined, object_in, translate
from hushtrail.protocol.steps import ToolUse

_SHELL = Tool("shell", {"cmd": "command", "timeout_ms": "timeout", "working_directory": "workdir"})
_SPAWN = Tool("subagent", {"message": "prompt", "agent_type": "subagent_type"})
_TOOLS = {
    **dict.fromkeys(("Bash", "exec_command", "shell", "shell_command", "local_shell"), _SHELL),
    "container.exec": _SHELL,
    "write_stdin": Tool("other"),
    "exec": Tool("other"),  # code mode's JavaScript; the tools that it calls are calls of their own
    "apply_patch": Tool("edit", {"input": "patch", "command": "patch"}),
    "view_image": Tool("read", {"path": "file_path"}),
    "web_search": Tool("search"),
    "spawn_agent": _SPAWN,
    "collaborationspawn_agent": _SPAWN,
}
_FREE_TEXT = {"apply_patch": "patch", "exec": "code"}
_SHELL_PROGRAM = re.compile(r"(?:.*/)?(?:ba|z|da)?sh")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process (?:exited|running)|Original token count"
    r"|Total output lines|Script (?:completed|failed|running))\b[^\n]{0,80}\n){1,8}Output:\n?"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)


def tool_use(call_id: str, name: str, args: Any) -> ToolUse:
    """`args` is an object, the JSON text of one, or the free text of a patch or of code."""
    args = object_in(args)
    if isinstance(args, str) and name in _FREE_TEXT:
        args = {_FREE_TEXT[name]: args}
    use = translate(call_id, name, args, _TOOLS.get(name))
    if use.kind == "shell" and isinstance(use.args, dict) and "command" in use.args:
        use.args["command"] = _command_line(use.args["command"])
    return use


def _command_line(command: Any) -> Any:
    """A rollout has a list of words, which is mostly a shell that is given one line."""
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        return command
    if len(command) == 3 and _SHELL_PROGRAM.fullmatch(command[0]) and command[1] in ("-c", "-lc"):
        return command[2]
    return shlex.join(command)


def result_of(output: Any) -> Result:
    """Open what the model was given: a header above `Output:`, or JSON with an `output`.

    A hook's `Bash` response is the bare output already, and must not be passed through here.
    """
    text = joined(output)
    if isinstance(text, str) and (header := _HEADER.match(text)):
        code = _EXIT_CODE.search(header[0])
        return exited(text[header.end() :], int(code[1]) if code else None)
    envelope = object_in(text)
    if isinstance(envelope, dict) and isinstance(envelope.get("output"), str):
        details = envelope.get("metadata", envelope)
        if isinstance(details, dict) and "exit_code" in details:
            return exited(envelope["output"], number_of(details, "exit_code"))
    return Result(text)
