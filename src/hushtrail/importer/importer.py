"""Import sessions, one after another."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.importer.finding import Source
from hushtrail.importer.outcome import Outcome
from hushtrail.importer.session import import_session
from hushtrail.transport import launch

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
