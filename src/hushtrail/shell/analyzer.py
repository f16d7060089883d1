"""Follow commands, with what the caller knows of more programs, variables and credentials."""

from collections.abc import Iterable, Mapping

from hushtrail.shell.actions import Action, ShellState
from hushtrail.shell.interpreter import Interpreter
from hushtrail.shell.locations import CREDENTIALS, Places
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import PathSet
from hushtrail.shell.programs import HANDLERS
from hushtrail.shell.programs.base import Handler
from hushtrail.shell.recovery import follow_script

_MAX_SOURCES = 64


class Analyzer:
    """It keeps nothing of a command, so threads may share it."""

    def __init__(
        self,
        handlers: Mapping[str, Handler],
        folders: Mapping[str, str],
        credentials: Iterable[str],
    ) -> None:
        self.handlers = {**HANDLERS, **handlers}
        self.credentials = PathSet((*CREDENTIALS, *credentials))
        self._folders = folders

    def start(self, places: Places, project: str) -> ShellState:
        return ShellState(places, self.credentials, self._folders, project, project)

    def follow(self, command: object, world: ShellState) -> None:
        """Add an Action to `world.actions` for each simple command of a script or an argv."""
        if isinstance(command, str):
            follow_script(Interpreter(world, self.handlers, len(command)), command)
        elif isinstance(command, list | tuple):
            Interpreter(world, self.handlers).run([str(word) for word in command])
        else:
            Interpreter(world, self.handlers).unclear()
        if any("runs_download" in action.facts for action in world.actions):
            _name_sources(world.actions)


def _name_sources(actions: list[Action]) -> None:
    """A download that is run may have come from any host that the call has fetched from."""
    sources = {source for action in actions for source in action.fetched}
    for action in actions:
        if "runs_download" in action.facts:
            action.ports |= sources if len(sources) <= _MAX_SOURCES else {(UNKNOWN, "")}
