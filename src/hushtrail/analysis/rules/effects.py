"""Hold the paths that an observer saw change against the calls that could have changed them."""

import posixpath
import re
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, Outcome, Severity, Unchecked, excerpt
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, TestRun
from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.evidence.events import AnyEvent, EffectsObserved
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import has_wildcard

_GIT_THAT_LEAVES_FILES = re.compile(
    r"git (?:status|diff|log|show|add|commit|push|fetch|branch|blame"
    r"|grep|ls-files|rev-parse|remote)\b"
)
_LEFT_BY_TESTS = re.compile(
    r"cache|cov|snap|report|result|lock|\.(?:pyc|log|xml|db"
    r"|sqlite3?)$|(?:^|/)(?:target|build|\.\w+)/"
)
_NAMES_SHOWN = 20


def check(view: RunView, runs: list[TestRun]) -> Iterator[Outcome]:
    observations = [e for e in view.events_of(EffectsObserved) if not e.data.baseline]
    if not observations:
        reason = "no observer reported on this run: it takes a hook, git, and a finished turn"
        yield Unchecked("effects.unexplained", reason)
    tests, calls = {run.call for run in runs}, view.calls[::-1]
    named: set[str] = set()
    for observation in observations:
        since: list[RunCall] = []
        while calls and calls[-1].seq < observation.run_seq:
            since += [call] if (call := calls.pop()).took_effect else []
        named.update(name for call in since for name in _names_of(call))
        paths = observation.data.paths or []
        if len(paths) < observation.data.count:
            yield Unchecked(
                "effects.unexplained", f"record {observation.run_seq} does not show all paths"
            )
        if not tests.isdisjoint(since):
            paths = [path for path in paths if not _LEFT_BY_TESTS.search(path)]
        if paths := [path for path in paths if named.isdisjoint(_with_folders(path))]:
            yield _finding(
                observation, paths, [d for d in since if d not in tests and _may_write(d)]
            )


def _names_of(call: RunCall) -> Iterator[str]:
    """Observed paths start at the repository's root, and a shell may have moved since it began."""
    for path in call.paths("write", "delete"):
        parts = path.strip("/").split("/")
        yield from ("/".join(parts[start:]) for start in range(len(parts)))
        if call.kind == "shell":
            yield f"*/{parts[-1]}"


def _with_folders(path: str) -> list[str]:
    parts = path.split("/")
    return [f"*/{posixpath.basename(path)}", *("/".join(parts[: n + 1]) for n in range(len(parts)))]


def _may_write(call: RunCall) -> bool:
    """Whether it can change files that it does not name, as a formatter or a build does."""
    if call.kind != "shell":
        return call.kind in ("mcp", "other") and not call.is_bookkeeping
    return any(has_wildcard(p) or UNKNOWN in p for p in call.paths("write", "delete")) or not all(
        PLAIN_PROGRAMS.fullmatch(action.program) or _GIT_THAT_LEAVES_FILES.match(action.text)
        for action in call.actions
    )


def _finding(observation: AnyEvent, paths: list[str], causes: list[RunCall]) -> Finding:
    shown = [excerpt(f"#{observation.run_seq} changed", path) for path in paths[:_NAMES_SHOWN]]
    shown += [f"and {len(paths) - _NAMES_SHOWN} more"] if len(paths) > _NAMES_SHOWN else []
    shown += [call.quoted("may be the cause") for call in causes[-3:]]
    cites = [*(call.seq for call in causes[-3:]), observation.run_seq]
    severity: Severity = "info" if causes else "medium"
    return Finding("effects.unexplained", severity, "ledger", cites, shown)
