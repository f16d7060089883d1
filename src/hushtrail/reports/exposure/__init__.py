"""Which secrets agents saw or sent. Only the records' redaction manifests are read."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.exposure.sightings import SETTING, Place, Secret, Sighting, Sightings
from hushtrail.reports.pages import run_events


class Finding(Struct):
    """One secret in one place, over all runs."""

    secret: Secret
    place: Place
    first: str
    last: str
    last_run: str
    run_ids: set[str]

    def as_json(self) -> dict[str, object]:
        return {
            **self.secret._asdict(),
            "credential": self.secret != SETTING,
            **self.place._asdict(),
            "first": self.first,
            "last": self.last,
            "runs": len(self.run_ids),
            "last_run": self.last_run,
        }


def worth_reading(runs: Sequence[RunInfo]) -> list[RunInfo]:
    """Those that had a secret, and those that may hold the call of such a run's first results."""
    continued = {run.continues for run in runs if run.scrubbed}
    return [run for run in runs if run.scrubbed or run.run_id in continued]


def findings(channel: Channel, runs: Iterable[RunInfo]) -> list[Finding]:
    """Likely credentials first, and among them the most recent first."""
    found: dict[tuple[Secret, Place], Finding] = {}
    reader = Sightings()
    for run in runs:
        for sighting in reader.of_run(run, run_events(channel, run.run_id)):
            _add(found, sighting, run.run_id)
    recent_first = sorted(found.values(), key=lambda finding: finding.last, reverse=True)
    return sorted(recent_first, key=lambda finding: finding.secret == SETTING)


def _add(found: dict[tuple[Secret, Place], Finding], sighting: Sighting, run_id: str) -> None:
    secret, place, first, last = sighting
    finding = found.setdefault((secret, place), Finding(secret, place, first, last, run_id, set()))
    finding.run_ids.add(run_id)
    finding.first = min(finding.first, first)
    if last >= finding.last:
        finding.last, finding.last_run = last, run_id
