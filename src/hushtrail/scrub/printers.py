"""Tell from a call whether its job is to print a secret, which will then come with no name."""

import re
from functools import cache
from typing import Any, NamedTuple

from hushtrail.scrub.linear import Search, searcher
from hushtrail.scrub.script_outputs import UNNAMED, Printed, Script, secret_in_file
from hushtrail.scrub.secret_commands import HINT
from hushtrail.scrub.spans import LIKELY

_READING_TOOL = re.compile("(?i)read|view")
_COLLECTOR = re.compile(
    r"(?i)(?:task|bash|shell|background)_?output|write_stdin|^(?:process|wait)$"
)
_TASK_STARTED = re.compile(r"(?:background with ID|backgroundTaskId|session ID|PID)\W{1,4}([\w-]+)")
_OUTPUT_FILE = re.compile(r"tasks[/\\][\w-]+\.output\b|nohup\.out\b")
_TOOL = re.compile(r"(?i)(?:get|read|fetch|reveal|access)_?(?:secret|password)(?:_?value)?$")
_MAX_SCRIPT, _MAX_KEPT = 16384, 16


class Printer(NamedTuple):
    secrets: tuple[Printed, ...]
    prints_more: bool  # something else writes to the same output
    command: str


@cache
def _hint() -> Search:
    return searcher(HINT)


class Printers:
    """Follows a session's calls, since a secret that one fetches may be shown by a later one."""

    def __init__(self) -> None:
        self._files: dict[str, Printed] = {}  # that commands have written a secret to, by name
        self._awaited: tuple[Printed, ...] = ()
        self._tasks: dict[str, Printer] = {}  # those in the background, by the agent's id for each

    @property
    def expects_more(self) -> bool:
        return bool(self._files or self._awaited)

    def await_output(self, printer: Printer, result: Any) -> None:
        """Note a call that has shown no secret yet. It may go on in the background."""
        if task := _TASK_STARTED.search(str(result)[:1024]):
            self._tasks = dict([*self._tasks.items(), (task[1], printer)][-_MAX_KEPT:])
        self._awaited = tuple(dict.fromkeys(printer.secrets + self._awaited))[:_MAX_KEPT]

    def of(self, tool: str, args: Any) -> Printer | None:
        """What secrets a call prints: a command, a read of a file that is one, a vault's tool."""
        fields = args if isinstance(args, dict) else {"command": args}
        command = fields.get("command") or fields.get("cmd")
        path = fields.get("file_path") or fields.get("path")
        if isinstance(command, list):
            command = " ".join(f"'{w}'" if " " in str(w) else str(w) for w in command)
        if self._awaited:
            subject = str(command or path)[:_MAX_SCRIPT]
            if _COLLECTOR.search(tool[-64:]) or _OUTPUT_FILE.search(subject):
                # Only in the output of the very task can plain words be taken for the secret.
                named = map(self._tasks.get, re.findall(r"[\w-]+", str(args)[:1024]))
                own = None if command else next(filter(None, named), None)
                return own or Printer(self._awaited, True, str(args)[:1024])
        if isinstance(command, str):
            return self._command(command[:_MAX_SCRIPT])
        is_read = isinstance(path, str) and _READING_TOOL.search(tool)
        if is_read and (printed := secret_in_file(str(path), self._files)):
            return Printer((printed,), False, str(path))
        if _TOOL.search(tool[-64:]):
            return Printer((Printed(UNNAMED, LIKELY, is_document=True),), False, str(args)[:1024])
        return None

    def _command(self, command: str) -> Printer | None:
        data = command.encode(errors="replace")
        names_a_file = self._files and any(name in command for name in self._files)
        if not names_a_file and _hint()(data, 0, len(data))[0][0] < 0:
            return None
        outputs = Script(self._files).outputs(command, 0)
        self._files = dict(list(self._files.items())[-_MAX_KEPT:])
        secrets = tuple(each for each in outputs if each)
        return Printer(secrets, None in outputs, command) if secrets else None


def printer_of(tool: str, args: Any) -> Printer | None:
    """What a call prints, judged by itself."""
    return Printers().of(tool, args)
