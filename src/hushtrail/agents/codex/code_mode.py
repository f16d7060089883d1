"""Read the text in which Codex's model makes a call: JSON arguments, or code mode's JavaScript."""

import os
import re

from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.scrub import mentions_dotenv

_ESCAPE = re.compile(r"\\.")
_STRING = r"""\"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_TOKEN = re.compile(
    rf"""(?P<name>\b(?:cmd|workdir)\b|"(?:cmd|workdir)"|'(?:cmd|workdir)')\s*:\s*"""
    rf"(?P<value>{_STRING})(?=\s*[,}}])|(?P<string>{_STRING})|//[^\n]*|\btools\.(?P<tool>\w+)",
    re.DOTALL,
)
_JS_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_JS_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": ""}


def scrubbable(item: Json) -> Json:
    """A call's item. If it names a .env file, each `\\n` is a line break: that rule reads lines."""
    for key in ("input", "arguments"):
        if isinstance(text := item.get(key), str) and mentions_dotenv(lines := unescaped(text)):
            item = item | {key: lines}
    return item


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: "\n" if escape[0] == "\\n" else escape[0], text)


class Script:
    """What a script's text shows of its calls. Arguments that it computes are not known."""

    def __init__(self, code: str = "") -> None:
        self.patches: list[str] = []
        calls: list[tuple[str, Json]] = []
        for token in _TOKEN.finditer(code):
            if token["tool"]:
                calls.append((token["tool"], {}))
            elif token["name"] and calls and (value := _value_of(token["value"])):
                calls[-1][1].setdefault(token["name"].strip("\"'"), value)
            elif (token["string"] or "").startswith("*** Begin Patch", 1):
                self.patches += filter(None, [_value_of(token["string"])])
        self.commands = [args for tool, args in calls if tool == "exec_command" and "cmd" in args]
        others = sum(tool not in ("apply_patch", "write_stdin") for tool, _ in calls)
        self.has_other_calls = others > len(self.commands)

    def take_patch(self, changes: Json) -> str:
        """The patch that made these changes or, if the script has none, one that would."""
        names = [os.path.basename(path) for path in changes]
        for patch in self.patches:
            if all(name in patch for name in names):
                self.patches.remove(patch)
                return patch
        parts = (_as_patch(path, object_of(changes, path)) for path in changes)
        return f"*** Begin Patch\n{''.join(parts)}*** End Patch\n"


def _value_of(literal: str) -> str | None:
    if literal[0] == "`" and "${" in _ESCAPE.sub("", literal):
        return None
    text = _JS_ESCAPE.sub(_character, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the pairs


def _character(escape: re.Match[str]) -> str:
    name = escape[1]
    return chr(int(name[1:], 16)) if len(name) > 1 else _JS_LETTERS.get(name, name)


def _as_patch(path: str, change: Json) -> str:
    if change.get("type") == "add":
        lines = (text_of(change, "content") or "").removesuffix("\n").split("\n")
        return f"*** Add File: {path}\n" + "".join(f"+{line}\n" for line in lines)
    if change.get("type") == "delete":
        return f"*** Delete File: {path}\n"
    diff = (text_of(change, "unified_diff") or "").removesuffix("\n")
    return f"*** Update File: {path}\n{diff}\n"
