"""Each time that a run met a secret, and where."""

import hashlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hushtrail.client.channel import Channel
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    InputObserved,
    ModelMessage,
    Removed,
    SecretWithheld,
    ToolCall,
    ToolResult,
    UserPrompt,
)
from hushtrail.protocol.requests import MAX_SEQS, Identify, RunInfo
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.reports.exposure.manifests import RECURRING, removed_in
from hushtrail.reports.pages import run_events

Where = Literal["file", "command", "url", "tool", "input", "prompt", "message", "other"]

_SUBJECTS: dict[str, Where] = {
    "command": "command",
    **dict.fromkeys(("file_path", "notebook_path", "paths", "path"), "file"),
    "url": "url",
    "tool": "tool",
}
_ECHOES = ("message", "other")
_OF_A_CALL = (ToolCall, ToolResult, SecretWithheld)


class Place(NamedTuple):
    direction: Literal["seen", "sent", "withheld"]  # given to the model, written by it, or neither
    where: Where
    subject: str | None  # the path, command, URL or tool, as the ledger has it
    directory: str | None


class Sighting(NamedTuple):
    identity: str  # of the value; where that cannot be known, of its name or else its kind
    kind: str
    name: str | None
    sure: bool
    place: Place
    time: str
    run_id: str
    position: tuple[int, int]  # the record's run_seq, and the place in its manifest
    is_echo: bool  # it only repeats what the run has from elsewhere
    is_marked: bool  # it was the run's latest when its secret was marked as rotated


class _Met(NamedTuple):
    removed: Removed
    place: Place
    time: str
    position: tuple[int, int]
    call_id: str | None


class Sightings:
    """Takes runs oldest first, since a run can bring the results of the one that it continues."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._unfinished: dict[str | None, CallJoin] = {}

    def of_run(self, run: RunInfo) -> Iterator[Sighting]:
        met = list(self._met_in(run))
        ids, marked = self._identify(run, [each.removed.fingerprint for each in met])
        identities = [ids.get(each.removed.fingerprint) or _by_name(each.removed) for each in met]
        pairs = _less_the_withheld(list(zip(identities, met, strict=True)))
        given = [pair for pair in pairs if pair[1].place.direction != "withheld"]
        at_source = {identity for identity, each in given if each.place.where not in _ECHOES}
        sent = {(i, each.call_id) for i, each in pairs if each.place.direction == "sent"}
        for identity, (removed, place, time, position, call_id) in pairs:
            if place.where in _ECHOES and place.direction != "withheld":
                is_echo = identity in at_source
            else:
                is_echo = (
                    place.direction == "seen" and bool(call_id) and (identity, call_id) in sent
                )
            # With its fingerprint dead, a bare value only repeats some entry that has a name.
            is_stray = removed.kind == RECURRING and not ids.get(removed.fingerprint)
            what = (identity, removed.kind, removed.name, removed.sure and not is_stray)
            yield Sighting(*what, place, time, run.run_id, position, is_echo, position in marked)

    def _met_in(self, run: RunInfo) -> Iterator[_Met]:
        join = self._unfinished.pop(run.continues, None) or CallJoin()
        for event in run_events(self._channel, run.run_id):
            call, data = join.add(event), event.data
            if data.redaction and data.redaction.removed_any:
                call_id = data.call_id if isinstance(data, _OF_A_CALL) else None
                place = _place_of(event, call or join.get(call_id or ""), run.cwd)
                for index, removed in enumerate(removed_in(data.redaction)):
                    yield _Met(removed, place, event.happened_at, (event.run_seq, index), call_id)
        if join.end_run():
            self._unfinished[run.run_id] = join

    def _identify(
        self, run: RunInfo, fingerprints: list[str | None]
    ) -> tuple[dict[str | None, str | None], set[tuple[int, int]]]:
        sealed = [fingerprint for fingerprint in fingerprints if fingerprint]
        ids: dict[str | None, str | None] = {}
        for start in range(0, len(sealed) or 1, MAX_SEQS):
            page = sealed[start : start + MAX_SEQS]
            answer = self._channel.call(Identify(run.run_id, page))
            ids.update(zip(page, answer.ids, strict=True))
        return ids, set(answer.rotated)


def _less_the_withheld(pairs: list[tuple[str, _Met]]) -> list[tuple[str, _Met]]:
    """A result or a prompt counts as seen until a later record says that it was withheld."""
    kept: dict[int, tuple[str, _Met]] = {}
    latest: dict[tuple[str, str | None], list[int]] = {}  # by a call's id, or "prompt"
    for index, (identity, each) in enumerate(pairs):
        source = "prompt" if each.place.where == "prompt" else each.call_id
        if each.place.direction == "withheld":
            for earlier in latest.pop((identity, source), []):
                kept.pop(earlier, None)
        elif each.place.direction == "seen" and source:
            alike = latest.get((identity, source), [])
            is_same_record = alike and pairs[alike[0]][1].position[0] == each.position[0]
            latest[identity, source] = [*alike, index] if is_same_record else [index]
        kept[index] = identity, each
    return list(kept.values())


def _by_name(removed: Removed) -> str:
    what = f"name {removed.name}" if removed.name else f"kind {removed.kind}"
    return hashlib.sha256(f"{removed.sure} {what}".encode()).hexdigest()


def _place_of(event: AnyEvent, call: JoinedCall | None, directory: str | None) -> Place:
    data, request = event.data, call.request.data if call and call.request else None
    if isinstance(data, SecretWithheld):
        elsewhere: Where = "prompt" if data.source == "prompt" else "tool"
        return Place(
            "withheld", *(_subject_of(request) if request else (elsewhere, None)), directory
        )
    where, subject = (
        _subject_of(request) if isinstance(data, ToolCall | ToolResult) else _source_of(event)
    )
    is_sent = isinstance(data, ToolCall | ModelMessage)
    return Place("sent" if is_sent else "seen", where, subject, directory)


def _subject_of(call: ToolCall | None) -> tuple[Where, str | None]:
    for field, where in _SUBJECTS.items():
        if value := call and getattr(call, field):
            return where, " ".join(value) if isinstance(value, list) else str(value)
    return "tool", None


def _source_of(event: AnyEvent) -> tuple[Where, str | None]:
    match event.data:
        case UserPrompt():
            return "prompt", None
        case ModelMessage():
            return "message", None
        case InputObserved(source=source) if source != TRANSCRIPT_SOURCE:
            return "input", source
    return "other", event.type
