"""Pi's messages, which its extensions and its transcript have in the same form."""

import re

from hushtrail.agents.dialect import Json, counts_in, number_of, object_of, objects_of, text_of
from hushtrail.agents.tools import Result, Tool, exited, joined, translate, with_seals
from hushtrail.protocol.steps import Called, Complete, Message, Tokens, ToolUse

_FILE = {"path": "file_path"}
_TOOLS = {
    "bash": Tool("shell"),
    "read": Tool("read", _FILE),
    "write": Tool("write", _FILE),
    "edit": Tool("edit", _FILE | {"oldText": "old_string", "newText": "new_string"}),
    "grep": Tool("search"),
    "find": Tool("search"),
    "ls": Tool("search"),
}
_PARTS = {"thinking": "reasoning", "text": "text", "toolCall": "tool_use"}
_SEALED = ("thinkingSignature", "textSignature")
_EXIT_CODE = re.compile(r"(?:\n\n|\A)Command exited with code (\d{1,9})\Z")
_ABORTED = re.compile(r"(?:\n\n|\A)(?:Command|Operation) aborted\Z")


def tool_use(call_id: str | None, name: str | None, args: object) -> ToolUse:
    use = translate(call_id or "", name or "", args, _TOOLS.get(name or ""))
    for key in ("file_path", "path") if use.kind and isinstance(use.args, dict) else ():
        if path := text_of(use.args, key):
            use.args[key] = path.removeprefix("@")  # as Pi does before it opens the file
    return use


def result_of(use: ToolUse, message: Json) -> Result:
    text = joined(message.get("content"))
    if message.get("isError") is not True:
        return Result(text, 0 if use.kind == "shell" else None, "ok")
    if use.kind == "shell" and isinstance(text, str) and (code := _EXIT_CODE.search(text)):
        return exited(text[: code.start()], int(code[1]))
    return Result(text, outcome="interrupted" if _ABORTED.search(str(text)) else "failed")


def message_of(message: Json) -> Message:
    blocks = objects_of(message, "content")
    parts = tuple(filter(None, (_PARTS.get(text_of(block, "type") or "") for block in blocks)))
    calls = tuple(
        tool_use(text_of(block, "id"), text_of(block, "name"), block.get("arguments"))
        for block in blocks
        if block.get("type") == "toolCall"
    )
    # Only the blocks' own fields: an argument of the same name is not sealed.
    content = with_seals(blocks, _SEALED, depth=2)
    said = Message(message | {"content": content}, parts, calls, model=text_of(message, "model"))
    counts = counts_in(object_of(message, "usage"), "input", "output", "cacheRead", "cacheWrite")
    if any(counts):  # a fork copies messages with their times
        response = text_of(message, "responseId") or ""
        said.tokens = Tokens(f"{response} {message.get('timestamp')} {counts}", *counts)
    return said


def user_command(call_id: str, message: Json) -> tuple[Called, Complete]:
    """What the user ran with `!`."""
    use = ToolUse(call_id, "user_bash", {"command": message.get("command")}, "shell")
    result = exited(message.get("output"), number_of(message, "exitCode"))
    if message.get("cancelled") is True:
        result = result._replace(outcome="interrupted")
    return Called(use), result.of(use)
