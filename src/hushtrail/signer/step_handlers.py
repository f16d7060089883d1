"""Record a report's steps in their run. This is the same on the signer's thread and in a worker."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

from hushtrail.errors import HushtrailError
from hushtrail.policy import Places
from hushtrail.protocol import steps, wire
from hushtrail.protocol.requests import Report, Verdict
from hushtrail.scrub import mentions_dotenv
from hushtrail.signer import calls, edits, exchanges, notes, shield
from hushtrail.signer.access import Caller
from hushtrail.signer.run import OpenRun
from hushtrail.workers import NoWorker

_PIECE = 128 * 1024  # of a lesson: how far the mention of a .env file reaches
_NEED_THE_STORE = (steps.Finding, steps.End)
_RECORDERS: dict[type, Callable[[OpenRun, Any], None]] = {
    steps.Called: calls.called,
    steps.Prompt: notes.prompt,
    steps.Observe: notes.observe,
    steps.Message: notes.message,
    steps.WriteState: notes.write_state,
    steps.Note: notes.note,
    steps.Exchange: exchanges.exchange,
    steps.Finding: notes.finding,
    steps.Effects: notes.effects,
    steps.Withheld: shield.withheld,
    steps.Changed: edits.changed,
}


class Context(Struct, frozen=True):
    """Who reports, and from where."""

    caller: Caller
    cwd: str
    places: Places


class Recorded(NamedTuple):
    verdict: Verdict | None
    left: list[steps.AnyStep]  # for the signer's own thread


def begin(run: OpenRun, report: Report) -> None:
    """Do what comes before a report's first step."""
    if steps.End in map(type, report.steps[:-1]):
        raise HushtrailError("a run's end must be its last step.", "bad_request")
    if report.learn:
        learn(run, report.learn.encode("utf-8", "surrogatepass"))
    if report.steps:
        _own_up_to_forgetting(run, report.caught_up)


def learn(run: OpenRun, lesson: bytes) -> None:
    """Take in the secrets in a stretch of transcript."""
    start = 0
    while start < len(lesson):
        end = lesson.find(b"\n", start + _PIECE) + 1 or len(lesson)
        piece, start = lesson[start:end], end
        text = piece.decode(errors="replace")
        # A call that names a .env file can end one piece of transcript, and its result open
        # the next.
        after_mention, run.learning_dotenv = run.learning_dotenv, mentions_dotenv(text)
        as_recorded = text if "\ufffd" in text else piece  # which spares encoding it again
        run.scrubber.learn(as_recorded, dotenv=after_mention or run.learning_dotenv)


def record(run: OpenRun, step: steps.AnyStep, context: Context) -> Verdict | None:
    match step:
        case steps.Decide():
            return calls.decide(run, context.caller, step, context.cwd, context.places)
        case steps.Complete():
            calls.complete(run, context.caller, step)
        case _:
            _RECORDERS[type(step)](run, step)
    return None


def record_in_worker(report: Report, context: Context, run: OpenRun) -> Recorded:
    report, verdict = wire.unpacked(report), None
    begin(run, report)
    for index, step in enumerate(report.steps):
        # What follows a call that is held may cite its request, which is yet to be made.
        if isinstance(step, _NEED_THE_STORE) or (verdict and verdict.decision == "ask"):
            return Recorded(verdict, report.steps[index:])
        try:
            verdict = record(run, step, context) or verdict
        except HushtrailError:
            raise NoWorker from None  # the signer's thread meets it again, and records it
    return Recorded(verdict, [])


def _own_up_to_forgetting(run: OpenRun, caught_up: bool | None) -> None:
    """Learned secrets live in memory. Say so if this scrubber knows fewer than the run showed."""
    if not run.has_reported:
        run.has_reported = True
        if caught_up is False:
            notes.forgot(run, "transcript_not_yet_read")
        elif run.state.subagent_has_shown_secrets:
            notes.forgot(run, "shown_to_a_subagent")
        elif caught_up is None and run.state.has_shown_secrets:
            notes.forgot(run, "no_transcript")
    if run.scrubber.forgot:
        notes.forgot(run, "too_many_secrets")
