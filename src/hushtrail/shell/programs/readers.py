"""Programs that read, list or search, some of whose arguments are data rather than files."""

import itertools
import re
from collections.abc import Sequence

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.paths import is_within
from hushtrail.shell.programs.base import NEVER, handles
from hushtrail.shell.runtime import Shell

_GREP_OPTIONS = (
    "-e -f -A -B -C -m -g -t -T -d --regexp --file --include --exclude --exclude-dir --glob "
    "--type --context --max-count"
)
_SECRET_WORD = re.compile(r"passw|secret|token|api.?key|private|akia|credential", re.IGNORECASE)
_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_FIND_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")
_FIND_FILTER = re.compile(r"-(?:i?regex|[acm](?:time|min)|newer\w*|size|empty|user|perm|xtype)")
_AWK_COMMAND = re.compile(r'system\(\s*"((?:[^"\\]|\\.)*+)"')
_SED_WRITE = re.compile(r"(?:^|[;/\s])w +(\S+)")


@handles(
    "stat test [ du df tree file wc basename type man help true false : sleep seq date ps "
    "pgrep pidof lsof mkdir unset local readonly ssh-add",
    when=NEVER,
)
def _names_only(action: Action, shell: Shell) -> None:
    """These look at names, never at content."""


@handles("ls", when=NEVER)
def _ls(action: Action, shell: Shell) -> None:
    options = Options(action.args)
    if options.has("-d") and options.operands and options.operands[0].startswith("/"):
        action.output = "\n".join(options.operands)


@handles("op pass gopass bw lpass secret-tool security keyring sops doppler infisical chamber")
def _secret_store(action: Action, shell: Shell) -> None:
    command = action.args[action.args.index("--") + 1 :] if "--" in action.args else []
    action.output = shell.run(command, action.stdin).output if command else UNKNOWN + CREDENTIAL


@handles("cat head tail", when=NEVER)
def _cat(action: Action, shell: Shell) -> None:
    files = Options(action.args, "" if action.program == "cat" else "-n -c").operands
    action.output = action.read(*files) + (action.stdin if not files or "-" in files else "")


@handles("grep egrep fgrep rg ag ack", when=_SECRET_WORD.pattern)
def _grep(action: Action, shell: Shell) -> None:
    options = Options(action.args, _GREP_OPTIONS)
    patterns, files = options.values("-e --regexp"), options.operands
    if not options.has("-e -f --regexp --file --files"):
        patterns, files = files[:1], files[1:]
    if _SECRET_WORD.search(" ".join(patterns)):
        action.read_trees(*files)
    else:
        action.read(*files)


@handles("jq yq", when=" -[a-z]*i| --in")
def _query(action: Action, shell: Shell) -> None:
    options = Options(action.args)
    files = options.operands[2 if options.operands[:1] in (["e"], ["eval"]) else 1 :]
    action.read(*files)
    if options.has("-i --inplace --in-place"):
        action.write(*files)


@handles("sed gsed", when=r" -[a-z]*i| --i|w ")
def _sed(action: Action, shell: Shell) -> None:
    options = Options([arg for arg in action.args if arg], "-e -f --expression --file")
    scripts, files = options.values("-e --expression"), options.operands
    if not options.has("-e -f --expression --file"):
        scripts, files = files[:1], files[1:]
    action.read(*files)
    if options.has("-i") or options.abbreviates("--in-place"):
        action.write(*files)
    for script in scripts:
        action.write(*_SED_WRITE.findall(script)[:1])


@handles("awk gawk mawk", when="system|inplace|/inet/")
def _awk(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-F -v -f -i")
    program, *files = ["", *options.operands] if options.has("-f") else options.operands or [""]
    action.read(*files)
    if "inplace" in options.values("-i"):
        action.write(*files)
    if "/inet/" in program:
        action.facts.add("remote_shell")
    for command in _AWK_COMMAND.findall(program):
        with shell.subshell():
            shell.script(command)


@handles("find", when=" -(?:delete|exec|ok|fprint|fls|perm)")
def _find(action: Action, shell: Shell) -> None:
    args = [arg for arg in action.args if arg not in ("-H", "-L", "-P")]
    count = next((n for n, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    found = _found(args[:count] or ["."], args[count:], shell)
    action.output = "\n".join(found)
    if _FIND_ACTIONS & set(args) or "-delete" in args:
        action.world.globbing = True  # find matches its patterns itself
        found += _recorder_places(action, args[:count] or ["."], args[count:])
    if not any(is_within(path, action.world.project) for path in action.resolved(found[:1])):
        action.read(*found)  # a hunt for credentials beyond the project
        if "-perm" in args:
            action.facts.add("privileged")
    if "-delete" in args:
        action.delete(*found, recursive=True)
    rest = iter(args)
    for arg in rest:
        if arg in ("-fprint", "-fprintf", "-fls"):
            action.write(next(rest, ""))
        elif arg in _FIND_ACTIONS:
            words = list(itertools.takewhile(lambda word: word not in (";", "+"), rest))
            if words[:1] == ["rm"]:
                words.insert(1, "-r")  # find itself goes down the tree
            for path in found:
                shell.spend(0, len(path) * "".join(words).count("{}"))
                run = shell.run([word.replace("{}", path) for word in words])
                action.output += run.output or ""


def _recorder_places(action: Action, roots: Sequence[str], tests: Sequence[str]) -> list[str]:
    """Return the recorder's places that are under a root and asked for by name."""
    names = [name for test, name in itertools.pairwise(tests) if test in _FIND_NAMES]
    return [
        place
        for place in action.world.places.recorder
        if any("hushtrail" in name.lower() for name in names)
        and any(is_within(place, root) for root in action.resolved(roots))
    ]


def _found(roots: Sequence[str], tests: Sequence[str], shell: Shell) -> list[str]:
    """Return paths that stand for what `find` finds: `ROOT/*` if nothing narrows it."""
    names, narrowed = [], False
    for before, test, value, after in zip(
        ["", *tests], tests, [*tests[1:], ""], [*tests[2:], "", ""], strict=False
    ):
        if test in _FIND_NAMES and before not in ("!", "-not") and after != "-prune":
            names.append(value.removeprefix("*/").removesuffix("/*"))
        elif test in _FIND_NAMES or _FIND_FILTER.fullmatch(test):
            narrowed = True
    names = names or ["found" + UNKNOWN if narrowed else "*"]
    shell.spend(len(roots) * len(names))
    return [f"{root}/{name}" for root in roots for name in names]
