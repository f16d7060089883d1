"""Get a session's reports recorded: scrubbed and sealed here if the signer lends the run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from typing import TypeVar

from hushtrail.agents import AGENTS
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home.version import installed_version
from hushtrail.protocol.requests import Borrow, HandBack, Loan, Report, Request

T = TypeVar("T")

_LEFT_TO_THE_SIGNER = ("bad_request", "too_large")
_version = cache(installed_version)


def send(
    channel: Channel, run_id: str, lessons: Callable[[], Iterable[bytes]], reports: Iterator[Report]
) -> None:
    """`lessons` teach the session's secrets to whoever scrubs it."""
    if loan := _unless_refused(channel, Borrow(run_id, _version())):
        reports = chain(_finish_here(channel, loan, lessons(), reports), reports)
    if first := next(reports, None):
        taught = (Report(run_id, [], learn=each.decode(errors="replace")) for each in lessons())
        _send_each(partial(_report, channel), chain(taught, [first], reports))


def _unless_refused(channel: Channel, request: Request[T]) -> T | None:
    try:
        return None if channel.elsewhere else channel.call(request)
    except HushtrailError as error:
        if error.code not in _LEFT_TO_THE_SIGNER:
            raise
    return None


def _finish_here(
    channel: Channel, loan: Loan, lessons: Iterable[bytes], reports: Iterator[Report]
) -> Iterable[Report]:
    """Stops at a report that cannot be finished, or is not taken. Returns those not recorded."""
    from hushtrail.signer.borrowed import BorrowedRun  # slow, and workers may do all of this

    run, unrecorded = BorrowedRun(loan, AGENTS), deque[Report]()

    def finished() -> Iterator[HandBack]:
        for report in reports:
            unrecorded.append(report)
            try:
                for lesson in unlearned:
                    run.learn(lesson)
                batch = run.finish(report)
            except Exception:  # the signer meets it again, and records it
                return
            yield batch

    def hand_back(batch: HandBack) -> bool:
        if is_taken := bool(_unless_refused(channel, batch)):
            unrecorded.popleft()
        return is_taken

    unlearned = iter(lessons)
    _send_each(hand_back, finished())
    return unrecorded


def _report(channel: Channel, report: Report) -> bool:
    channel.call(report)
    return True


def _send_each(send_one: Callable[[T], bool], items: Iterable[T]) -> None:
    """In order, each while the next is being made, until one is not taken."""
    with ThreadPoolExecutor(1) as sender:
        pending = None
        for item in items:
            if pending and not pending.result():
                return
            pending = sender.submit(send_one, item)
        if pending:
            pending.result()
