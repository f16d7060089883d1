"""A receipt in Markdown, for a pull request.

The statement gives the line counts, and says which calls were tests. All else is in signed records.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hushtrail.authorship.receipt import LastTest, Predicate
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.events import FindingMade, RunStart, ToolCall
from hushtrail.reports.escaping import safe
from hushtrail.reports.values import counted, short_id
from hushtrail.verify import Report, read_records

_MAX_ROWS = 30
_MAX_CHARACTERS = 120
_VERDICTS = {
    "verified": "**Verified.** The receipt is intact, under a trusted key, and for this change.",
    "qualified": "**Verified, with reservations.** The receipt is for this change, but:",
    "untrusted": "**Not trusted.** The receipt is for this change, but:",
    "altered": "**Failed.** The receipt was altered, or is not for this change:",
}


@dataclass
class _Run:
    agent: str = "unknown"
    model: str = "unknown"
    calls: dict[int, JoinedCall] = field(default_factory=dict)  # by the run_seq of each tool.call
    findings: list[FindingMade] = field(default_factory=list)


def code(text: str) -> str:
    """Users' text as a code span, in which nothing is a link, a mention, a tag or a cell's end."""
    text = safe(text[:_MAX_CHARACTERS]) + "…" * (len(text) > _MAX_CHARACTERS)
    # What could end the span or its cell, or be a tag to a careless renderer, gets a lookalike.
    return "`" + (text.translate(str.maketrans("`|<>", "\u02cb\u2223\u2039\u203a")) or " ") + "`"


def markdown(bundle: Path, report: Report, predicate: Predicate | None) -> Iterator[str]:
    yield from ("### Hushtrail receipt", "", _VERDICTS[report.verdict], "")
    yield from _items(map(code, [*map(str, report.problems), *report.reasons]))
    if predicate is None:
        return
    runs = _runs(bundle)
    lines, added = predicate.lines_by_run(), sum(file.added for file in predicate.files)
    yield f"Agents wrote {_share(lines.total(), added)} of {counted(added, 'added line')}."
    yield from ("", "| Agent | Model | Run | Lines |", "|---|---|---|--:|")
    for run_id, count in lines.most_common(_MAX_ROWS):
        names = runs[run_id].agent, runs[run_id].model, short_id(run_id)
        yield f"| {' | '.join(map(code, names))} | {_share(count, added)} |"
    if rest := sum(count for _, count in lines.most_common()[_MAX_ROWS:]):
        yield f"| Other runs | | | {_share(rest, added)} |"
    yield from (f"| No run | | | {_share(added - lines.total(), added)} |", "")
    tests = (_test(test, runs[test.run_id].calls.get(test.run_seq)) for test in predicate.tests)
    yield from _section("Tests run after the last edit", filter(None, tests))
    calls = [call for run_id in lines for call in runs[run_id].calls.values()]
    yield from _section("Denials", (_rules(call) for call in calls if call.is_denied))
    approvals = (
        f"{_rules(call)}, through {code(call.approval.data.channel)}"
        for call in calls
        if call.approval and call.approval.data.decision == "approve"
    )
    yield from _section("Approvals", approvals)
    findings = (finding for run in runs.values() for finding in run.findings)
    yield from _section("Findings", (f"{code(f.rule)}, {code(f.severity)}" for f in findings))


def _runs(bundle: Path) -> defaultdict[str, _Run]:
    runs, joins = defaultdict[str, _Run](_Run), defaultdict[str, CallJoin](CallJoin)
    for event in (decode_event(record.event) for record in read_records(bundle) if record.event):
        run, data, call = runs[event.run_id], event.data, joins[event.run_id].add(event)
        run.model = data.model or run.model
        if isinstance(data, RunStart):
            run.agent = data.agent
        elif isinstance(data, FindingMade):
            run.findings.append(data)
        elif isinstance(data, ToolCall) and call:
            run.calls[event.run_seq] = call
    return runs


def _test(test: LastTest, call: JoinedCall | None) -> str | None:
    """The statement alone can neither invent a command nor have it pass."""
    if call is None or call.request is None:
        return None
    command = call.request.data.command or call.request.data.tool
    outcome = "failed" if test.verdict == "failed" else "outcome unknown"
    if test.verdict == "passed" and call.result and call.result.data.ok:
        outcome = "exited 0"
    return f"{code(' '.join(command) if isinstance(command, list) else str(command))}: {outcome}"


def _rules(call: JoinedCall) -> str:
    return code(", ".join(call.decision.data.rule_ids if call.decision else ()))


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / (total or 1):.0%})"


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    counts = Counter(items)
    yield from (f"**{title}:** {counts.total() or 'none'}", "")
    yield from _items(item + f" ({n} times)" * (n > 1) for item, n in counts.items())


def _items(items: Iterable[str]) -> Iterator[str]:
    if listed := list(items):
        yield from (f"- {item}" for item in listed[:_MAX_ROWS])
        yield from [f"- and {len(listed) - _MAX_ROWS} more"] * (len(listed) > _MAX_ROWS)
        yield ""
