"""Import a session: its main transcript and its subagents', merged by time into one run."""

import codecs
import heapq
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from hushtrail.agents import lines
from hushtrail.agents.history import Source
from hushtrail.client.channel import Channel
from hushtrail.evidence.times import stamp
from hushtrail.home.config import policy_path
from hushtrail.importer.batches import batches
from hushtrail.importer.entries import Entry, Transcript
from hushtrail.importer.marks import Marks
from hushtrail.importer.outcome import Outcome
from hushtrail.importer.past import Past
from hushtrail.importer.sending import send
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import Called, Complete, Message
from hushtrail.transport.environment import setting

_LESSON_BYTES = 1024 * 1024
_LONGEST_LESSON = 8 * 1024 * 1024  # a longer line still teaches the signer when it is recorded


def import_session(
    channel: Channel, sources: Sequence[Source], rank: requests.Rank, show: Callable[[int], None]
) -> list[Outcome]:
    """Record what is new in these files. `show` is told how many of their bytes have been read."""
    agent = sources[0].agent
    outcomes = [Outcome(str(source.path), agent) for source in sources]
    past = Past(channel, sources)
    marks = Marks(channel, past.session, sources, past.marks)
    unread = map(partial(_unread_part, marks, past), sources, outcomes)
    transcripts = list(filter(None, unread))
    merged = heapq.merge(*(t.entries() for t in transcripts), key=lambda entry: entry.time)
    entries = (entry for entry in merged if entry.steps)
    if first := _until_work(entries) if past.is_hooked else list(islice(entries, 1)):
        run_id = past.interrupted_run() or _start(
            channel, past.goes_to, sources[0], first[0].time, rank
        )

        def reports() -> Iterator[requests.Report]:
            for steps in batches(chain(first, entries)):
                yield requests.Report(run_id, steps, caught_up=True)
                show(sum(each.length for each in transcripts))

        send(channel, run_id, partial(_lessons, sources), reports())
        for outcome in outcomes:
            if outcome.lines or outcome.broken_lines or outcome.too_large_lines:
                outcome.run_id, outcome.skipped = run_id, None
    for index, outcome in enumerate(outcomes):
        if past.is_hooked and not (outcome.run_id or outcome.error):
            outcomes[index] = Outcome(outcome.path, agent, skipped="recorded_by_hooks")
        elif outcome.error and not outcome.run_id:
            outcome.skipped = "unreadable"
    return outcomes


def _unread_part(marks: Marks, past: Past, source: Source, outcome: Outcome) -> Transcript | None:
    try:
        place = marks.place_in(source)
    except OSError as error:
        outcome.error = error.strerror
        return None
    outcome.skipped = "up_to_date" if place.mark else "nothing_to_record"  # until a line is found
    return Transcript(source, place, outcome, past.lacks) if place.offset < source.size else None


def _until_work(entries: Iterator[Entry]) -> list[Entry]:
    """The first entries, or none if hooks missed only such things as a typed /exit."""
    first = []
    for entry in entries:
        first.append(entry)
        if any(isinstance(step, Called | Complete | Message) for step in entry.steps):
            return first
    return []


def _start(channel: Channel, session: str, source: Source, time: float, rank: requests.Rank) -> str:
    thread = source.thread
    start = requests.Start(source.agent, "import", session, resumed=True, rank=rank)
    start.cwd = plain_text(thread.cwd or "").replace("\0", "")
    start.facts = {name: plain_text(fact) for name, fact in thread.facts.items() if fact}
    start.occurred_at = stamp(time)
    if policy := setting("POLICY"):  # it may name more secrets, or fewer clear fields
        start.policy = policy_path(policy, os.getcwd())
    return channel.call(start).run_id


def _lessons(sources: Sequence[Source]) -> Iterator[bytes]:
    """The whole session, old lines too: a secret can stand bare long before a line names it."""
    for source in sources:
        held: list[bytes] = []
        size = 0
        # Recording it will report the fault.
        with suppress(OSError), lines.opened(source.path) as file:
            for raw, _ in lines.pieces(file, source.size):
                if len(raw) <= _LONGEST_LESSON:
                    held.append(raw.removeprefix(codecs.BOM_UTF8))
                    size += len(raw)
                if size >= _LESSON_BYTES:
                    yield b"".join(held)
                    held, size = [], 0
        yield b"".join(held)
