"""Codex's tools and their results, under the names of its hooks and of its rollouts."""

import re
import shlex
from typing import Any

from hushtrail.agents.dialect import number_of
from hushtrail.agents.tools import Result, Tool, exited, joined, object_in, translate
from hushtrail.protocol.steps import Outcome, ToolUse

HOSTED = ("web_search", "web_open", "image_generation")  # the provider runs these, with no hook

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
    "web_open": Tool("fetch"),
    "spawn_agent": _SPAWN,
    "collaborationspawn_agent": _SPAWN,
}
_FREE_TEXT = {"apply_patch": "patch", "exec": "code"}
_SHELL_PROGRAM = re.compile(r"(?:.*/)?(?:ba|z|da)?sh")
_HEADER = re.compile(
    r"(?:Command: .*?\n(?=Chunk ID: |Wall time: ))?"  # it can have several lines
    r"((?:(?:Chunk ID|Wall time|Exit code|Process (?:exited|running)|Original token count"
    r"|Total output lines|Script (?:completed|failed|running|terminated))\b[^\n]{0,80}\n){1,8})"
    r"Output:\n?",
    re.DOTALL,
)
_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S+)", re.M)
_SCRIPT_ENDS: dict[str, Outcome] = {"Script failed": "failed", "Script terminated": "interrupted"}
# Codex's own words, in place of a tool's output.
_VERDICTS: dict[Outcome, re.Pattern[str]] = {
    "interrupted": re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user|\Z)"),
    "rejected": re.compile(
        r"(?:exec command |patch )?rejected(?: by |:)|user (?:rejected|cancelled) MCP tool call"
        r"|automatic approval review denied|(?:Command|Tool call) blocked by PreToolUse hook"
        r"|approval policy is \w+; reject|\w+ failed[^\n]*?[ (\"]Rejected\("
    ),
    "failed": re.compile(
        r"(?:[\w/]+ ){1,2}failed(?::| for )|failed (?:to|in sandbox)|execution error:"
        r"|unsupported (?:custom tool )?call|unable to (?:locate|process) image|tool call error"
        r"|\w+ is unavailable in|invalid agent id|agent with id \S+ not found|err(?:or)?: "
    ),
}
_SANDBOXED_CODE = re.compile(r"ExecToolCallOutput \{ exit_code: (-?\d{1,9})")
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
    text = _text_in(output)
    if isinstance(text, str) and (header := _HEADER.match(text)):
        code, body = _EXIT_CODE.search(header[1]), text[header.end() :]
        if outcome := _SCRIPT_ENDS.get(header[1].partition("\n")[0]):
            return Result(body, None, outcome)
        return exited(body, int(code[1]) if code else None)
    envelope = object_in(text)
    if isinstance(envelope, dict) and isinstance(envelope.get("output"), str):
        details = envelope.get("metadata", envelope)
        if isinstance(details, dict) and "exit_code" in details:
            return exited(envelope["output"], number_of(details, "exit_code"))
    for outcome, words in _VERDICTS.items():
        if isinstance(text, str) and words.match(text):
            code = _SANDBOXED_CODE.search(text)
            return Result(text, int(code[1]) if code else None, outcome)
    return Result(text)


def running_as(output: Any) -> str | None:
    """The id under which a command or a script goes on, if this is only its first output."""
    text = _text_in(output)
    header = _HEADER.match(text) if isinstance(text, str) else None
    running = _RUNNING.search(header[1]) if header else None
    return running[1] if running else None


def _text_in(output: Any) -> Any:
    is_wrapped = isinstance(output, dict) and output.keys() == {
        "content",
        "success",
    }  # in the first rollouts
    return joined(output["content"] if is_wrapped else output)
