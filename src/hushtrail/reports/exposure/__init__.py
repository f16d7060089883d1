"""Which secrets agents saw or sent. Only the records' redaction manifests are read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol.requests import MarkRotated, RunInfo
from hushtrail.reports.exposure.sightings import Place, Sighting, Sightings
from hushtrail.scrub.spans import rank

_ID_LENGTH = 8
_WEIGHTS = {"withheld": 0, "seen": 1, "sent": 2}


class Visits(NamedTuple):
    """All sightings of one secret in one place."""

    place: Place
    first: str
    last: str
    runs: int
    last_run: str

    def as_json(self) -> dict[str, object]:
        fields = self._asdict()
        return {**fields.pop("place")._asdict(), **fields}


class Entry:
    """One value over all runs and names. Values without a fingerprint are grouped by name."""

    def __init__(self, sightings: Iterable[Sighting]) -> None:
        self.sightings = sorted(sightings, key=lambda each: each.time)
        self.id = self.sightings[0].identity[:_ID_LENGTH]
        self.kind = min((each.kind for each in self.sightings), key=rank)
        self.names = list(dict.fromkeys(each.name for each in self.sightings if each.name))
        self.credential = any(each.sure for each in self.sightings)
        self.rotated = _is_rotated([s for s in self.sightings if s.place.direction != "withheld"])
        own = [each for each in self.sightings if not each.is_echo]
        self.withheld = all(each.place.direction == "withheld" for each in own)
        _, self.first, self.last, self.runs, self.last_run = _visits(own)
        by_place: defaultdict[Place, list[Sighting]] = defaultdict(list)
        for each in own:
            by_place[each.place].append(each)
        # What the model did with a secret says more than where it saw it.
        self.places = sorted(
            map(_visits, by_place.values()),
            key=lambda visits: (_WEIGHTS[visits.place.direction], visits.last),
            reverse=True,
        )

    @property
    def is_due(self) -> bool:
        return self.credential and not (self.rotated or self.withheld)

    def as_json(self) -> dict[str, object]:
        overall = Visits(self.places[0].place, self.first, self.last, self.runs, self.last_run)
        return {
            "entry": self.id,
            "kind": self.kind,
            "name": self.names[0] if self.names else None,
            "names": self.names,
            "credential": self.credential,
            "rotated": self.rotated,
            **overall.as_json(),
            "places": [visits.as_json() for visits in self.places],
        }


def _visits(in_order: Sequence[Sighting]) -> Visits:
    first, last = in_order[0], in_order[-1]
    runs = len({each.run_id for each in in_order})
    return Visits(last.place, first.time, last.time, runs, last.run_id)


def _is_rotated(in_order: Sequence[Sighting]) -> bool:
    """Whether it is unseen since its marks. An older session, imported later, is no news."""
    marked = sorted((each.position, each.run_id) for each in in_order if each.is_marked)
    marks = {run_id: position for position, run_id in marked}
    covered = [each.position <= marks.get(each.run_id, ()) for each in in_order]
    if not any(covered):
        return False
    pairs = list(zip(in_order, covered, strict=True))
    latest = max(each.time for each, is_covered in pairs if is_covered)
    return all(is_covered or each.time < latest for each, is_covered in pairs)


def worth_reading(runs: Sequence[RunInfo]) -> list[RunInfo]:
    """Those that had a secret, and those that may hold the call of such a run's first results."""
    continued = {run.continues for run in runs if run.scrubbed}
    return [run for run in runs if run.scrubbed or run.run_id in continued]


def entries(channel: Channel, runs: Iterable[RunInfo]) -> list[Entry]:
    """Those to rotate first, and among them the most recent first."""
    found: defaultdict[str, list[Sighting]] = defaultdict(list)
    reader = Sightings(channel)
    for run in runs:
        for sighting in reader.of_run(run):
            found[sighting.identity].append(sighting)
    recent_first = sorted(map(Entry, found.values()), key=lambda entry: entry.last, reverse=True)
    return sorted(recent_first, key=lambda entry: not entry.is_due)


def entry_called(found: Sequence[Entry], label: str) -> Entry:
    """By its id, or by a name or kind that only one has. An error never repeats the label."""
    label = label.strip().lower()
    called = [e for e in found if label in (e.id, *map(str.lower, e.names or [e.kind]))]
    called = [entry for entry in called if entry.is_due] or called
    if len(called) == 1:
        return called[0]
    if called:
        ids = ", ".join(entry.id for entry in called[:10])
        problem = f"{len(called)} different values have that name. Give one's entry: {ids}."
        raise HushtrailError(problem, "bad_request")
    raise HushtrailError("there is no such entry. `hushtrail exposure` lists them.", "not_found")


def mark_rotated(channel: Channel, entry: Entry) -> None:
    """Mark its latest sighting in each run, so that erasing one run does not bring it back."""
    in_order = sorted(entry.sightings, key=lambda each: each.position)
    for run_id, each in {each.run_id: each for each in in_order}.items():
        if not each.is_marked:
            channel.call(MarkRotated(run_id, each.position))
