"""Follow a command as a shell would, running nothing, and note each simple command as an Action."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hushtrail.shell.actions import MAX_PATHS, Action, TooMuch, World
from hushtrail.shell.marks import DECODED, DOWNLOADED, RECORDER, UNKNOWN, marks_in
from hushtrail.shell.programs import HANDLERS, program_name
from hushtrail.shell.programs.base import any_program, note_code
from hushtrail.shell.programs.recorder import note_setting
from hushtrail.shell.syntax import MAX_SCRIPT, Script
from hushtrail.shell.walker import Function, Walker

_MAX_DEPTH = 60
# Loops, functions and variables can multiply a command. These bound the whole of the work.
_MAX_STEPS = 20_000
_MAX_PARSED = 4 * MAX_SCRIPT
_MAX_TEXT = 32 << 20
_ONLY_MARKS = re.compile("[\ufdd0-\ufddf\\s]*")


class Shell:
    def __init__(self, world: World, size: int = 0) -> None:
        self.world = world
        self.functions: dict[str, Function] = {}
        self.scripts: list[tuple[Script, str]] = []  # each that was parsed, with its directory
        self.postponed: list[tuple[Sequence[str], str, str]] = []  # commands that lay too deep
        self.lost_track = False  # part of a script was not followed
        self._size = size
        self.renew()

    def renew(self) -> None:
        """Start with a full allowance of work."""
        self.depth = self._steps = self._parsed = 0
        self._text_left = _MAX_TEXT + 8 * self._size
        self.world.paths_left = MAX_PATHS

    def spend(self, steps: int = 1, text: int = 0) -> None:
        self._steps += steps
        self._text_left -= text
        if self._steps > _MAX_STEPS or self._text_left < 0:
            raise TooMuch

    def unclear(self, what: str = "") -> None:
        Action(self.world, args=[what[:200]]).facts.add("not_understood")

    def too_deep(self) -> bool:
        if self.depth >= _MAX_DEPTH:
            self.lost_track = True
            self.unclear()
        return self.depth >= _MAX_DEPTH

    @contextmanager
    def subshell(self, cwd: str | None = None) -> Iterator[None]:
        """Undo what is done within to the directory and the variables."""
        world = self.world
        saved = world.cwd, world.variables
        self.spend(len(world.variables) // 100)
        world.cwd, world.variables = cwd or world.cwd, dict(world.variables)
        try:
            yield
        finally:
            world.cwd, world.variables = saved

    def set_arguments(self, args: Sequence[str]) -> None:
        self.world.variables |= {str(number): arg for number, arg in enumerate(args[:9], start=1)}
        self.world.variables |= dict.fromkeys("@*", " ".join(args))

    def assign(self, name: str, value: str) -> None:
        self.world.variables[name] = value
        note_setting(self.world, name, value)

    def script(self, source: str, stdin: str = "", part_of: Script | None = None) -> str:
        """Follow a script, and return what is known of its output."""
        if _ONLY_MARKS.fullmatch(source):
            return marks_in(source)
        self.spend(text=len(source))
        if self._parsed > _MAX_PARSED:
            raise TooMuch
        script = Script(source, part_of)
        if part_of is None:
            self.scripts.append((script, self.world.cwd))
        self._parsed += len(script.text)
        if not script.is_sound:
            self.lost_track = True
            self.unclear(script.text)
        return Walker(self, script).statement(script.root, stdin)

    def run(self, words: Sequence[str], stdin: str = "") -> Action:
        """Follow one simple command. The Action's `output` is then set."""
        self.spend(1 + len(words) // 8, len(stdin))
        action = Action(self.world, program_name(words[0]) if words else "", words[1:])
        action.stdin = stdin
        if words and self.too_deep():
            self.postponed.append((words, stdin, self.world.cwd))
        elif words:
            self.depth += 1
            self._dispatch(action, words[0])
            self.depth -= 1
        if action.output is None:
            names_recorder = any("ushtrail" in word and "/" not in word for word in words)
            action.output = UNKNOWN + action.intake() + (RECORDER if names_recorder else "")
        return action

    def _dispatch(self, action: Action, command: str) -> None:
        if command in self.functions:
            action.output = self.functions[command].call(action)
        if DOWNLOADED in command or DECODED in command or UNKNOWN in action.program:
            note_code(action, command)
        elif re.search(r"[*?]|\[.+\]", action.program):
            action.facts.add("not_understood")
        if "/" in command and (path := action.resolved([command])):
            self.run_file(action, self.world.files.get(path[0], ""), action.args)
        handler = HANDLERS.get(action.program)
        (handler.follow if handler else any_program)(action, self)

    def run_file(self, action: Action, content: str, args: Sequence[str]) -> None:
        """Follow a file that is run. Only what this same call put into it is known."""
        if DOWNLOADED in content or DECODED in content:
            note_code(action, content)
        if not re.match(r"#!(?!.*sh\b)", content):
            with self.subshell():
                self.set_arguments(args)
                self.script(content, action.stdin)
