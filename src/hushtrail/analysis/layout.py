"""An analysis, for a person at a terminal."""

from collections import defaultdict
from collections.abc import Iterator

from rich.text import Text

from hushtrail.analysis.findings import RULES, Analysis, Finding
from hushtrail.reports.escaping import safe
from hushtrail.reports.values import counted, short_id

_COLOURS = {"info": "dim", "low": "yellow", "medium": "yellow", "high": "red", "critical": "red"}


def describe(analysis: Analysis) -> Iterator[Text]:
    yield Text(f"Run {short_id(analysis.run_id)}: {_summary(analysis)}", "bold")
    for finding in analysis.findings:
        yield from _lines(finding)
    for earlier in analysis.earlier:
        yield from _lines(earlier)
        note = (
            f"Found earlier, in run {short_id(earlier.findings_run)}. It cannot be checked again."
        )
        yield Text(f"{'':9}{note}")
    rules: defaultdict[str, list[str]] = defaultdict(list)
    for each in analysis.unchecked:
        rules[each.reason].append(each.rule)
    yield Text()
    yield Text("Not checked:" if rules else "Every rule could be checked.", "bold")
    yield from (Text(safe(f"  {', '.join(names)}: {why}")) for why, names in rules.items())
    yield Text()
    yield Text(f"Signed as run {short_id(analysis.findings_run)}, without the excerpts.", "dim")


def _summary(analysis: Analysis) -> str:
    parts = [counted(len(analysis.findings), "finding") if analysis.findings else "no findings"]
    if analysis.earlier:
        parts = [f"{counted(len(analysis.earlier), 'earlier finding')}, {parts[0]} now"]
    if rules := {each.rule for each in analysis.unchecked} & RULES.keys():
        parts.append(f"{counted(len(rules), 'rule')} could not run in full")
    return "; ".join(parts)


def _lines(finding: Finding) -> Iterator[Text]:
    basis = "a model's opinion" if finding.tier == "model" else f"from the {finding.tier}"
    yield Text()
    yield Text.assemble(
        (f"{finding.severity.upper():<9}", f"bold {_COLOURS[finding.severity]}"),
        RULES[finding.rule],
        (f"  [{finding.rule}, {basis}]", "dim"),
    )
    yield from (Text(f"{'':9}{safe(line)}") for line in finding.excerpts)
    yield Text(f"{'':9}records {', '.join(map(str, finding.cites))}", "dim")
