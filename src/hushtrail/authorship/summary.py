"""A receipt in Markdown, for a pull request. All but the line counts comes from signed records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from hushtrail.analysis.loader import load_view
from hushtrail.analysis.rules import testruns
from hushtrail.analysis.run_view import RunView
from hushtrail.authorship.receipt import Predicate
from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.events import AnyEvent, FileChanged, FindingMade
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
_OUTCOMES = {"passed": "exited 0", "failed": "failed"}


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
    views = _views(bundle)
    lines, added = predicate.lines_by_run(), sum(file.added for file in predicate.files)
    runs = [views[run_id] for run_id, _ in lines.most_common()]
    yield f"Agents wrote {_share(lines.total(), added)} of {counted(added, 'added line')}."
    yield from ("", "| Agent | Model | Run | Lines |", "|---|---|---|--:|")
    for view in runs[:_MAX_ROWS]:
        names = view.start.agent, view.model or "unknown", short_id(view.run_id)
        yield f"| {' | '.join(map(code, names))} | {_share(lines[view.run_id], added)} |"
    if rest := sum(lines[view.run_id] for view in runs[_MAX_ROWS:]):
        yield f"| Other runs | | | {_share(rest, added)} |"
    yield from (f"| No run | | | {_share(added - lines.total(), added)} |", "")
    paths = [file.path for file in predicate.files]
    yield from _section("Tests run after the last edit", _last_tests(runs, paths))
    calls = [call for view in runs for call in view.calls]
    denied = (call for call in calls if call.joined.is_denied)
    yield from _section("Denials", (code(", ".join(call.rule_ids)) for call in denied))
    answers = ((call, call.joined.approval.data) for call in calls if call.joined.approval)
    approvals = (
        f"{code(', '.join(call.rule_ids))}, through {code(answer.channel)}"
        for call, answer in answers
        if answer.decision == "approve"
    )
    yield from _section("Approvals", approvals)
    findings = (event.data for view in views.values() for event in view.events_of(FindingMade))
    yield from _section("Findings", (f"{code(f.rule)}, {code(f.severity)}" for f in findings))


def _views(bundle: Path) -> dict[str, RunView]:
    runs: defaultdict[str, list[AnyEvent]] = defaultdict(list)
    for record in read_records(bundle):
        if record.event:
            event = decode_event(record.event)
            runs[event.run_id].append(event)
    return {
        run_id: load_view(events, lambda seqs: {s: {"state": "not_retained"} for s in seqs}, ())
        for run_id, events in runs.items()
    }


def _last_tests(runs: list[RunView], paths: list[str]) -> Iterator[str]:
    last_edit = max((moment for view in runs for moment in _edits(view, paths)), default=("", 0))
    for view in runs:
        for test in testruns.find(view):
            call = test.call
            if call.joined.request and (call.joined.request.happened_at, call.seq) > last_edit:
                outcome = _OUTCOMES.get(test.verdict, "outcome unknown")
                yield f"{code(call.command or call.tool)}: {outcome}"


def _edits(view: RunView, paths: list[str]) -> Iterator[tuple[str, int]]:
    """When each change to these files was made, and its place among the calls of that moment."""
    endings = tuple(f"/{path}" for path in paths)
    for call in view.calls:
        is_hidden = call.kind in ("write", "edit") and not call.paths("write")
        names_one = any(path.endswith(endings) for path in call.paths("write", "delete"))
        if call.joined.request and call.took_effect and (is_hidden or names_one):
            yield call.joined.request.happened_at, call.seq
    for event in view.events_of(FileChanged):
        if event.data.status != "deleted" and event.data.path in (None, *paths):
            yield event.happened_at, -1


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
