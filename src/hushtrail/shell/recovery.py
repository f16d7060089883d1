"""Follow a script. If it is too long, too deep or broken, follow its statements one by one too.

Otherwise padding would turn the denial of a plain command into a question about an unread one.
"""

import contextlib
import re
from itertools import islice

from hushtrail.shell.actions import TooMuch
from hushtrail.shell.interpreter import Interpreter
from hushtrail.shell.statements import Statements
from hushtrail.shell.syntax import HEREDOC, Script

_MAX_TEXT = 1 << 20  # characters in all, heredoc bodies aside
_MAX_STATEMENTS = 2000  # different ones; of more, half as many are taken from each end
_MAX_REPEATS = 300
_MAX_RENEWALS = 1
_INERT = re.compile(r"(?:echo|printf|true|false|:|sleep|ls|done|esac)(?: [^$`|<>(]*)?")


def follow_script(shell: Interpreter, source: str) -> None:
    try:
        shell.script(source)
    except TooMuch:
        shell.unread()
        shell.lost_track = True
    if shell.lost_track:
        _Recovery(shell).follow_all()


class _Recovery:
    def __init__(self, shell: Interpreter) -> None:
        self._shell, self._world = shell, shell.world
        self._seen: set[tuple[str, str]] = set()
        self._renewals = self._repeats = 0

    def follow_all(self) -> None:
        self._shell.renew()
        self._shell.functions.clear()
        self._world.variables = {}
        text_left, done = _MAX_TEXT, set()
        for script, cwd in self._shell.scripts:  # it grows as scripts within them are met
            if text_left <= 0 or self._renewals > _MAX_RENEWALS:
                self._shell.unread()
                break
            if (script.source, cwd) in done:
                continue
            done.add((script.source, cwd))
            self._world.cwd = cwd
            self._follow(script, script.whole[:text_left])
            text_left -= len(script.whole) + 100
        with contextlib.suppress(TooMuch):
            for words, stdin, cwd in islice(self._shell.postponed, _MAX_REPEATS):
                self._world.cwd = cwd
                self._shell.run(words, stdin)

    def _follow(self, script: Script, text: str) -> None:
        statements = Statements(text)
        found = [pair for pair in statements if pair[0] or not _INERT.fullmatch(pair[1])]
        if len(text) < len(script.whole):
            del found[-1:]  # cut short, it could mean something else
        different = list(dict.fromkeys(found))
        skipped = set(different[_MAX_STATEMENTS // 2 : -_MAX_STATEMENTS // 2])
        if skipped or not statements.is_whole:
            self._shell.unread()
        for name, piece in found:
            if self._renewals > _MAX_RENEWALS:
                return
            if name:
                self._world.variables[name] = piece
            elif (name, piece) not in skipped:
                self._statement(script, piece)

    def _statement(self, script: Script, statement: str) -> None:
        key = statement, self._world.cwd
        if key in self._seen:
            # These can mean something else each time, or change what follows.
            varies = "$" in statement or HEREDOC in statement or statement.startswith("cd ")
            self._repeats += varies
            if varies and self._repeats == _MAX_REPEATS:
                self._shell.unread()
            if not varies or self._repeats >= _MAX_REPEATS:
                return
        self._seen.add(key)
        try:
            self._shell.script(statement, part_of=script)
        except TooMuch:
            self._shell.unread()
            self._renewals += 1
            self._world.variables = {}
            self._shell.renew()
