"""A report in words. It imports no terminal library, since `verify` should start quickly."""

import hashlib
import time
from collections.abc import Iterator

from hushtrail.evidence.events import how_erased
from hushtrail.verify.report import Report, RunSummary

_HEADLINES = {
    "verified": "VERIFIED: intact, complete, and signed by a trusted key.",
    "qualified": "INTACT, with reservations:",
    "untrusted": "INTACT, but under an unknown key:",
    "altered": "ALTERED: this is not what was signed.",
}
_ASSURANCES = {
    "dev": "the key was within the agent's reach",
    "local": "a separate signer, whose operator could have rewritten it",
    "witnessed": "not even the key's holder could rewrite it once it was cosigned",
}
_YEAR_10000 = 253402300800
_MAX_RUNS = 20


def describe(report: Report) -> Iterator[str]:
    yield _HEADLINES[report.verdict]
    yield from (f"  - {line}" for line in report.problems or report.reasons)
    if report.problems:
        return
    if not report.trusted:
        yield "  Get the key from its owner (`hushtrail key`), and pass it with --key FILE."
    if report.page == "unknown":
        yield "  `hushtrail view FILE` shows the bundle in a page of your own."
    yield ""
    elided = f", {report.elided} elided" if report.elided else ""
    depth = "every signature checked" if report.deep else "chains and proofs checked"
    yield f"  records  {report.records}{elided} ({depth})"
    if report.page == "genuine":
        yield "  page     as Hushtrail wrote it"
    yield f"  key      {report.key}"
    yield f"           fingerprint {fingerprint(report.key or '')}"
    if report.assurance:
        yield f"  assurance: {report.assurance} ({_ASSURANCES[report.assurance]})"
    for witness in report.witnesses:
        yield f"  witness  {witness.name}, {_when(witness.timestamp)}"
    if period := report.period:
        yield f"  period   all {period.runs} runs started from {period.since} until {period.until}"
        as_of = ", which had no later run when it was signed" if period.open_ended else ""
        yield f"           by the registry {period.registry}{as_of}"
    for number, run in enumerate(report.runs):
        remarks = list(_remarks(run))
        if number < _MAX_RUNS or remarks:
            by = f", by {run.principal}" if run.principal else ""
            yield f"  run      {run.run_id}  {run.agent or ''}, {run.records} records{by}"
            yield from (f"           ! {remark}" for remark in remarks)
            if run.erased:
                yield f"           content {how_erased(run.erased)}; its records are unchanged"
    if len(report.runs) > _MAX_RUNS:
        erased = sum(bool(run.erased) for run in report.runs)
        some = f", {erased} with their content erased" if erased else ""
        yield f"  {len(report.runs)} runs in all{some}; --json lists each."


def fingerprint(vkey: str) -> str:
    """For comparing by eye or by telephone. A key's own id is too short to tell keys apart."""
    return hashlib.sha256(vkey.encode()).digest()[:16].hex(" ", 2)


def _when(timestamp: int) -> str:
    if timestamp >= _YEAR_10000:
        return "at no real time"
    return time.strftime("at %Y-%m-%d %H:%M:%S UTC", time.gmtime(timestamp))


def _remarks(run: RunSummary) -> Iterator[str]:
    if run.full_content:
        yield "content_capture: full, so its records hold readable content"
    if run.reasoning_capture:
        yield "reasoning_capture is on: with full capture, its records hold the model's own text"
    if run.plain_digests:
        yield "digests: plain, so guesses of its content can be confirmed"
    if run.incidents:
        yield f"incidents under its policy: {run.incidents}"
    if run.agent_approvals:
        yield f"held calls answered by an agent, not a person: {run.agent_approvals}"
    if run.late:
        yield f"records handed over late, and decided on the agent's machine: {run.late}"
    if run.tampers:
        yield "trace.tamper: the agent's transcript was changed after it had been marked"
