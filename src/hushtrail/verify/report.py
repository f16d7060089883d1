"""What a verification found. All text in a report is short, and safe to print as it is."""

from collections.abc import Callable, Iterator

import msgspec

from hushtrail.evidence.records import SIGNER_RUN

FIRST_HAND_ORIGINS = ("hook", "sdk", "gateway", "signer")
MAX_PROBLEMS = 20

Progress = Callable[[int], None]
"""Called now and then with the number of records read so far."""


class Problem(msgspec.Struct, omit_defaults=True):
    """One alteration and its place. Lines count from 1."""

    message: str
    member: str | None = None
    line: int | None = None
    seq: int | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        parts = {"": self.member, "line ": self.line, "record ": self.seq, "run ": self.run_id}
        place = ", ".join(f"{label}{value}" for label, value in parts.items() if value is not None)
        return f"{place}: {self.message}" if place else self.message


class RunSummary(msgspec.Struct):
    run_id: str
    agent: str | None = None
    origin: str | None = None
    principal: str | None = None
    signer_mode: str | None = None  # dev, service or system
    records: int = 0
    complete: bool = False  # it ends in run.final
    gaps: int = 0  # capture.gap records
    late: int = 0  # records that were spooled in an outage
    tampers: int = 0  # trace.tamper records
    incidents: int = 0
    agent_approvals: int = 0  # held calls that an agent, not a person, answered
    full_content: bool = False  # content_capture: full
    reasoning_capture: bool = False
    plain_digests: bool = False
    erased: list[str] = []  # its destroyed keys: vault by retention, and on request salt too

    @property
    def is_signers(self) -> bool:
        """The signer's own run, which never ends."""
        return self.run_id == SIGNER_RUN or self.run_id.startswith(f"{SIGNER_RUN}/")

    def note_erased(self, keys: list[str]) -> None:
        self.erased = [key for key in ("vault", "salt") if key in keys or key in self.erased]


class Cosigner(msgspec.Struct):
    name: str
    key: str
    timestamp: int  # by the witness's clock, in POSIX seconds


class PeriodSummary(msgspec.Struct):
    """The bundle has every run that this registry lists from `since` up to `until`."""

    since: str
    until: str
    registry: str
    runs: int
    open_ended: bool  # the registry ends within the period, so it counts as of its checkpoint
    witnesses: int
    lost: list[tuple[str, str]] = []  # the spans in it from which the store lost records


class Report(msgspec.Struct):
    """`verdict` is `verified` (exit 0), `altered` (1), or `untrusted` or `qualified` (both 3)."""

    verdict: str = "altered"
    exit_code: int = 1
    problems: list[Problem] = []  # the most telling one first
    reasons: list[str] = []  # why the exit code is 3
    runs: list[RunSummary] = []
    log_id: str | None = None
    key: str | None = None  # the log's newest key
    trusted: bool = False
    records: int = 0  # not counting the elided ones
    elided: int = 0
    checkpoint_size: int | None = None
    deep: bool = False
    page: str | None = None  # around the bundle, in an HTML report: genuine or unknown
    period: PeriodSummary | None = None
    assurance: str | None = None  # dev, local or witnessed; None if altered or untrusted
    quorum: int = 0  # how many witnesses were asked for
    witnesses: list[Cosigner] = []  # those of them that cosigned
    witnessed_size: int | None = None  # how much of the log they cosigned


def conclude(report: Report, *, ledger: bool = False) -> Report:
    """Set the verdict from what the report holds."""
    if len(report.problems) > MAX_PROBLEMS:
        report.problems[MAX_PROBLEMS:] = [Problem("there are more problems than these")]
    if report.problems:
        report.verdict, report.exit_code = "altered", 1
        return report
    if not report.trusted:
        report.reasons.append("the key is not a trusted one, so anyone could have made this")
    if report.page == "unknown":
        report.reasons.append(
            "the page around the bundle was altered, or is from a newer Hushtrail: "
            "do not believe what it displays"
        )
    for run in report.runs:
        report.reasons += _reservations(run)
    for since, until in report.period.lost if report.period else ():
        report.reasons.append(
            f"the store lost records from {since} until {until}, maybe whole runs"
        )
    shortfall = _witnesses_shortfall(report, ledger)
    report.reasons += [shortfall] if shortfall else []
    if report.trusted:
        report.assurance = "witnessed" if report.quorum and not shortfall else _unwitnessed(report)
    if report.reasons:
        report.verdict, report.exit_code = "qualified" if report.trusted else "untrusted", 3
    else:
        report.verdict, report.exit_code = "verified", 0
    return report


def _witnesses_shortfall(report: Report, ledger: bool) -> str | None:
    if (count := len(report.witnesses)) < report.quorum:
        return f"the quorum is not met: {count} of the witnesses cosigned, not {report.quorum}"
    if report.period and report.period.witnesses < report.quorum:
        return "too few witnesses cosigned the registry that lists the period's runs"
    if ledger and report.quorum and (size := report.witnessed_size or 0) < report.records:
        return f"the records from {size} on are not witnessed yet"
    return None


def _unwitnessed(report: Report) -> str:
    """An agent's run that does not say how its signer ran counts as the weakest kind."""
    modes = {run.signer_mode for run in report.runs if run.signer_mode or run.origin != "signer"}
    return "local" if modes and modes <= {"service", "system"} else "dev"


def _reservations(run: RunSummary) -> Iterator[str]:
    if not run.complete and not run.is_signers:
        yield f"run {run.run_id} has no run.final: it is still open, or was cut short"
    if run.gaps:
        gaps = "a capture gap" if run.gaps == 1 else f"{run.gaps} capture gaps"
        yield f"run {run.run_id} has {gaps}: part of it was not recorded"
    if run.origin not in FIRST_HAND_ORIGINS:
        yield f"run {run.run_id} was not seen first-hand (origin: {run.origin or 'unknown'})"


def shown(text: str, limit: int = 100) -> str:
    """Make a stranger's text fit for a report: cut short, with control characters escaped."""
    start = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: limit + 1])
    return start if len(start) <= limit else start[:limit] + "..."
