"""Record what an analysis found, and what an observer saw change. Neither holds content."""

import re

from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import Citation, EffectsObserved, FindingMade
from hushtrail.protocol.steps import Effects, Finding
from hushtrail.signer.draft import MAX_CLEAR_BYTES, Draft
from hushtrail.signer.run import OpenRun

_MAX_CITED = 64
_MAX_TIER = 32
_MAX_PATHS = 1000
_RULE = re.compile(r"[a-z][a-z0-9_.-]{0,63}")


def finding(run: OpenRun, step: Finding) -> None:
    """The hashes are the signer's own, so a finding cannot cite a record that does not exist."""
    store = run.books.store
    analysed = store.runs.get(run.state.start.analyzes or "")
    if analysed is None or not _RULE.fullmatch(step.rule):
        message = "a finding needs a run that `analyzes` another, and a rule's short name."
        raise HushtrailError(message, "bad_request")
    cited = []
    for run_seq in step.cites[:_MAX_CITED]:
        record = store.run_record(analysed.number, run_seq) if 0 <= run_seq < 2**53 else None
        if record is None:
            raise HushtrailError(f"the analysed run has no record {run_seq}.", "not_found")
        cited.append(Citation(run_seq, record.hash.hex()))
    draft = Draft(run)
    rule, tier = draft.label(step.rule), draft.label(step.tier, _MAX_TIER)
    draft.sign(FindingMade(rule, step.severity, tier, cited))


def effects(run: OpenRun, step: Effects) -> None:
    draft = Draft(run, step)
    data = EffectsObserved(draft.label(step.observer), step.baseline, len(step.paths))
    data.content = draft.body(step.paths, readable=False)
    if "paths" in run.policy.clear_fields:
        data.paths = [draft.label(p, MAX_CLEAR_BYTES // 16) for p in step.paths[:_MAX_PATHS]]
    draft.sign(data)
