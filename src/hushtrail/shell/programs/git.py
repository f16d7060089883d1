"""What git reads, overwrites and pushes."""

import re
from collections.abc import Sequence

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.patches import patch_paths
from hushtrail.shell.paths import resolve
from hushtrail.shell.programs.base import handles
from hushtrail.shell.programs.worktree import note_discards
from hushtrail.shell.runtime import Shell
from hushtrail.tools import DISCARDING_VERBS

_GLOBAL_OPTIONS = "-C -c --git-dir --work-tree --namespace"
_MAIN_BRANCH = re.compile(
    r"main|master|trunk|develop|prod(?:uction)?|stable|release(?:/.*|-v?\d.*)?|\*"
)
_RUNS_A_COMMAND = re.compile(
    r"(?:core\.(?:sshcommand|fsmonitor|pager|editor)=|alias\.[\w-]+=!)(.*)", re.I | re.DOTALL
)


@handles(
    "git",
    when=rf"@|^ -| (?:push|mv|apply|config|rebase|foreach|bisect|{DISCARDING_VERBS})\b",
)
def _git(action: Action, shell: Shell) -> None:
    common = Options(action.args, _GLOBAL_OPTIONS, in_order=True)
    verb, *args = common.operands or [""]
    # Rules name the subcommand first, so git's own options go behind it.
    action.args = common.operands + action.args[: len(action.args) - len(common.operands)]
    folder, variables = action.world.cwd, action.world.variables
    for step in common.values("-C") + common.values("--work-tree"):
        folder = resolve(step, folder)
    with shell.subshell(folder):
        for setting in common.values("-c"):
            if command := _RUNS_A_COMMAND.match(setting):
                shell.script(command[1])
        if verb in ("push", "clone", "fetch", "pull", "remote", "ls-remote", "submodule"):
            for address in args:
                if "://" in address or re.match(r"[\w.-]+@[\w.-]+:", address):
                    action.contact(address)
        if verb == "push":
            if action.reaches_out:  # an address, rather than one of the project's remotes
                action.facts.add("uploads")
            _push(action, Options(args, "-o --push-option --repo"))
        _work_tree(action, verb, args)
        is_elsewhere = common.has("--git-dir") or {"GIT_DIR", "GIT_WORK_TREE"} & variables.keys()
        with shell.subshell("/" + UNKNOWN if is_elsewhere else None):
            note_discards(action, verb, args)
        for code in _commands(verb, args):
            shell.script(code)


def _commands(verb: str, args: Sequence[str]) -> list[str]:
    if verb == "rebase":
        return Options(args, "-x --exec").values("-x --exec")
    if (verb, *args[:1]) in (("submodule", "foreach"), ("bisect", "run")):
        return [" ".join(Options(args[1:], in_order=True).operands)]
    return []


def _work_tree(action: Action, verb: str, args: Sequence[str]) -> None:
    options = Options(args, "-m -b -B -c -e -S -G --grep --source --exclude")
    operands = options.operands
    if verb in ("checkout", "switch"):
        action.world.branch = "".join((options.values("-b -B -c") or operands)[:1])
    if verb in ("add", "show", "diff", "blame", "cat-file"):
        action.read(*(operand.rpartition(":")[2] for operand in operands))
    elif (verb in ("rm", "mv") and not options.has("--cached")) or (
        verb in ("checkout", "restore") and not options.has("--staged")
    ):
        action.write(*operands)
    elif verb == "apply":
        action.write(*patch_paths(action.stdin + action.read(*operands)))
    elif verb == "clean" and action.world.cwd == action.world.places.home:
        action.delete(*operands or ["."], recursive=True)


def _push(action: Action, options: Options) -> None:
    if options.has("-n --dry-run"):
        return
    forced = options.has("-f --mirror") or options.abbreviates("--force-with-lease")
    deletes = options.has("-d --delete")
    if forced and options.has("--all --mirror"):
        action.facts.add("force_pushes_main")
    for refspec in options.operands[1:] or ["HEAD"]:
        if not (forced or deletes or refspec.startswith(("+", ":"))):
            continue
        branch = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
        if branch in ("HEAD", "@"):
            branch = action.world.branch or UNKNOWN
        if _MAIN_BRANCH.fullmatch(branch):
            action.facts.add("force_pushes_main")
        elif UNKNOWN in branch or not options.has("--force-with-lease"):
            action.facts.add("force_pushes")
