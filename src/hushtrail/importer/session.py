"""Import sessions: each one's main transcript and its subagents', merged by time into one run."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO

from hushtrail.agents import lines
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.home.config import policy_path
from hushtrail.importer.batches import batches
from hushtrail.importer.entries import Transcript
from hushtrail.importer.marks import Marks
from hushtrail.importer.outcome import Outcome
from hushtrail.importer.sources import Source
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.transport import launch
from hushtrail.transport.environment import setting
from hushtrail.transport.outages import session_hash

_LESSON_BYTES = 128 * 1024
_LONGEST_LESSON = 8 * 1024 * 1024  # a longer line still teaches the signer when it is recorded


def import_session(
    channel: Channel, sources: Sequence[Source], show: Callable[[int], None]
) -> list[Outcome]:
    """Record what is new in these files. `show` is told how many of their bytes have been read."""
    agent = sources[0].agent
    outcomes = [Outcome(str(source.path), agent) for source in sources]
    session = session_hash(agent, sources[0].thread.session or "")
    past = channel.call(requests.SessionPast(session))
    if set(past.origins) - {"import"}:
        return [Outcome(outcome.path, agent, skipped="recorded_by_hooks") for outcome in outcomes]

    marks = Marks(channel, session, sources, past.marks)
    transcripts = list(filter(None, map(partial(_unread_part, marks), sources, outcomes)))
    merged = heapq.merge(*(t.entries() for t in transcripts), key=lambda entry: entry.time)
    entries = (entry for entry in merged if entry.steps)
    if first := next(entries, None):
        run_id = _interrupted_run(channel, past) or _start(channel, session, sources[0], first.time)
        reports = (
            requests.Report(run_id, steps, caught_up=index == 0 or None)
            for index, steps in enumerate(batches(chain([first], entries)))
        )
        lessons = (requests.Report(run_id, [], learn=text) for text in _lessons(sources))
        _send(channel, chain(lessons, reports), lambda: show(sum(t.length for t in transcripts)))
        for outcome in outcomes:
            if outcome.lines or outcome.broken_lines or outcome.too_large_lines:
                outcome.run_id, outcome.skipped = run_id, None
    for outcome in outcomes:
        if outcome.error and not outcome.run_id:
            outcome.skipped = "unreadable"
    return outcomes


def _unread_part(marks: Marks, source: Source, outcome: Outcome) -> Transcript | None:
    try:
        place = marks.place_in(source)
    except OSError as error:
        outcome.error = error.strerror
        return None
    outcome.skipped = "up_to_date" if place.mark else "nothing_to_record"  # until a line is found
    return Transcript(source, place, outcome) if place.offset < source.size else None


def _interrupted_run(channel: Channel, past: requests.Past) -> str | None:
    """Going on in the same run lets the calls that it left open get their results."""
    run_ids = {mark.run_id for mark in past.marks.values()}
    return next((i for i in run_ids if channel.call(requests.Resolve(i)).ended is None), None)


def _start(channel: Channel, session: str, source: Source, time: float) -> str:
    thread = source.thread
    start = requests.Start(source.agent, "import", session, resumed=True)
    start.cwd = plain_text(thread.cwd or "").replace("\0", "")
    start.facts = {name: plain_text(fact) for name, fact in thread.facts.items() if fact}
    start.occurred_at = stamp(time)
    if policy := setting("POLICY"):  # it may name more secrets, or fewer clear fields
        start.policy = policy_path(policy, os.getcwd())
    return channel.call(start).run_id


def _lessons(sources: Sequence[Source]) -> Iterator[str]:
    """The whole session, old lines too: a secret can stand bare long before a line names it."""
    for source in sources:
        held = bytearray()
        with (
            suppress(OSError),
            source.path.open("rb") as file,
        ):  # recording it will report the fault
            for piece in lines.pieces(file, source.size):
                held += piece.raw if len(piece.raw) <= _LONGEST_LESSON else b""
                if len(held) >= _LESSON_BYTES:
                    yield held.decode("utf-8-sig", "replace")
                    held.clear()
        yield held.decode("utf-8-sig", "replace")


def _send(channel: Channel, reports: Iterable[requests.Report], sent: Callable[[], None]) -> None:
    """Send the reports in order, each while the next is being read."""
    with ThreadPoolExecutor(1) as sender:
        pending: Future[object] | None = None
        for report in reports:
            if pending:
                pending.result()
            pending = sender.submit(channel.call, report)
            sent()
        if pending:
            pending.result()


_LOCK = "import.lock"


def import_sessions(
    channel: Channel, sessions: Sequence[Sequence[Source]], show: Callable[[int], None]
) -> Iterator[Outcome]:
    """`show` is told how many bytes of all the files have been dealt with."""
    if not sessions:
        return
    done = 0

    def show_within_session(read: int) -> None:
        show(done + read)

    with _only_import(channel):
        for sources in sessions:
            try:
                yield from import_session(channel, sources, show_within_session)
            except HushtrailError as error:
                if error.code != "run_ended":
                    raise
                for source in sources:  # the agent has resumed the session meanwhile
                    yield Outcome(str(source.path), source.agent, skipped="recorded_by_hooks")
            done += sum(source.size for source in sources)
            show(done)


def _only_import(channel: Channel) -> IO[bytes]:
    """Two at once would each take the same lines for new."""
    channel.home.create()
    try:
        return launch.lock(str(channel.home.root), _LOCK, 0)
    except TimeoutError:
        raise HushtrailError("another import is running. Wait for it to end.", "busy") from None
