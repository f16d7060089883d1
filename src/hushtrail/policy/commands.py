"""Match a simple command against a pattern such as `git push -f` or `aws * delete-*`."""

import fnmatch
import re
from collections.abc import Sequence

from hushtrail.policy.rule_values import JOINTS
from hushtrail.shell.actions import Action
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import has_wildcard, is_within
from hushtrail.shell.programs import program_name

# Spellings that mean the same, for the programs where they do.
_FORCE, _RECURSIVE = ("-f", "--force"), ("-r", "-R", "--recursive")
_SYNONYMS = {
    "rm": (_FORCE, _RECURSIVE),
    "cp": (_FORCE, _RECURSIVE),
    "mv": (_FORCE,),
    "git": (_FORCE,),
    "chmod": (("-R", "--recursive"),),
    "chown": (("-R", "--recursive"),),
    "kubectl": (("-n", "--namespace"), ("-A", "--all-namespaces")),
}
_LOOK_BACK = 32
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_WILDCARD = re.compile(r"[*?]|\[.*\]")
_OFF = re.compile(rf"|none|false|f|no|n|off|0|.*{UNKNOWN}.*", re.IGNORECASE | re.DOTALL)
_CLUSTER = re.compile(r"-[A-Za-z0-9]{1,8}")


def _words(choices: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, choices.lower().split("|"))), re.IGNORECASE)


class CommandPattern:
    """The program, then its leading operands in order. Options may stand anywhere.

    `a|b` is either word, `*` is any text within a word, and `**` is any number of operands.
    In `a | b` and `a && b` the last command is what matches, if the others came before it.
    """

    def __init__(self, words: Sequence[str], *, exempts: bool = False) -> None:
        """One that `exempts` reads an option's value: `--dry-run=none` is no dry run."""
        joint = max((n for n, word in enumerate(words[1:-1], 1) if word in JOINTS), default=-1)
        self._earlier = CommandPattern(words[:joint]) if joint > 0 else None
        self._is_piped = words[joint] == "|"
        program, *words = words[joint + 1 :]
        if self._is_piped and program in _SHELLS:
            program = "|".join(_SHELLS)
        self._exempts = exempts
        self._names_home = any(word.startswith("~") or "|~" in word for word in words)
        self.programs = [program_name(name) for name in program.split("|")]
        self.any_program = has_wildcard(program)
        self._program = _words("|".join(self.programs))
        operands = [word for word in words if not word.startswith("-")]
        self._operands = [None if word == "**" else _words(word) for word in operands]
        self._options = [word.split("|") for word in words if word.startswith("-")]
        self.trigger = "" if self._names_home else self._trigger(operands)

    def _trigger(self, operands: list[str]) -> str:
        """Return an expression that is found in the lower-case arguments of every match."""
        has_synonyms = self.any_program or any(name in _SYNONYMS for name in self.programs)
        long_options = [
            [option.partition("=")[0] for option in choices]
            for choices in self._options
            if not has_synonyms and all(option.startswith("--") for option in choices)
        ]
        for choices in [*(word.split("|") for word in reversed(operands)), *long_options]:
            literals = [max(_WILDCARD.split(choice.lower()), key=len) for choice in choices]
            if all(literals):
                return "|".join(
                    " " * choice.lower().startswith(literal) + re.escape(literal)
                    for choice, literal in zip(choices, literals, strict=True)
                )
        return " -" if self._options else ""

    def fits(self, action: Action) -> bool:
        if not (self.any_program or action.program in self.programs):
            return False
        if not self.matches(action.program, action.args, action.world.places.home):
            return False
        if self._earlier is None:
            return True
        actions = action.world.actions
        before = actions[: actions.index(action)][-_LOOK_BACK:]
        return bool(action.stdin or not self._is_piped) and any(map(self._earlier.fits, before))

    def matches(self, program: str, args: Sequence[str], home: str = "") -> bool:
        if self._names_home and home:
            args = ["~" + arg[len(home) :] if is_within(arg, home) else arg for arg in args]
        if self._exempts:
            args = self._without_switched_off(args)
        return (
            bool(self._program.match(program))
            and self._has_operands(args)
            and all(
                any(_has_option(program, args, option) for option in choices)
                for choices in self._options
            )
        )

    def names_all(self, args: Sequence[str]) -> bool:
        """Whether arguments that match have no operand beyond those of the pattern."""
        operands = sum(not arg.startswith("-") for arg in args)
        return None in self._operands or operands <= len(self._operands)

    def _without_switched_off(self, args: Sequence[str]) -> list[str]:
        """Of several values for one option, the last counts."""
        last = {}
        for arg, following in zip(args, [*args[1:], ""], strict=False):
            name, equals, value = arg.partition("=")
            if name.startswith("--no-"):
                last["--" + name[5:]] = "false"
            last[name] = value if equals else "false" if following in ("false", "none") else "true"
        bare = {option for choices in self._options for option in choices}
        off = {name for name in bare & last.keys() if _OFF.fullmatch(last[name])}
        return [arg for arg in args if arg.partition("=")[0] not in off]

    def _has_operands(self, args: Sequence[str]) -> bool:
        wanted, reached, may_be_value = self._operands, {0}, False
        if wanted and wanted[-1] and not any(map(wanted[-1].match, args)):
            return False
        for arg in args:
            if len(wanted) in reached or not reached:
                break
            if arg.startswith("-"):
                may_be_value = "=" not in arg
                continue
            reached |= {n + 1 for n in reached if wanted[n] is None and n + 1 < len(wanted)}
            moved = {n + 1 for n in reached if (word := wanted[n]) is None or word.match(arg)}
            # A word after an option may be its value, so it may be passed over.
            reached = moved | {n for n in reached if may_be_value or wanted[n] is None}
            may_be_value = False
        return len(wanted) in reached


def _has_option(program: str, args: Sequence[str], option: str) -> bool:
    for at, arg in enumerate(args):
        if arg == "--":
            args = args[:at]
            break
    spellings = next((same for same in _SYNONYMS.get(program, ()) if option in same), (option,))
    if any(_is_given(spelling, args) for spelling in spellings):
        return True
    is_cluster = 2 < len(option) <= 4 and _CLUSTER.fullmatch(option)
    return bool(is_cluster) and all(_has_option(program, args, "-" + one) for one in option[1:])


def _is_given(option: str, args: Sequence[str]) -> bool:
    for arg, following in zip(args, [*args[1:], ""], strict=False):
        if not arg.startswith("-"):
            continue
        forms = (arg, f"{arg}={following}") if "=" in option else (arg.partition("=")[0],)
        if any(fnmatch.fnmatchcase(form, option) for form in forms):
            return True
        if len(option) == 2 and option[1] in arg and _CLUSTER.fullmatch(arg):
            return True
    return False
