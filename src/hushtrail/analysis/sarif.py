"""An analysis as SARIF 2.1.0. Like the signed findings, it holds no excerpt."""

from hashlib import sha256
from typing import Any
from urllib.parse import quote

from hushtrail.analysis.findings import RULES, Analysis, Finding

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"info": "note", "low": "note", "medium": "warning", "high": "error", "critical": "error"}


def sarif(analysis: Analysis, version: str) -> dict[str, Any]:
    rules = [
        {
            "id": rule,
            **{name: {"text": text} for name in ("shortDescription", "fullDescription", "help")},
        }
        for rule, text in RULES.items()
    ]
    unchecked = [
        {"level": "note", "message": {"text": f"Not checked: {each.rule}: {each.reason}"}}
        for each in analysis.unchecked
    ]
    run = {
        "tool": {"driver": {"name": "hushtrail", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": unchecked}],
        "results": [_result(analysis.run_id, finding) for finding in analysis.standing],
        "properties": {"run_id": analysis.run_id, "findings_run": analysis.findings_run},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(run_id: str, finding: Finding) -> dict[str, Any]:
    """Code scanning needs a file and a line. Here they are the run, and a record of it."""
    cites = ", ".join(map(str, finding.cites))
    identity = sha256(f"{run_id}:{finding.rule}:{cites}".encode()).hexdigest()[:16]
    place = {
        "artifactLocation": {"uri": f"hushtrail/runs/{quote(run_id, safe='')}"},
        "region": {"startLine": finding.cites[-1] + 1},
    }
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": f"{RULES[finding.rule]} See records {cites} of run {run_id}."},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            "primaryLocationLineHash": f"{identity}:1"
        },  # all that GitHub reads
        "properties": {"severity": finding.severity, "tier": finding.tier, "cites": finding.cites},
    }
