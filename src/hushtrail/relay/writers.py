"""The latest calls that could write a file, of all sessions, since two can share a checkout."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from hushtrail.changes.edits import actions_in
from hushtrail.policy import Call
from hushtrail.protocol.steps import AnyStep, Complete, Decide
from hushtrail.shell.paths import is_within
from hushtrail.tools import file_verb, kind_of

CLOCK_TICK_NS = 10_000_000  # files are stamped by a coarse clock

_REMEMBERED = 2048
_LONGEST = 4096  # of an argument; the paths come early
_WRITES = ("shell", "write", "edit", "change", "delete")


@dataclass
class _Writer:
    run_id: str
    call_id: str
    call: Call
    began_ns: int
    ended_ns: int | None = None

    @cached_property
    def paths(self) -> list[str]:
        named = (pair for action in actions_in(self.call) for pair in action.paths)
        return [path for use, path in named if use != "read"]

    def spans(self, moment_ns: int) -> bool:
        return self.began_ns - CLOCK_TICK_NS <= moment_ns <= (self.ended_ns or moment_ns)


class Writers:
    """They are raw, and never stored."""

    def __init__(self) -> None:
        self._calls: deque[_Writer] = deque(maxlen=_REMEMBERED)

    def note(self, run_id: str, steps: Iterable[AnyStep], cwd: str) -> bool:
        """Return whether a call that could write is about to begin."""
        begins = False
        for step in steps:
            if isinstance(step, Decide) and isinstance(step.call.args, dict):
                use, kind = step.call, kind_of(step.call.tool, step.call.kind)
                if file_verb(use.tool, kind) in _WRITES:
                    args = {k: v[:_LONGEST] for k, v in use.args.items() if isinstance(v, str)}
                    call = Call(use.tool, kind, args | {"paths": use.args.get("paths")}, cwd)
                    self._calls.append(_Writer(run_id, use.call_id, call, time.time_ns()))
                    begins = True
            elif isinstance(step, Complete):
                for each in reversed(self._calls):
                    if each.call_id == step.call_id and each.run_id == run_id:
                        each.ended_ns = each.ended_ns or time.time_ns()
                        break
        return begins

    def written_by(self, run_id: str, since_ns: int) -> list[str]:
        own = (each for each in self._since(since_ns) if each.run_id == run_id)
        return list(dict.fromkeys(path for each in own for path in each.paths))

    def was_in_a_call(self, run_id: str, since_ns: int, moment_ns: int) -> bool:
        """A call that never ended says nothing about when it stopped."""
        own = (each for each in self._since(since_ns) if each.run_id == run_id)
        return any(each.ended_ns and each.spans(moment_ns) for each in own)

    def is_anothers(self, run_id: str, since_ns: int, path: str, changed_ns: int) -> bool:
        """By whose calls name the file or, if none does, by who was running a command just then."""
        calls = list(self._since(since_ns))
        if all(each.run_id == run_id for each in calls):
            return False
        runs = {each.run_id for each in calls if path in each.paths} or {
            each.run_id
            for each in calls
            if each.call.kind == "shell"
            and each.ended_ns
            and each.spans(changed_ns)
            and is_within(path, each.call.cwd)
        }
        return bool(runs) and run_id not in runs

    def _since(self, moment_ns: int) -> Iterator[_Writer]:
        return (each for each in self._calls if (each.ended_ns or each.began_ns) >= moment_ns)


WRITERS = Writers()
