"""A shell's functions, variables and allowance of work, and the ways to run more within it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from hushtrail.shell.actions import MAX_PATHS, Action, ShellState, TooMuch
from hushtrail.shell.marks import marks_in

_MAX_DEPTH = 60
# Loops, functions and variables can multiply a command. These bound the whole of the work.
_MAX_STEPS = 20_000
_MAX_TEXT = 32 << 20
_MAX_VALUE = 1 << 20
_SETTINGS_THAT_HIDE = {"HISTFILE": ("", "/dev/null"), "HISTSIZE": ("0",), "HISTFILESIZE": ("0",)}


class Shell(ABC):
    """What the walker and the programs' handlers can ask of the shell that they run in."""

    def __init__(self, world: ShellState, size: int = 0) -> None:
        self.world = world
        self.functions: dict[str, Callable[[Action], str]] = {}
        self.lost_track = False  # part of a script was not followed
        self._size = size
        self.renew()

    def renew(self) -> None:
        """Start with a full allowance of work."""
        self.depth = self._steps = self.parsed = 0
        self._text_left = _MAX_TEXT + 8 * self._size
        self.world.paths_left = MAX_PATHS

    def spend(self, steps: int = 1, text: int = 0) -> None:
        self._steps += steps
        self._text_left -= text
        if self._steps > _MAX_STEPS or self._text_left < 0:
            raise TooMuch

    def unclear(self, what: str = "") -> None:
        Action(self.world, args=[what[:200]]).facts.add("not_understood")

    def unread(self, what: str = "") -> None:
        """Note that a limit was passed, so that some of the command may have gone unjudged."""
        Action(self.world, args=[what[:200]]).facts.add("not_read")

    def too_deep(self) -> bool:
        if self.depth >= _MAX_DEPTH:
            self.lost_track = True
            self.unread()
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
        if len(value) > _MAX_VALUE:
            self.unread(name)
            value = marks_in(value)
        self.world.variables[name] = value
        if value in _SETTINGS_THAT_HIDE.get(name, ()) or name in ("LD_PRELOAD", "PROMPT_COMMAND"):
            Action(self.world, "export", [name])  # so that rules see it, as that command

    @abstractmethod
    def script(self, source: str, stdin: str = "") -> str:
        """Follow a script, and return what is known of its output."""

    @abstractmethod
    def run(self, words: Sequence[str], stdin: str = "") -> Action:
        """Follow one simple command. The Action's `output` is then set."""

    @abstractmethod
    def run_file(self, action: Action, content: str, args: Sequence[str]) -> None:
        """Follow a file that is run. Only what this same call put into it is known."""
