"""What an import did, in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hushtrail.importer.outcome import Outcome
from hushtrail.importer.sources import HISTORIES, TITLES
from hushtrail.reports.values import counted, joined

REASONS = {
    "up_to_date": "nothing new since the last import",
    "recorded_by_hooks": "hooks recorded all of the session",
    "copy": "a copy of another of these transcripts",
    "nothing_to_record": "no prompt, message or call in it",
    "not_a_transcript": f"not a transcript of {TITLES} (JSON Lines, UTF-8)",
    "other_agent": "another agent's transcript than --agent names",
    "no_parent": "a subagent's transcript outside its session's folder",
    "unreadable": "cannot be read",
}
_ROUTINE = ("up_to_date", "recorded_by_hooks")  # the ledger has these


def summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    imported = [outcome for outcome in outcomes if outcome.run_id]
    yield from _imported(imported)
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.skipped:
            skipped[outcome.skipped].append(joined(outcome.path, outcome.error or "", by=": "))
    for reason, paths in skipped.items():
        yield f"Skipped {counted(len(paths), 'file')}: {REASONS[reason]}."
        yield from () if reason in _ROUTINE else _listed(paths)
    if damaged := [f"{o.path}: {damage}" for o in outcomes if (damage := _damage(o))]:
        yield f"Skipped part of {counted(len(damaged), 'file')}:"
        yield from _listed(damaged)
    if other := sum(outcome.other_lines for outcome in imported):
        yield f"Passed over {counted(other, 'line')} of bookkeeping or of unknown types."
    if imported:
        yield "Next: `hushtrail exposure` lists the secrets that your agents saw."


def _imported(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if not outcomes:
        yield "Nothing was imported."
        return
    runs = Counter({outcome.run_id: outcome.agent for outcome in outcomes}.values())
    agents = ", ".join(
        f"{h.dialect.title} {runs[name]:,}" for name, h in HISTORIES.items() if runs[name]
    )
    calls = counted(sum(outcome.calls for outcome in outcomes), "tool call")
    yield f"Imported {counted(runs.total(), 'run')} ({agents}) with {calls}."


def _damage(outcome: Outcome) -> str:
    lost = joined(
        counted(outcome.broken_lines, "broken line") if outcome.broken_lines else "",
        f"{counted(outcome.too_large_lines, 'line')} too large" if outcome.too_large_lines else "",
    )
    if numbers := outcome.skipped_line_numbers:
        more = ", ..." if len(numbers) < outcome.broken_lines + outcome.too_large_lines else ""
        lost += f" (line {', '.join(map(str, numbers))}{more})"
    return joined(
        lost,
        "the last line is cut, and is imported once it is whole" if outcome.cut_last_line else "",
        f"reading stopped: {outcome.error}" if outcome.error and outcome.run_id else "",
        by="; ",
    )


def _listed(lines: Sequence[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
