"""A receipt's statement, in in-toto's layout, and its check against a repository."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hushtrail.authorship.change import Change
from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import STATEMENT
from hushtrail.evidence.events import Count
from hushtrail.verify.archive import open_archive
from hushtrail.verify.report import MAX_PROBLEMS, Problem, Report, shown


class Share(Struct):
    run_id: str
    lines: Count


class File(Struct):
    path: str
    digest: str
    added: Count
    runs: list[Share]
    no_run: Count


class LastTest(Struct):
    """A call that ran tests after the change's last edit."""

    run_id: str
    run_seq: Count
    verdict: str


class Predicate(Struct):
    base: str  # the commits as they were then; a rebase changes them
    head: str
    files: list[File]
    tests: list[LastTest] = []

    def lines_by_run(self) -> Counter[str]:
        lines: Counter[str] = Counter()
        for share in (share for file in self.files for share in file.runs):
            lines[share.run_id] += share.lines
        return lines


class Subject(Struct):
    name: str
    digest: dict[str, str]


class Statement(Struct, rename={"type": "_type", "predicate_type": "predicateType"}):
    type: Literal["https://in-toto.io/Statement/v1"]
    subject: list[Subject]
    predicate_type: Literal["urn:hushtrail:receipt:v1"]
    predicate: Predicate


def statement_of(change: Change, files: list[File]) -> Statement:
    subject, predicate = Subject("change", {"sha256": change.digest}), Predicate(*change[:2], files)
    return Statement(
        "https://in-toto.io/Statement/v1", [subject], "urn:hushtrail:receipt:v1", predicate
    )


def check_receipt(bundle: Path, report: Report, change: Change) -> Statement | None:
    """For an intact bundle. The report becomes `altered` unless it is a receipt for this change."""
    with open_archive(bundle) as archive:
        if STATEMENT not in archive:
            raise HushtrailError("this bundle is no receipt. Make one with `hushtrail attest`.")
        try:
            statement = msgspec.json.decode(archive.read(STATEMENT), type=Statement)
        except (ValueError, RecursionError):
            message = f"its {STATEMENT} is not one that this version can read. Upgrade Hushtrail."
            raise HushtrailError(message, "newer_format") from None
    if problems := list(_problems(statement, report, change)):
        report.problems = [Problem(each, STATEMENT) for each in problems[:MAX_PROBLEMS]]
        report.verdict, report.exit_code = "altered", 1
        report.reasons, report.assurance = [], None
        return None
    return statement


def _problems(statement: Statement, report: Report, change: Change) -> Iterator[str]:
    """Files go by their digests, since the statement's paths are scrubbed."""
    files = statement.predicate.files
    stated, actual = {each.digest: each for each in files}, {e.digest: e for e in change.files}
    differing = [each.path for each in change.files if each.digest not in stated]
    for path in differing:
        yield f"the change to {shown(path)} is not the one in the receipt"
    for file in files:
        counted = sum(share.lines for share in file.runs) + file.no_run
        if file.digest not in actual and file.path not in differing:
            yield f"these commits lack the receipt's change to {shown(file.path)}"
        elif file.digest in actual and {counted, file.added} != {len(actual[file.digest].added)}:
            yield f"the lines of {shown(file.path)} do not add up"
    subjects = [each.digest.get("sha256") for each in statement.subject]
    if stated.keys() == actual.keys() and (subjects, len(files)) != ([change.digest], len(stated)):
        yield "its subject is not this change"
    for run_id in statement.predicate.lines_by_run().keys() - {run.run_id for run in report.runs}:
        yield f"it credits run {shown(run_id)}, which the bundle lacks"
