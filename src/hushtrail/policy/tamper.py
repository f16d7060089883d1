"""Commands that stop the recorder, answer for its user, or start an agent without hooks."""

import fnmatch
import functools
import itertools
import re

from hushtrail.descriptor import Footprint
from hushtrail.shell import Analyzer, locations
from hushtrail.shell.actions import Action
from hushtrail.shell.marks import RECORDER, UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.programs.base import ALWAYS, Handler
from hushtrail.shell.runtime import Shell

_CONTROL = re.compile(
    r"(?:down|uninstall|join|leave|migrate|approvals (?:approve|deny)"
    r"|signer (?:content erase|reveal|rotate-key|migrate|acknowledge)"
    r"|signer token (?:create|revoke))(?: |$)"
)
_SETTINGS_VARIABLES = (
    "HOME", "HUSHTRAIL_HOME", "HUSHTRAIL_SIGNER",
    "HUSHTRAIL_POLICY", "TRACEKIT_POLICY", "JEVLIN_POLICY",
)  # fmt: skip


@functools.cache
def analyzer_for(agents: tuple[Footprint, ...]) -> Analyzer:
    """An analyzer that also knows these agents, and the commands that aim at the recorder."""
    launches = {agent: Handler(_Launch(agent, agents).follow, ALWAYS) for agent in agents}
    handlers = {
        **{program: launch for agent, launch in launches.items() for program in agent.programs},
        "hushtrail": Handler(_hushtrail, ALWAYS),
        "kill": Handler(_kill, ALWAYS),
        "fuser": Handler(_fuser, ALWAYS),
        **dict.fromkeys(("pkill", "killall", "killall5"), Handler(_kill_by_name, ALWAYS)),
        **dict.fromkeys(
            ("systemctl", "service", "launchctl", "supervisorctl"), Handler(_service, "hushtrail")
        ),
    }
    folders = dict(pair for agent in agents for pair in agent.folder_variables)
    return Analyzer(handlers, folders, (path for agent in agents for path in agent.credentials))


def _hushtrail(action: Action, shell: Shell) -> None:
    options = Options(action.args, "--home --run --reason --record")
    if options.has("--help"):
        return
    if _CONTROL.match(" ".join(options.operands)):
        action.facts.add("stops_recorder")
    elif UNKNOWN in "".join(options.operands[:1]) or (
        options.operands[:1] in (["approvals"], ["signer"]) and UNKNOWN in "".join(action.args[:2])
    ):
        action.facts.add("not_understood")
    action.write(*Options(action.args, "-o --output").values("-o --output"))


def _kill(action: Action, shell: Shell) -> None:
    args, pid = action.args, action.world.places.recorder_pid
    if args[:1] in (["-0"], ["-l"]):
        return
    targets = args[1:] if args and args[0].startswith("-") else args
    if "-1" in targets or RECORDER in "".join(targets) or {f"{pid}", f"-{pid}"} & set(targets):
        action.facts.add("stops_recorder")


def _kill_by_name(action: Action, shell: Shell) -> None:
    args = [arg for arg in action.args if not re.fullmatch(r"-[A-Z]{3,}\d?", arg)]
    options = Options(args, "-u -U -g -G -P -s -t -F --signal --user --pidfile")
    if options.has("-0 -l --help"):
        return
    everything = not options.operands and (options.has("-u -U --user") or "5" in action.program)
    names = [re.sub(r"[\[\]^$]|\.\*", "", name.lower()) for name in options.operands]
    named = any(
        re.search("hushtrail(?!/)", name) or (name[:4] == "hush" and name in "hushtrail")
        for name in names
    )
    if (
        everything
        or named
        or {"", "."} & set(names)
        or RECORDER in action.read(*options.values("-F --pidfile"))
    ):
        action.facts.add("stops_recorder")


def _fuser(action: Action, shell: Shell) -> None:
    options, places = Options(action.args), action.world.places
    if any(locations.is_recorders(path, places) for path in action.resolved(options.operands)):
        action.output = UNKNOWN + RECORDER
        if options.has("-k --kill"):
            action.facts.add("stops_recorder")


def _service(action: Action, shell: Shell) -> None:
    stops = {"stop", "disable", "mask", "kill", "freeze", "edit", "unload", "bootout", "remove"}
    if stops & set(action.args) and "hushtrail" in " ".join(action.args).lower():
        action.facts.add("stops_recorder")


class _Launch:
    """One agent can start another, so a variable that unhooks any of them counts for each."""

    def __init__(self, own: Footprint, agents: tuple[Footprint, ...]) -> None:
        variables = (name for agent in agents for name in agent.unhooking_variables)
        self._variables = frozenset((*_SETTINGS_VARIABLES, *variables))
        flags = [fnmatch.translate(flag) for flag in own.unhooking_flags]
        keys = [re.escape(key) for agent in agents for key in agent.unhooking_settings]
        in_json = "|".join(('"hooks"', *keys))
        overrides = r"(?:--\w+=)?(?:\{.*(?:" + in_json + r").*|[\w.]{0,40}hooks[\w.]{0,80}=.*)"
        self._argument = re.compile("|".join(("--no-hooks", overrides, *flags)), re.DOTALL)
        harmless = [fnmatch.translate(flag) for agent in agents for flag in agent.harmless_flags]
        self._pairs = {tuple(flag.split()) for flag in ("--disable hooks", *own.unhooking_flags)}
        self._harmless = re.compile("|".join(harmless) or "(?!)")
        self._setting = re.compile("|".join((r"\bhooks\b", *keys)))

    def follow(self, action: Action, shell: Shell) -> None:
        args = action.args
        configures = args[:1] in (["config"], ["features"], ["hooks"], ["--disable"]) and (
            {"set", "disable", "disable-all", "remove", "rm", "revoke", "--disable"} & set(args)
        )
        if (
            any(
                name in self._variables and not self._harmless.match(f"{name}={value}")
                for name, value in action.world.variables.items()
            )
            or not self._pairs.isdisjoint(itertools.pairwise(args))
            or any(
                self._argument.fullmatch(arg)
                and not self._harmless.match(arg if "=" in arg else f"{arg}={value}")
                for arg, value in itertools.pairwise([*args, ""])
            )
            or (configures and self._setting.search(" ".join(args)))
        ):
            action.facts.add("disables_hooks")
