"""Gemini CLI's tools and their results."""

import re
from typing import Any

from hushtrail.agents.tools import Result, Tool, exited, joined, put, translate
from hushtrail.protocol.steps import ToolUse

_SHELL = "run_shell_command"
_GREP = Tool("search", {"dir_path": "path", "include": "glob", "include_pattern": "glob"})
_TOOLS = {
    _SHELL: Tool(
        "shell",
        {"directory": "workdir", "dir_path": "workdir", "is_background": "run_in_background"},
    ),
    "read_file": Tool("read", {"absolute_path": "file_path", "start_line": "offset"}),
    "read_many_files": Tool("read", {"include": "paths"}),
    "write_file": Tool("write"),
    "replace": Tool("edit", {"allow_multiple": "replace_all"}),
    "glob": Tool("search", {"dir_path": "path"}),
    "list_directory": Tool("search", {"dir_path": "path"}),
    "grep_search": _GREP,
    "search_file_content": _GREP,
    "google_web_search": Tool("search"),
    "web_fetch": Tool("fetch"),
    "invoke_agent": Tool("subagent", {"agent_name": "subagent_type"}),
}
_URL = re.compile(r"https?://[^\s<>\"']+")
_WRAPPER = "<untrusted_context>\n", "\n</untrusted_context>"
_REWRITTEN = re.compile(
    r"\n\n\[System\] Tool input parameters [^\n]*were modified by a hook before execution\.\Z"
)
# What follows a command's output, from the last line up.
_TRAILERS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_LAST_TRAILER = re.compile(r"\nProcess Group PGID: (?:\d+|\(none\))\Z")
# Until early 2026 the command stood above its output, and every field was there, if only as none.
_ECHO = re.compile(r"Command: .*?\nDirectory: [^\n]*\n(?:Output|Stdout): ", re.DOTALL)


def tool_use(call_id: str, name: str, args: Any) -> ToolUse:
    use = translate(call_id, name, args, Tool("mcp") if name[:4] == "mcp_" else _TOOLS.get(name))
    if name == "web_fetch" and isinstance(use.args, dict) and "url" not in use.args:
        urls = _URL.findall(str(use.args.get("prompt")))  # it fetches those that its prompt names
        if urls:
            put(use.args, "url", urls if len(urls) > 1 else urls[0])
    return use


def result_of(name: str, response: Any) -> Result:
    """Open a hook's `tool_response`, or the `result` of a call in a chat recording."""
    content, error = _content_and_error(response)
    text = joined(content)
    text = _REWRITTEN.sub("", text) if isinstance(text, str) else text
    if isinstance(text, str) and text.startswith(_WRAPPER[0]) and text.endswith(_WRAPPER[1]):
        text = text[len(_WRAPPER[0]) : -len(_WRAPPER[1])]
    if name != _SHELL or not isinstance(text, str):
        return Result(text, outcome="failed" if error else "ok")
    if text.startswith(("Command was cancelled", "Command was automatically")):
        return Result(text, None, "interrupted")
    if echo := _ECHO.match(text):
        text = f"Output: {text[echo.end() :]}"
    # A long output loses its middle, and gets a notice above it.
    if not (text.startswith("Output: ") or _LAST_TRAILER.search(text[-100:])):
        return Result(text, None, "failed" if error else "done")
    result = _command_result(text.removeprefix("Output: "))
    return Result(result.text, None, "failed") if error and result.outcome == "ok" else result


def _content_and_error(response: Any) -> tuple[Any, bool]:
    if isinstance(response, list) and len(response) == 1 and isinstance(response[0], dict):
        reply = response[0].get("functionResponse")
        response = reply.get("response") if isinstance(reply, dict) else response
    if not isinstance(response, dict):
        return response, False
    keys = (key for key in ("llmContent", "output", "error") if response.get(key) is not None)
    return response.get(next(keys, ""), response), bool(response.get("error"))


def _command_result(text: str) -> Result:
    trailers: dict[str, str] = {}
    for name in _TRAILERS:
        above, _, last = text.rpartition("\n")
        value = r"-?\d{1,9}(?:, \d+)*|SIG\w+|\(none\)"
        if above and (found := re.fullmatch(f"{name}: ({value})", last)):
            text, trailers[name] = above, found[1]
    text = text.removesuffix("\nError: (none)").removesuffix("\nStderr: (empty)")
    text = "" if text == "(empty)" else text
    code = trailers.get("Exit Code", "")
    if code.removeprefix("-").isdigit():
        return exited(text, int(code))
    if trailers.get("Signal", "(none)") != "(none)":
        return Result(text, None, "interrupted")
    return Result(text, None, "failed") if code else exited(text, 0)  # none: it did not start
