"""Follow a command as a shell would, running nothing, and note each simple command as an Action."""

import re
from collections.abc import Mapping, Sequence

from hushtrail.shell.actions import Action, ShellState, TooMuch
from hushtrail.shell.marks import DECODED, DOWNLOADED, RECORDER, UNKNOWN, marks_in
from hushtrail.shell.options import Options
from hushtrail.shell.programs import program_name
from hushtrail.shell.programs.base import Handler, any_program, note_code
from hushtrail.shell.programs.endpoints import add_implied_options
from hushtrail.shell.runtime import Shell
from hushtrail.shell.syntax import MAX_SCRIPT, Script
from hushtrail.shell.walker import Walker

_MAX_PARSED = 4 * MAX_SCRIPT
_ONLY_MARKS = re.compile("[\ufdd0-\ufddf\\s]*")


def _keeps_most_lines(action: Action) -> bool:
    is_inverted = action.program.endswith("grep") and Options(action.args).has("-v")
    return is_inverted or action.program in ("sort", "uniq", "tr")


class Interpreter(Shell):
    def __init__(self, world: ShellState, handlers: Mapping[str, Handler], size: int = 0) -> None:
        super().__init__(world, size)
        self._handlers = handlers
        self.scripts: list[tuple[Script, str]] = []  # each that was parsed, with its directory
        self.postponed: list[tuple[Sequence[str], str, str]] = []  # commands that lay too deep

    def script(self, source: str, stdin: str = "", part_of: Script | None = None) -> str:
        if _ONLY_MARKS.fullmatch(source):
            return marks_in(source)
        self.spend(text=len(source))
        if self.parsed > _MAX_PARSED:
            raise TooMuch
        script = Script(source, part_of)
        if part_of is None:
            self.scripts.append((script, self.world.cwd))
        self.parsed += len(script.text)
        if not script.is_sound:
            self.lost_track = True
            (self.unclear if script.is_whole else self.unread)(script.text)
        return Walker(self, script).statement(script.root, stdin)

    def run(self, words: Sequence[str], stdin: str = "") -> Action:
        self.spend(1 + len(words) // 8, len(stdin))
        action = Action(self.world, program_name(words[0]) if words else "", words[1:])
        action.stdin = stdin
        if words and self.too_deep():
            self.postponed.append((words, stdin, self.world.cwd))
        elif words:
            self.depth += 1
            self._dispatch(action, words[0])
            self.depth -= 1
        if stdin in self.world.listings and _keeps_most_lines(action):
            action.output = stdin
        if action.output is None:
            names_recorder = any("ushtrail" in word and "/" not in word for word in words)
            action.output = UNKNOWN + action.intake() + (RECORDER if names_recorder else "")
        return action

    def _dispatch(self, action: Action, command: str) -> None:
        if command in self.functions:
            action.output = self.functions[command](action)
        if DOWNLOADED in command or DECODED in command or UNKNOWN in action.program:
            note_code(action, command)
        elif re.search(r"[*?]|\[.+\]", action.program):
            action.facts.add("not_understood")
        if "/" in command and (path := action.resolved([command])):
            self.run_file(action, self.world.files.get(path[0], ""), action.args)
        handler = self._handlers.get(action.program)
        (handler.follow if handler else any_program)(action, self)
        add_implied_options(action)

    def run_file(self, action: Action, content: str, args: Sequence[str]) -> None:
        if DOWNLOADED in content or DECODED in content:
            note_code(action, content)
        if not re.match(r"#!(?!.*sh\b)", content):
            with self.subshell():
                self.set_arguments(args)
                self.script(content, action.stdin)
