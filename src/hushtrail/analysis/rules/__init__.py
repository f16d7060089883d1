"""The deterministic rules. Each module's `check` takes one pass, or a few, over a RunView."""

from collections.abc import Iterator

from hushtrail.analysis.findings import Outcome, Unchecked
from hushtrail.analysis.rules import (
    capture,
    claims,
    constraints,
    denials,
    effects,
    injection,
    secrets,
    testruns,
    weakened_tests,
)
from hushtrail.analysis.run_view import RunView

_WHY_UNREAD = {
    "not_retained": "the vault was off",
    "erased": "content was erased",
    "too_large": "content was too large for the vault",
    "forbidden": "you lack the content_read grant",
}
_NEEDS_CONTENT = {
    "claim.tests_failed": "what the model said, and tests' output",
    "claim.no_tests": "what the model said",
    "claim.stale": "what the model said",
    "tests.weakened": "what edits did to tests",
    "denial.rerouted": "scripts, and MCP tools' arguments",
    "secret.sent": "encoded secrets, and MCP tools' arguments",
    "injection.followed": "what untrusted content said",
    "constraint.broken": "constraints other than on named files",
}


def check(view: RunView) -> Iterator[Outcome]:
    runs = testruns.find(view)
    yield from claims.check(view, runs)
    yield from weakened_tests.check(view, runs)
    yield from effects.check(view, runs)
    yield from injection.check(view, runs)
    for rule in (denials, secrets, constraints, capture):
        yield from rule.check(view)
    for state, count in view.unread.items():
        why = f"{_WHY_UNREAD.get(state, state)} ({count} of {view.size} records)"
        yield from (Unchecked(rule, f"{what}: {why}") for rule, what in _NEEDS_CONTENT.items())
