"""Expand the parts of a shell word that need no parser: variables and braces."""

import posixpath
import re

from hushtrail.shell.actions import ShellState
from hushtrail.shell.marks import CREDENTIAL, UNKNOWN, marks_in
from hushtrail.shell.paths import expand_home

MAX_ALTERNATIVES = 256
SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|API_?KEY|(?:SECRET|ACCESS|PRIVATE)_KEY(?:_ID)?)$"
)
_IN_HOME = {
    "HOME": "", "XDG_CONFIG_HOME": "/.config", "XDG_STATE_HOME": "/.local/state",
    "XDG_DATA_HOME": "/.local/share", "XDG_CACHE_HOME": "/.cache",
    "KUBECONFIG": "/.kube/config", "HISTFILE": "/.bash_history",
}  # fmt: skip
_FIXED = {"IFS": " ", "TMPDIR": "/tmp", "SHELL": "/bin/sh", "EDITOR": "vi"}
_PARAMETER = re.compile(r"\$\{?(\w+|[@*])(\[[@*0]\])?(:?[-=?]|%(?=/\}))?(.*?)\}?", re.DOTALL)
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


def variable(world: ShellState, name: str) -> str:
    if name in world.variables:
        return world.variables[name]
    home, recorder = world.places.home, world.places.recorder
    if name in _IN_HOME:
        return home + _IN_HOME[name]
    if name in ("USER", "LOGNAME"):
        return posixpath.basename(home)
    if name == "PWD":
        return world.cwd
    if folder := world.folders.get(name):
        return world.project if folder == "." else expand_home(folder, home)
    if name == "HUSHTRAIL_HOME" and recorder:
        return recorder[0]
    return _FIXED.get(name) or UNKNOWN + (CREDENTIAL if SECRET_NAME.search(name) else "")


def parameter(world: ShellState, text: str) -> str:
    """Return the value of `$NAME` or `${NAME...}`."""
    parts = _PARAMETER.fullmatch(text)
    if parts is None:
        return UNKNOWN
    name, _, operator, rest = parts.groups()
    value = variable(world, name)
    if operator is None:
        return UNKNOWN + marks_in(value) if rest else value
    if operator[-1] in "-=" and value in ("", UNKNOWN) and not re.search("[$`]", rest):
        return rest.strip("\"'") or value
    return value


def expand_braces(word: str) -> list[str] | None:
    """Return the words that `a{b,c}` stands for, or None if they are too many."""
    done: list[str] = []
    waiting = [word]
    for _ in range(2 * MAX_ALTERNATIVES):
        if not waiting:
            return done
        word = waiting.pop()
        braces = _BRACES.search(word)
        if braces is None:
            done.append(word)
        elif braces[1].count(",") > MAX_ALTERNATIVES or len(word) > 4096:
            break
        else:
            head, tail = word[: braces.start()], word[braces.end() :]
            waiting += [head + choice + tail for choice in reversed(braces[1].split(","))]
    return None
