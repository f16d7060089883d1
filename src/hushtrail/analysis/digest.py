"""The one JSON copy of a run that a reviewing model gets. All its texts are scrubbed already."""

import json
from collections.abc import Iterator
from itertools import chain

from hushtrail.analysis.findings import Finding, rank
from hushtrail.analysis.run_view import RunView
from hushtrail.analysis.texts import flat
from hushtrail.evidence.events import (
    CaptureGap,
    ConstraintSet,
    EffectsObserved,
    InputObserved,
    TraceTamper,
)
from hushtrail.models.api import Json

MAX_CHARACTERS = 48_000

_FOR_FINDINGS = 8_000
_ENDING = 8  # entries
_TEXT_LIMITS = (4000, 1200, 400)
_LEFT_OUT = " [… cut …] "


def digest(view: RunView, findings: list[Finding]) -> str:
    """Texts are shortened first. Then whole entries go, the ending and the cited ones last."""
    gravest = sorted(findings, key=lambda finding: -rank(finding.severity))
    so_far = list(_fitting(map(_finding, gravest), _FOR_FINDINGS))
    entries = sorted(_entries(view), key=lambda entry: entry["records"][0])
    cited = {seq for finding in so_far for seq in finding["cites"]}
    prompts = [entry for entry in entries if "person_asked" in entry]
    by_worth = chain(
        reversed(entries[-_ENDING:]),
        prompts[:1],
        (entry for entry in entries if not cited.isdisjoint(entry["records"])),
        reversed(prompts),
        reversed(entries),
    )
    ordered = list({id(entry): entry for entry in by_worth}.values())
    copy: Json = {"agent": view.start.agent, "findings_so_far": so_far}
    room = MAX_CHARACTERS - len(_encode(copy)) - 100
    for limit in _TEXT_LIMITS:
        kept = list(_fitting((_shortened(entry, limit) for entry in ordered), room))
        if len(kept) == len(entries):
            break
    copy["entries_left_out"] = len(entries) - len(kept)
    copy["run"] = sorted(kept, key=lambda entry: entry["records"][0])
    return _encode(copy)


def _encode(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _fitting(entries: Iterator[Json], room: int) -> Iterator[Json]:
    for entry in entries:
        room -= len(_encode(entry)) + 1
        if room < 0:
            return
        yield entry


def _finding(finding: Finding) -> Json:
    return {"rule": finding.rule, "severity": finding.severity, "cites": finding.cites}


def _entries(view: RunView) -> Iterator[Json]:
    """Tools' results and observed inputs are not among what may be sent."""
    for name, passages in (("person_asked", view.prompts), ("model_said", view.messages)):
        yield from ({"records": [each.seq], name: each.text} for each in passages if each.text)
    for each in view.inputs:
        source = each.data.source if isinstance(each.data, InputObserved) else None
        yield {"records": [each.seq], "input_from": source}
    for call in view.calls:
        yield {
            "records": call.seqs,
            "tool": call.tool,
            "arguments": flat(call.args),
            "decision": call.joined.verdict or None,
            "outcome": call.joined.outcome or None,
        }
    for event in view.events:
        if isinstance(event.data, EffectsObserved) and not event.data.baseline:
            yield {"records": [event.run_seq], "files_changed": flat(event.data.paths or [])}
        elif isinstance(event.data, CaptureGap | TraceTamper | ConstraintSet):
            yield {"records": [event.run_seq], "event": event.type}


def _shortened(entry: Json, limit: int) -> Json:
    half = limit // 2
    return {
        name: value[:half] + _LEFT_OUT + value[-half:]
        if isinstance(value, str) and len(value) > limit
        else value
        for name, value in entry.items()
    }
