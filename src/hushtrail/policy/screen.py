"""Show, without parsing, that no rule can match a plain command, or a plain read of a file.

Most of a day's commands are plain words joined by pipes and `&&`. The screen passes one only if
none of its programs, arguments or paths could matter to a rule. Anything else goes to the parser.
"""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from hushtrail.policy.matcher import Matcher
from hushtrail.shell import Analyzer, Places
from hushtrail.shell.paths import any_of, is_within, resolve
from hushtrail.shell.programs import program_name
from hushtrail.shell.programs.base import ANY_PROGRAM_SIGNS

_MAX_LENGTH = 2000
_SIMPLE_COMMAND = re.compile(
    r"""([a-z][a-z0-9_-]*+)
    ((?:\ (?!\d++>)(?:[\w./:,+@~-]++|(?<!\ )[=%^]|'[^']*+'|"[^"$`\\]*+")++)*+)
    (?:\ 2>&1|\ 2?>\ ?/dev/null)*+
    (?:\ ?(?:&&|\|\|?|;)\ ?(?=[a-z])|\Z)""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_PATHS = re.compile(rf"[\w./,+@ -]{{0,{_MAX_LENGTH}}}", re.ASCII)
_KEYWORDS = (
    "if then elif else fi for while until do done case esac in select function time coproc "
    "export declare typeset local readonly unset unsetenv"
)
_ALWAYS = re.compile("")


class Screen:
    def __init__(self, matchers: Sequence[Matcher], analyzer: Analyzer) -> None:
        self._usable = True
        self._needles = {"://", "keys", *ANY_PROGRAM_SIGNS, *analyzer.credentials.needles}
        triggers = defaultdict(
            set, {name: {handler.when} for name, handler in analyzer.handlers.items()}
        )
        for matcher in matchers:
            rule = matcher.rule
            if matcher.commands and not any(command.any_program for command in matcher.commands):
                for command in matcher.commands:
                    for program in command.programs:
                        triggers[program].add(command.trigger)
            elif matcher.paths and "read" in matcher.access:
                self._needles |= matcher.paths.needles
            elif not (rule.fact or rule.host or "read" not in matcher.access):
                self._usable = False
        self._sources = {program: "|".join(sorted(found)) for program, found in triggers.items()}
        self._trigger_of = functools.lru_cache(maxsize=4096)(self._compile_trigger)
        self._needles_at = functools.lru_cache(maxsize=256)(self._compile_needles)

    def passes(self, command: str, cwd: str, places: Places) -> bool:
        needles = self._needles_at(cwd, places)
        if needles is None or len(command) > _MAX_LENGTH or not command.isascii():
            return False
        command, position = command.lower(), 0
        while simple := _SIMPLE_COMMAND.match(command, position):
            program, args = simple.groups()
            if "'" in args or '"' in args:
                if "'" in args and '"' in args:
                    return False
                args = args.replace("'", "").replace('"', "")
            trigger = self._trigger_of(program)
            if (trigger and trigger.search(args)) or needles.search(args):
                return False
            position = simple.end()
            if position == len(command):
                return True
        return False

    def passes_reading(self, paths: Sequence[str], cwd: str, places: Places) -> bool:
        """The same for a tool that reads these files."""
        needles, words = self._needles_at(cwd, places), " ".join(paths).lower()
        return bool(needles and _PLAIN_PATHS.fullmatch(words) and not needles.search(words))

    def _compile_trigger(self, program: str) -> re.Pattern[str] | None:
        if program in _KEYWORDS.split() or any(sign in program for sign in ANY_PROGRAM_SIGNS):
            return _ALWAYS
        source = self._sources.get(program_name(program))
        return None if source is None else re.compile(source)

    def _compile_needles(self, cwd: str, places: Places) -> re.Pattern[str] | None:
        """Return a search for what gives a path away, or None where any path might matter."""
        folder = resolve(cwd or places.home, "/")
        needles = any_of(self._needles)
        if not self._usable or needles.search(f"{folder} {places.home}".lower()):
            return None
        if is_within(places.home, folder) or folder in ("/etc", "/root", *places.recorder):
            return None
        return any_of(self._needles | {posixpath.basename(p).lower() for p in places.recorder[:1]})
