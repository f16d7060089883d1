"""Group entries into requests that are worth a worker, and that the signer can sign in a moment."""

from collections.abc import Iterable, Iterator

from hushtrail.evidence.times import stamp
from hushtrail.importer.entries import MAX_REQUEST, Entry
from hushtrail.protocol.steps import AnyStep, End

_STEPS = 256
_BYTES = 1024 * 1024


def batches(entries: Iterable[Entry]) -> Iterator[list[AnyStep]]:
    """A batch is one commit and holds its own marks, so an import can stop after any of them.

    The last one also ends the run.
    """
    held: list[Entry] = []
    count = size = 0
    latest = 0.0
    for entry in entries:
        if held and (count >= _STEPS or size + entry.size > _BYTES):
            yield from _requests(_marked(held), size)
            held, count, size = [], 0, 0
        held.append(entry)
        count += len(entry.steps)
        size += entry.size
        latest = max(latest, entry.time)
    if held:
        yield from _requests([*_marked(held), End("imported", occurred_at=stamp(latest))], size)


def _marked(entries: list[Entry]) -> list[AnyStep]:
    for entry in {entry.mark.file: entry for entry in entries}.values():
        entry.steps[-1].mark = entry.mark
    return [step for entry in entries for step in entry.steps]


def _requests(steps: list[AnyStep], size: int) -> Iterator[list[AnyStep]]:
    """A huge line stands in several of its steps, which may then only fit one at a time."""
    if size <= MAX_REQUEST:
        yield steps
    else:
        yield from ([step] for step in steps)
