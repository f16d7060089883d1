"""Analyse one run, and sign what was found into a run of its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from hushtrail import model_client
from hushtrail.analysis import rules
from hushtrail.analysis.findings import (
    MAX_CITES,
    RULES,
    Analysis,
    EarlierFinding,
    Finding,
    Unchecked,
    rank,
)
from hushtrail.analysis.loader import load_view
from hushtrail.analysis.review import review
from hushtrail.client.channel import Channel
from hushtrail.client.session import Session
from hushtrail.descriptor import Descriptor
from hushtrail.evidence.events import AnyEvent, FindingMade, holds
from hushtrail.protocol import requests, steps
from hushtrail.reports.pages import all_runs, content_reader, find_run, run_events

_AGENT = "hushtrail-analyze"
_SIGNED_AT_ONCE = 500


class ReviewOptions(NamedTuple):
    url: str | None
    model: str | None
    announce: Callable[[str], None]  # is told where the text will go, before it goes


def analyze(
    channel: Channel,
    name: str,
    agents: tuple[Descriptor, ...],
    reviewing: ReviewOptions | None = None,
    progress: Callable[[int], None] = lambda count: None,
) -> Analysis:
    run_id = find_run(channel, name).run_id
    if reviewing:  # refuse before anything is read or signed
        model_client.choose(reviewing.url, reviewing.model)
    # Started first, so that an erasure of the run from now on takes this one's content too.
    session = Session(channel, requests.Start(_AGENT, analyzes=run_id))
    session.open()
    reason, unchecked = "failed", list[Unchecked]()
    try:
        records = _counted(run_events(channel, run_id), progress)
        view = load_view(records, content_reader(channel, run_id, "analyze"), agents)
        outcomes = list(rules.check(view))
        if reviewing:
            agent = view.model or view.start.agent
            endpoint = model_client.choose(reviewing.url, reviewing.model, agent)
            so_far = [each for each in outcomes if isinstance(each, Finding)]
            outcomes += review(view, so_far, endpoint, session, reviewing.announce)
        findings = _signed(session, [each for each in outcomes if isinstance(each, Finding)])
        reason, unchecked = "ended", [each for each in outcomes if isinstance(each, Unchecked)]
    finally:
        session.end(reason, sorted({each.rule for each in unchecked} & RULES.keys()))
    earlier = _earlier(channel, run_id, findings) if view.unread else []
    return Analysis(run_id, session.run_id, findings, list(dict.fromkeys(unchecked)), earlier)


def _earlier(channel: Channel, run_id: str, found: list[Finding]) -> list[EarlierFinding]:
    """What was found while more could be read, and is not found now."""
    signed = {}
    for run in all_runs(channel):
        for event in run_events(channel, run.run_id) if run.analyzes == run_id else ():
            if holds(event, FindingMade) and event.data.rule in RULES and event.data.cites:
                cites = [cited.run_seq for cited in event.data.cites]
                fields = msgspec.structs.asdict(event.data) | {"cites": cites}
                with suppress(msgspec.ValidationError):  # any client may sign one, in its own terms
                    finding = msgspec.convert(fields | {"findings_run": run.run_id}, EarlierFinding)
                    signed[finding.rule, finding.severity, *cites] = finding
    for each in found:
        signed.pop((each.rule, each.severity, *each.cites), None)
    return sorted(signed.values(), key=lambda each: -rank(each.severity))


def _counted(records: Iterable[AnyEvent], progress: Callable[[int], None]) -> Iterator[AnyEvent]:
    for count, record in enumerate(records, 1):
        progress(count)
        yield record


def _signed(session: Session, findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        finding.cites = sorted(set(finding.cites))[:MAX_CITES]
    findings.sort(key=lambda each: (each.tier == "model", -rank(each.severity), each.cites))
    bare = [steps.Finding(each.rule, each.severity, each.tier, each.cites) for each in findings]
    for start in range(0, len(bare), _SIGNED_AT_ONCE):
        session.report(*bare[start : start + _SIGNED_AT_ONCE])
    return findings
