"""Import many sessions: the newest first and, if there is much to read, one on each core."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO, NamedTuple

from hushtrail.agents.history import Source
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.importer.outcome import Outcome
from hushtrail.importer.session import import_session
from hushtrail.protocol.requests import Rank
from hushtrail.transport import launch
from hushtrail.workers import CORES, NoWorker, Workers

_LOCK = "import.lock"
_WORTH_WORKERS = 8 * 1024 * 1024  # bytes of transcripts

Show = Callable[[int], None]


class Ranked(NamedTuple):
    rank: Rank
    sources: Sequence[Source]


Family = list[Ranked]  # sessions that share history, so that each must find the earlier recorded
Outcomes = dict[int, list[Outcome]]  # by rank


def import_sessions(
    channel: Channel,
    sessions: Sequence[Sequence[Source]],
    show: Show,
    connect: Callable[[], Channel] | None = None,
) -> Iterator[Outcome]:
    """`sessions` come oldest first. `show` is told how many of their bytes have been dealt with.

    With `connect`, which gives another process its channel, workers can share the work.
    """
    if not sessions:
        return
    families, outcomes = _families(sessions), Outcomes()
    progress = _Progress(show)
    size = sum(source.size for sources in sessions for source in sources)
    with _only_import(channel):
        if connect and size >= _WORTH_WORKERS and min(CORES, len(families)) > 1:
            outcomes = _with_workers(channel, connect, families, progress)
        for number, family in enumerate(families):
            if family[0].rank.number not in outcomes:
                outcomes |= _import_family(channel, family, partial(progress.set, number))
    for number in sorted(outcomes):
        yield from outcomes[number]


def _families(sessions: Sequence[Sequence[Source]]) -> list[Family]:
    """The newest family first, and each one's oldest session first."""
    numbers: defaultdict[object, list[int]] = defaultdict(list)
    names = [
        {(s.agent, name) for s in sources for name in (s.thread.session, *s.relatives)}
        for sources in sessions
    ]
    for number, own in enumerate(names):
        for name in own:
            numbers[name].append(number)
    families, placed, batch = [], set(), os.urandom(8).hex()
    for newest in reversed(range(len(sessions))):
        members, pending = [], [newest]
        for number in pending:
            if number not in placed:
                placed.add(number)
                members.append(number)
                pending += (other for name in names[number] for other in numbers.pop(name, ()))
        if members:
            families.append([Ranked(Rank(batch, n), sessions[n]) for n in sorted(members)])
    return families


class _Progress:
    """Adds up what several threads say of their families."""

    def __init__(self, show: Show) -> None:
        self._show = show
        self._done: dict[int, int] = {}

    def set(self, family: int, done: int) -> None:
        self._done[family] = done
        self._show(sum(list(self._done.values())))


def _with_workers(
    channel: Channel, connect: Callable[[], Channel], families: list[Family], progress: _Progress
) -> Outcomes:
    """This process takes a family whenever it is free. One that a worker failed at is left out."""
    outcomes, shows = Outcomes(), [partial(progress.set, n) for n in range(len(families))]
    with closing(Workers(CORES - 1)) as workers:
        jobs = [
            workers.submit(_in_worker, connect, family, progress=show)
            for family, show in zip(families, shows, strict=True)
        ]
        for job, family, show in zip(jobs, families, shows, strict=True):
            if job.cancel():
                outcomes |= _import_family(channel, family, show)
        for job in jobs:
            if not (job.cancelled() or isinstance(job.exception(), NoWorker)):
                outcomes |= job.result()
    return outcomes


def _in_worker(connect: Callable[[], Channel], family: Family, show: Show) -> Outcomes:
    with connect() as channel:
        return _import_family(channel, family, show)


def _import_family(channel: Channel, family: Family, show: Show) -> Outcomes:
    outcomes, done = Outcomes(), 0

    def show_within_session(read: int) -> None:
        show(done + read)

    for rank, sources in family:
        try:
            outcomes[rank.number] = import_session(channel, sources, rank, show_within_session)
        except HushtrailError as error:
            if error.code != "run_ended":
                raise
            outcomes[rank.number] = [  # the agent has resumed the session meanwhile
                Outcome(str(source.path), source.agent, skipped="recorded_by_hooks")
                for source in sources
            ]
        done += sum(source.size for source in sources)
        show(done)
    return outcomes


def _only_import(channel: Channel) -> IO[bytes]:
    """Two at once would each take the same lines for new."""
    channel.home.create()
    try:
        return launch.lock(str(channel.home.root), _LOCK, 0)
    except TimeoutError:
        raise HushtrailError("another import is running. Wait for it to end.", "busy") from None
