"""Detect incidents from a run's events alone, so that a verifier finds just what the signer did."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from hushtrail.evidence.events import AnyEvent, CaptureGap, Incident, PolicyDecision, TraceTamper
from hushtrail.evidence.oversight import Detection, Trigger, matches_any
from hushtrail.evidence.times import seconds_of

_WATCHED = (PolicyDecision, TraceTamper, CaptureGap)


class _Sighting(NamedTuple):
    run_seq: int
    milliseconds: int


class Detector:
    def __init__(self, detections: Sequence[Detection]) -> None:
        self._watches = [_Watch(detection) for detection in detections]
        triggers = [each for it in detections for each in (it.when, it.after) if each]
        self._counts_any_call = any(_fits_any_call(trigger) for trigger in triggers)
        self.asks_about_network = self._asks_about_network()

    def _asks_about_network(self) -> bool:
        """Whether the next decision must say if its call reaches another machine."""
        return any(watch.asks_about_network() for watch in self._watches)

    def see(self, event: AnyEvent) -> list[Incident]:
        """Return the data of each `incident` record that must follow this event."""
        data = event.data
        if not isinstance(data, _WATCHED) or (_is_ordinary(data) and not self._counts_any_call):
            return []
        incidents = [found for watch in self._watches if (found := watch.see(event))]
        self.asks_about_network = self._asks_about_network()
        return incidents


class _Watch:
    def __init__(self, detection: Detection) -> None:
        self._detection = detection
        self._cause: _Sighting | None = None  # the latest record like `after`
        self._sightings: deque[_Sighting] = deque()

    def asks_about_network(self) -> bool:
        when, after = self._detection.when, self._detection.after
        is_armed = after is None or self._cause is not None
        return bool((when and when.network and is_armed) or (after and after.network))

    def see(self, event: AnyEvent) -> Incident | None:
        detection, incident = self._detection, None
        if _fits(detection.when, event):
            incident = self._count(_sighting(event))
        if _fits(detection.after, event):
            self._cause = _sighting(event)
        return incident

    def _count(self, now: _Sighting) -> Incident | None:
        detection, sightings = self._detection, self._sightings
        if detection.within_s:
            oldest = now.milliseconds - 1000 * detection.within_s
            while sightings and sightings[0].milliseconds < oldest:
                sightings.popleft()
            if self._cause and self._cause.milliseconds < oldest:
                self._cause = None
        if detection.after and self._cause is None:
            return None
        sightings.append(now)
        if len(sightings) < detection.count:
            return None
        records = sorted({seen.run_seq for seen in (self._cause, *sightings) if seen})
        self._cause = None
        sightings.clear()
        return Incident(detection.id, detection.action, records)


def _is_ordinary(data: object) -> bool:
    return (
        isinstance(data, PolicyDecision)
        and data.decision == "allow"
        and not (data.rule_ids or data.network)
    )


def _fits_any_call(trigger: Trigger) -> bool:
    is_narrowed = trigger.decision not in (None, "allow") or trigger.network or trigger.rule
    return trigger.event == PolicyDecision.TYPE and not is_narrowed


def _fits(trigger: Trigger | None, event: AnyEvent) -> bool:
    if trigger is None or trigger.event != event.type:
        return False
    data = event.data
    if not isinstance(data, PolicyDecision):
        return not (trigger.decision or trigger.network or trigger.rule)
    return (
        trigger.decision in (None, data.decision)
        and (not trigger.network or data.network is True)
        and (not trigger.rule or any(matches_any(rule, trigger.rule) for rule in data.rule_ids))
    )


def _sighting(event: AnyEvent) -> _Sighting:
    return _Sighting(event.run_seq, round(seconds_of(event.time) * 1000))
