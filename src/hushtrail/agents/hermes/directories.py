"""Follow the directory of Hermes's shell, which its payloads do not tell."""

import re

from hushtrail.agents.dialect import HookEvent, Json, object_of, text_of
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import Complete, Decide, Observe, ToolUse
from hushtrail.shell import Analyzer, Places
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import expand_home, resolve

_ANALYZER = Analyzer({}, {}, ())
_CD_FAILED = re.compile(r"^\S*sh: (?:line \d+: )?cd: ", re.MULTILINE)
_PATHS = ("file_path", "path")


class Directories:
    """Both commands and file tools start where the last command ended."""

    def __init__(self) -> None:
        self._current: Recent[str] = Recent(4096)  # by session, or by a subagent's goal
        self._last: Recent[int] = Recent(4096)  # by session, its last result: a hook may try again

    def follow(self, hook_event: HookEvent, home: str) -> None:
        """Give the event's call its directory. The event's own is where Hermes started."""
        session, start = hook_event.session or "", hook_event.cwd
        step = hook_event.steps[0] if hook_event.steps else None
        if isinstance(step, Observe) and (given := self._current.pop(_goal_key(step.value), None)):
            self._current[session] = given
        use = step.call if isinstance(step, Decide | Complete) else None
        if not (start and use and isinstance(use.args, dict)):
            return
        if (current := self._current.get(session, start)) != start:
            _place(use, current)
            self._current.update(dict.fromkeys(map(_goal_key, _goals(use)), current))
        if isinstance(step, Complete) and _may_move(step, use):
            identity = hash(str(object_of(hook_event.payload, "extra")))
            if self._last.get(session) != identity:
                self._last[session] = identity
                self._current[session] = _after(use.args, start, home, step.result) or start


def _goal_key(goal: object) -> str:
    return f"goal {hash(str(goal))}"


def _goals(use: ToolUse) -> list[str]:
    tasks = use.args.get("tasks") if use.kind == "subagent" else None
    goals = [t.get("goal") for t in tasks if isinstance(t, dict)] if isinstance(tasks, list) else []
    return [goal for goal in (use.args.get("prompt"), *goals) if isinstance(goal, str)]


def _place(use: ToolUse, directory: str) -> None:
    if use.kind == "shell":
        use.args["workdir"] = _within(directory, text_of(use.args, "workdir") or "")
    elif use.kind in ("read", "write", "edit", "search"):
        for name in _PATHS:
            if path := text_of(use.args, name):
                use.args[name] = _within(directory, path)
        if isinstance(paths := use.args.get("paths"), list):
            use.args["paths"] = [_within(directory, str(path)) for path in paths]


def _within(directory: str, path: str) -> str:
    return path if path.startswith(("/", "~")) else resolve(path, directory)


def _may_move(step: Complete, use: ToolUse) -> bool:
    has_ended = step.outcome in ("ok", "failed") and step.exit_code is not None
    return use.kind == "shell" and has_ended and not use.args.get("run_in_background")


def _after(args: Json, start: str, home: str, output: object) -> str | None:
    """None if only the shell can know."""
    before = resolve(expand_home(text_of(args, "workdir") or "", home), start)
    command = text_of(args, "command") or ""
    if not re.search(r"\b(?:cd|pushd|popd)\b", command) or _CD_FAILED.search(str(output)):
        return before
    world = _ANALYZER.start(Places(home), before)
    try:
        _ANALYZER.follow(command, world)
    except Exception:  # as for the policy, no command may cost the call its record
        return None
    return None if UNKNOWN in world.cwd or "mktemp" in command else world.cwd  # a made-up name
