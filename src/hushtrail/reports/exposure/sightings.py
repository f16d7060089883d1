"""Where a run met its secrets, without the echoes of each meeting."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    EventData,
    InputObserved,
    ModelMessage,
    Redaction,
    ToolCall,
    ToolResult,
    UserPrompt,
)
from hushtrail.protocol.requests import RunInfo
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE


class Secret(NamedTuple):
    kind: str
    name: str | None = None


SETTING = Secret("dotenv")  # a value in a .env file that neither its name nor its shape gave away
RECURRING = Secret("learned")  # a secret from elsewhere in the session, standing bare

BY_NAME = ("dotenv", "assignment")
_SELDOM_NAMED = ("learned", "connection_string", "bearer", "cookie")


def secrets_in(manifest: Redaction) -> set[Secret]:
    """A manifest lists kinds and names apart. They are paired only where that is safe."""
    counts: dict[str, int] = {}
    for rule in (*manifest.rules, *(manifest.client.rules if manifest.client else ())):
        counts[rule.kind] = counts.get(rule.kind, 0) + rule.count
    if len(counts) > 1:
        counts.pop(RECURRING.kind, None)
    names = manifest.names if counts else ()
    named = {Secret(_kind_of(name, counts), name) for name in names}
    for secret in named:
        counts[secret.kind] = counts.get(secret.kind, 0) - 1
    # More of a kind than it has names is mostly one secret twice. In a .env file it is not.
    repeated = {secret.kind for secret in named} - {SETTING.kind}
    return named | {Secret(k) for k, count in counts.items() if count > 0 and k not in repeated}


def _kind_of(name: str, counts: dict[str, int]) -> str:
    shapes = [kind for kind in counts if kind not in (*BY_NAME, *_SELDOM_NAMED)]
    of_its_vendor = [kind for kind in shapes if kind.partition("_")[0] in name.lower()]
    if len(of_its_vendor) == 1:
        return of_its_vendor[0]
    if by_name := [kind for kind in BY_NAME if kind in counts]:
        return by_name[0]
    candidates = shapes or list(counts)
    return candidates[0] if len(candidates) == 1 else "assignment"


Where = Literal["file", "command", "url", "tool", "input", "prompt", "message", "other"]

_SUBJECTS: dict[str, Where] = {
    "command": "command",
    **dict.fromkeys(("file_path", "notebook_path", "paths", "path"), "file"),
    "url": "url",
    "tool": "tool",
}
_ECHOES = ("message", "other")


class Place(NamedTuple):
    direction: Literal["seen", "sent"]  # given to the model, or written by it
    where: Where
    subject: str | None  # the path, command, URL or tool, as the ledger has it
    directory: str | None


class Sighting(NamedTuple):
    secret: Secret
    place: Place
    first: str
    last: str


class Sightings:
    """Takes runs oldest first, since a run can bring the results of the one that it continues."""

    def __init__(self) -> None:
        self._unfinished: dict[str | None, CallJoin] = {}

    def of_run(self, run: RunInfo, events: Iterable[AnyEvent]) -> Iterator[Sighting]:
        times: dict[tuple[Secret, Place], tuple[str, str]] = {}
        join = self._unfinished.pop(run.continues, None) or CallJoin()
        for event in events:
            for key in _met_in(event, join.add(event), run.cwd):
                time = event.happened_at
                first, last = times.get(key, (time, time))
                times[key] = min(first, time), max(last, time)
        if join.end_run():
            self._unfinished[run.run_id] = join
        at_source = {secret for secret, place in times if place.where not in _ECHOES}
        known = _identities(at_source)
        for (secret, place), (first, last) in times.items():
            if place.where not in _ECHOES or _identity(secret) not in known:
                yield Sighting(secret, place, first, last)


def _met_in(
    event: AnyEvent, call: JoinedCall | None, directory: str | None
) -> list[tuple[Secret, Place]]:
    data = event.data
    secrets = _secrets_of(data)
    if not secrets:
        return []
    request = call.request.data if call and call.request else None
    if isinstance(data, ToolResult) and request:
        in_arguments = _identities(_secrets_of(request))
        secrets = {secret for secret in secrets if _identity(secret) not in in_arguments}
    direction: Literal["seen", "sent"]
    direction = "sent" if isinstance(data, ToolCall | ModelMessage) else "seen"
    where, subject = (
        _subject_of(request) if isinstance(data, ToolCall | ToolResult) else _source_of(event)
    )
    place = Place(direction, where, subject, directory)
    return [(secret, place) for secret in sorted(secrets, key=str)]


def _secrets_of(data: EventData) -> set[Secret]:
    return secrets_in(data.redaction) if data.redaction and data.redaction.removed_any else set()


def _identity(secret: Secret) -> Secret:
    """What stays the same when a secret is repeated in other words."""
    return Secret("", secret.name) if secret.name else secret


def _identities(secrets: set[Secret]) -> set[Secret]:
    """Every form that an echo of these secrets can take."""
    unnamed = {Secret(secret.kind) for secret in secrets}
    if any(secret.name or secret.kind in BY_NAME for secret in secrets):
        unnamed.add(Secret("assignment"))
    return {*map(_identity, secrets), *unnamed, *([RECURRING] if secrets else [])}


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
