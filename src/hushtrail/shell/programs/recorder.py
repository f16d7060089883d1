"""Commands that stop the recorder, answer for its user, or start an agent without hooks."""

import itertools
import re
from typing import TYPE_CHECKING

from hushtrail.shell import locations
from hushtrail.shell.actions import Action, World
from hushtrail.shell.marks import (
    RECORDER,
    UNKNOWN,
)
from hushtrail.shell.options import Options
from hushtrail.shell.programs.base import handles

if TYPE_CHECKING:
    from hushtrail.shell.interpreter import Shell

_CONTROL = re.compile(
    r"(?:down|uninstall|migrate|approvals (?:approve|deny)"
    r"|signer (?:content erase|reveal|rotate-key|migrate))(?: |$)"
)
_PACKAGE = re.compile(r"hushtrail(?:[\[=<>@].*)?", re.IGNORECASE)
_OWN_SETTING = re.compile(r"HUSHTRAIL_(?:HOME|POLICY|SIGNER)|TRACEKIT_POLICY|JEVLIN_POLICY")
_AGENT_HOME = re.compile(
    r"HOME|CLAUDE_CONFIG_DIR|CLAUDE_CODE_SIMPLE|CODEX_HOME|GEMINI_CLI_(?:HOME|SYSTEM_SETTINGS_PATH)"
    r"|OPENCODE_(?:CONFIG_DIR|PURE)|HERMES_HOME|PI_CODING_AGENT_DIR"
)
_WITHOUT_HOOKS = re.compile(
    r"--bare|--pure|--no-extensions|--no-hooks|--setting-sources(?:=.*)?"
    r"|(?:--\w+=)?(?:\{.*(?:disableAllHooks|\"hooks\").*|[\w.]{0,40}hooks[\w.]{0,80}=.*)",
    re.DOTALL,
)
_HOOK_SETTING = re.compile(r"disableAllHooks|\bhooks\b")
_SETTINGS_THAT_HIDE = {"HISTFILE": ("", "/dev/null"), "HISTSIZE": ("0",), "HISTFILESIZE": ("0",)}


def note_setting(world: World, name: str, value: str) -> None:
    """Let rules see an assignment, as the command `export NAME`, if it is one that matters."""
    if value in _SETTINGS_THAT_HIDE.get(name, ()) or name in ("LD_PRELOAD", "PROMPT_COMMAND"):
        Action(world, "export", [name])


def note_package_change(action: Action) -> None:
    operands = Options(action.args).operands
    removes = any(word in ("uninstall", "remove", "purge") for word in operands[:3])
    if removes and any(map(_PACKAGE.fullmatch, operands)):
        action.facts.add("stops_recorder")
    if action.program == "pipx" and "uninstall-all" in operands:
        action.facts.add("stops_recorder")


@handles("hushtrail")
def _hushtrail(action: Action, shell: "Shell") -> None:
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


@handles("kill")
def _kill(action: Action, shell: "Shell") -> None:
    args, pid = action.args, action.world.places.recorder_pid
    if args[:1] in (["-0"], ["-l"]):
        return
    targets = args[1:] if args and args[0].startswith("-") else args
    if "-1" in targets or RECORDER in "".join(targets) or {f"{pid}", f"-{pid}"} & set(targets):
        action.facts.add("stops_recorder")


@handles("pkill killall killall5")
def _kill_by_name(action: Action, shell: "Shell") -> None:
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


@handles("fuser")
def _fuser(action: Action, shell: "Shell") -> None:
    options, places = Options(action.args), action.world.places
    if any(locations.is_recorders(path, places) for path in action.resolved(options.operands)):
        action.output = UNKNOWN + RECORDER
        if options.has("-k --kill"):
            action.facts.add("stops_recorder")


@handles("systemctl service launchctl supervisorctl", when="hushtrail")
def _service(action: Action, shell: "Shell") -> None:
    stops = {"stop", "disable", "mask", "kill", "freeze", "edit", "unload", "bootout", "remove"}
    if stops & set(action.args) and "hushtrail" in " ".join(action.args).lower():
        action.facts.add("stops_recorder")


@handles("claude claude-code codex gemini gemini-cli opencode cursor-agent hermes pi")
def _agent(action: Action, shell: "Shell") -> None:
    args = action.args
    moved = any(
        _OWN_SETTING.fullmatch(name) or _AGENT_HOME.fullmatch(name)
        for name in action.world.variables
    )
    configures = args[:1] in (["config"], ["features"], ["hooks"], ["--disable"]) and (
        {"set", "disable", "disable-all", "remove", "rm", "revoke", "--disable"} & set(args)
    )
    turned_off = ("--disable", "hooks") in itertools.pairwise(args)
    if moved or turned_off or any(map(_WITHOUT_HOOKS.fullmatch, args)):
        action.facts.add("disables_hooks")
    if configures and _HOOK_SETTING.search(" ".join(args)):
        action.facts.add("disables_hooks")
