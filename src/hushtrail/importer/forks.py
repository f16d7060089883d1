"""Find the sessions that share history, because one was forked from the other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hushtrail.agents import lines
from hushtrail.agents.history import Source


def link_forks(sources: Sequence[Source]) -> None:
    """Tell each main transcript of its relatives."""
    mains = [source for source in sources if source.thread.agent_id is None]
    by_session = {source.thread.session: source for source in mains}
    by_folder: defaultdict[str | None, list[Source]] = defaultdict(list)
    for source in mains:
        by_folder[source.thread.cwd] += [source] if source.thread.first_id else []
        if name := source.thread.forked_from:
            source.relatives.add(name)
            source.thread.has_source = name in by_session
            if name in by_session and source.thread.first_id:  # else the fork leaves it all out
                _link(source, by_session[name])
    for neighbours in by_folder.values():
        for source in neighbours:
            for fork in _forks_of(source, neighbours):
                _link(source, fork)


def _link(one: Source, other: Source) -> None:
    one.relatives.add(other.thread.session or "")
    other.relatives.add(one.thread.session or "")


def _forks_of(source: Source, neighbours: Sequence[Source]) -> Iterator[Source]:
    """A fork need not name its source, but its first message is one of the source's."""
    suspects: defaultdict[bytes, list[Source]] = defaultdict(list)
    for other in neighbours:
        is_within = source.started <= other.started <= source.ended
        if is_within and other.thread.session != source.thread.session:
            suspects[f'"{other.thread.first_id}"'.encode(errors="replace")].append(other)
    if not suspects:
        return
    first_ids = re.compile(b"|".join(map(re.escape, suspects)))
    with suppress(OSError), lines.opened(source.path) as file:  # importing it will report the fault
        for piece in lines.pieces(file, source.size):
            for found in first_ids.findall(piece.raw):
                yield from suspects.pop(found, ())
