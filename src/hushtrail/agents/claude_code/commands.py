"""The lines of commands that fire no tool hook: `!`, and those in a skill or a slash command."""

import html
import re
from pathlib import PurePosixPath

from hushtrail.agents.dialect import Json, number_of, objects_of, text_in, text_of
from hushtrail.agents.tools import Result
from hushtrail.agents.unhooked import Expansion
from hushtrail.protocol.steps import AnyStep, Called, ToolUse
from hushtrail.tools import USER_SHELL

_TYPED = re.compile(r"<bash-input>(.*)</bash-input>\s*", re.DOTALL)
_PRINTED = re.compile(r"<bash-stdout>(.*)</bash-stdout><bash-stderr>(.*)</bash-stderr>", re.DOTALL)
_NAME = re.compile(r"<command-name>/?([\w:.-]+)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_SKILL_FOLDER = re.compile(r"Base directory for this skill: (.+)\n")
_FAILURE = re.compile(
    r"(?:<[\w-]+>)?(?:Error: )?(?:Shell|Bash) command failed for pattern "
    r'"(?:!`|```!)(.*?)`+": (.*?)(?:</[\w-]+>)?',
    re.DOTALL,
)
_FRONT_MATTER = re.compile(r"\A---\s*\n.*?^---[ \t]*\n", re.DOTALL | re.MULTILINE)
_INLINE = re.compile(r"```!\s*(.*?)```|(?<!\S)!`([^`]+)`", re.DOTALL)


class Commands:
    def __init__(self, user_folder: str = "") -> None:
        self._user_folder = user_folder
        self._typed: ToolUse | None = None
        self._name = self._arguments = ""  # of the skill or slash command that was just called

    @property
    def is_expected(self) -> bool:
        return bool(self._name)

    def typed(self, line: Json, content: object) -> list[AnyStep]:
        """What the person ran with `!`. Its exit code is not kept."""
        if not isinstance(content, str) or "promptSource" in line:
            return []
        if command := _TYPED.fullmatch(content):
            call_id = f"shell-{text_of(line, 'uuid') or text_of(line, 'timestamp')}"
            self._typed = ToolUse(call_id, USER_SHELL, {"command": command[1].strip()}, "shell")
            return [Called(self._typed)]
        if self._typed and (printed := _PRINTED.match(content)):
            use, self._typed = self._typed, None
            return [Result(html.unescape("\n".join(filter(None, printed.groups())))).of(use)]
        return []

    def note_call(self, use: ToolUse) -> None:
        if use.tool == "Skill" and isinstance(use.args, dict):
            self._name = (text_of(use.args, "skill") or "").lstrip("/")
            self._arguments = text_of(use.args, "args") or ""

    def expansion_in(self, line: Json, content: object) -> Expansion | None:
        text = text_in(content)
        if text.startswith("<command-") and (name := _NAME.search(text)):
            arguments = _ARGUMENTS.match(text, max(0, text.find("<command-args>")))
            self._name, self._arguments = name[1], arguments[1] if arguments else ""
            return None
        failure = _FAILURE.fullmatch(text) if self._name else None
        folder = _SKILL_FOLDER.match(text)
        is_expanded = line.get("isMeta") is True and not text.startswith(("<local-", "<system-"))
        if not (failure or (is_expanded and (folder or self._name or "commandAuthors" in line))):
            if line.get("isMeta") is not True:  # it was built in, or refused
                self._name = ""
            return None
        call_id = f"inline-{text_of(line, 'uuid')}"
        expansion = Expansion(call_id, text, text_of(line, "timestamp"), _split, self._paths(line))
        expansion.values = {"$ARGUMENTS": self._arguments}
        expansion.outputs = _marked_outputs(line, text)
        if failure:
            expansion.failed, expansion.text = failure[1].strip(), failure[2]
        elif folder:
            expansion.paths, expansion.text = [f"{folder[1]}/SKILL.md"], text[folder.end() :]
            expansion.values = {**expansion.values, "${CLAUDE_SKILL_DIR}": folder[1]}
        self._name = self._arguments = ""
        return expansion

    def _paths(self, line: Json) -> list[str]:
        if not self._name or ".." in self._name:
            return []
        cwd, name = PurePosixPath(text_of(line, "cwd") or "/"), self._name.replace(":", "/")
        folders = [self._user_folder, *(each / ".claude" for each in [cwd, *cwd.parents][:16])]
        files = f"commands/{name}.md", f"skills/{name}/SKILL.md"
        return [f"{folder}/{file}" for folder in folders if folder for file in files]


def _split(template: str) -> list[str]:
    parts = _INLINE.split(_FRONT_MATTER.sub("", template))
    return [part for part in parts if part is not None]


def _marked_outputs(line: Json, text: str) -> list[str]:
    """The marks count UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    marks = (m for m in objects_of(line, "commandAuthors") if m.get("author") == "other")
    spans = ((number_of(mark, "from") or 0, number_of(mark, "to") or 0) for mark in marks)
    return [units[2 * start : 2 * end].decode("utf-16-le", "replace") for start, end in spans]
