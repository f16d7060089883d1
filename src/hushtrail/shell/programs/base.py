"""The table of handlers, and what is assumed of a program that has none."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, DECODED, DOWNLOADED
from hushtrail.shell.programs import verbs
from hushtrail.shell.programs.endpoints import contact_from_variables
from hushtrail.shell.runtime import Shell

Follow: TypeAlias = Callable[[Action, Shell], None]

_ALIASES = {"k": "kubectl", "tf": "terraform", "grm": "rm", "gfind": "find", "gdd": "dd"}
_ALIASES |= {f"g{name}": name for name in ("timeout", "nice", "env", "xargs", "stdbuf", "nohup")}
ALWAYS, NEVER = "", "(?!)"
_VERSIONED = re.compile(
    r"(python|pypy|pip|perl|ruby|php|lua|node)(?:js|[\d.]+)|(mkfs|newfs)[._]\w+"
)
_PROSE_OPTIONS = ("-m", "--message", "--title", "--body", "--notes", "--description")
# What an env file holds goes to the program that is started, and is not shown.
_UNREAD_OPTIONS = frozenset((*_PROSE_OPTIONS, "--exclude", "--ignore", "--env-file"))
_REWRITE_OPTIONS = frozenset(("--write", "--in-place", "--inplace"))
_OUTPUT_OPTIONS = frozenset(("--output", "--out", "--outfile", "--output-file"))
_HOST_OPTIONS = ("--host", "--hostname", "--server")
_INSTALLERS = ("dpkg", "rpm", "apt", "apt-get", "installer", "java", "pip", "open", "make")
# In a command that holds none of these, `any_program` notes nothing but reads and URLs.
ANY_PROGRAM_SIGNS = (*verbs.SIGNS, *_REWRITE_OPTIONS, "--out", "--host", "--server")


class Handler(NamedTuple):
    follow: Follow
    when: str


HANDLERS: dict[str, Handler] = {}


def handles(programs: str, when: str = ALWAYS) -> Callable[[Follow], Follow]:
    """Register a handler for these programs.

    `when` is a promise to the screen: unless this expression is found in the arguments (in lower
    case, each after a space), the handler notes nothing but reads of files that they name.
    """

    def register(follow: Follow) -> Follow:
        HANDLERS.update(dict.fromkeys(programs.split(), Handler(follow, when)))
        return follow

    return register


def program_name(command: str) -> str:
    """Return `python` for `/usr/bin/Python3.12`."""
    name = command.rpartition("/")[2].lower().removesuffix(".exe")
    name = _ALIASES.get(name, name)
    versioned = _VERSIONED.fullmatch(name)
    return (versioned[1] or versioned[2]) if versioned else name


def any_program(action: Action, shell: Shell) -> None:
    """Assume that a program reads the files, and contacts the URLs, that it is given."""
    previous = ""
    rewrites = not _REWRITE_OPTIONS.isdisjoint(action.args)
    action.facts.update(verbs.suggested_by(action.program, action.args))
    if "sounds_secret" in action.facts:
        action.taken += CREDENTIAL
    for arg in action.args:
        option, _, value = arg.partition("=") if arg.startswith("-") else (previous, "", arg)
        previous = arg
        if option in _UNREAD_OPTIONS or "\n" in value:
            continue
        if ("://" in value and " " not in value) or option in _HOST_OPTIONS:
            action.contact(value.removeprefix("jdbc:"))
        elif rewrites or option in _OUTPUT_OPTIONS:
            action.write(value)
        elif DOWNLOADED in action.read(value) and action.program in _INSTALLERS:
            action.facts.add("runs_download")
    if action.reaches_out and "login" not in action.args:
        action.send(action.stdin)
    contact_from_variables(action, shell)


def note_code(action: Action, code: str) -> None:
    """Note that `code`, which is at least partly unknown, is run."""
    if DOWNLOADED in code:
        action.facts.add("runs_download")
    elif DECODED in code:
        action.facts.add("runs_decoded")
    else:
        action.facts.add("not_understood")
