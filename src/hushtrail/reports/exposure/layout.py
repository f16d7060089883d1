"""The entries as `hushtrail exposure` prints them: a secret, and below it where it was."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from hushtrail.reports.exposure import Entry
from hushtrail.reports.exposure.manifests import BY_NAME, RECURRING, SETTING
from hushtrail.reports.exposure.sightings import Place
from hushtrail.reports.values import counted, joined, local_time, short_id, words

_PLACES_SHOWN = 4
_LONGEST_SUBJECT = 72
_UNNAMED = {
    "assignment": "a password or token",
    "bearer": "bearer token",
    RECURRING: "a secret that stood without its name",
    SETTING: "other .env values",
}
_WITHOUT_SUBJECT = {"prompt": "your prompt", "message": "the model's message", "tool": "a call"}
_LEGEND = (
    "seen: given to the model. written, sent: the model put it in a file, a call or a reply.",
    "Its provider has had the value. Rotate it, then run: hushtrail exposure --rotated ENTRY",
)


def exposure_lines(entries: Sequence[Entry]) -> Iterator[Text]:
    due = [entry for entry in entries if entry.is_due]
    doubtful = [entry for entry in entries if not entry.credential and not entry.rotated]
    rotated = [entry for entry in entries if entry.rotated]
    withheld = [entry for entry in entries if entry.withheld]
    for heading, group, style in (
        (f"{counted(len(due), 'likely credential')}, most recent first", due, "bold red"),
        (
            f"{len(withheld)} withheld from the model, with no need to rotate",
            withheld,
            "bold green",
        ),
        (f"{counted(len(doubtful), 'doubtful removal')}, probably no secrets", doubtful, "bold"),
        (f"{len(rotated)} rotated, and not seen since", rotated, "bold green"),
    ):
        if group:
            yield Text(heading, "bold")
            for entry in group:
                yield from _section(entry, style)
            yield Text()
    if len(withheld) < len(entries):
        yield from (Text(line, "dim") for line in _LEGEND)


def _title(entry: Entry, style: str) -> Text:
    kind = _UNNAMED.get(entry.kind) or words(entry.kind).replace("_", " ")
    if not entry.names:
        return Text(kind, style)
    name, *others = map(words, entry.names)
    notes = [kind] * (entry.kind not in BY_NAME) + [f"also {other}" for other in others[:3]]
    return Text.assemble((name, style), f" ({', '.join(notes)})" if notes else "")


def _section(entry: Entry, style: str) -> Iterator[Text]:
    first, last = _minute(entry.first), _minute(entry.last)
    when = last if first == last else f"{first} to {last}"
    yield Text()
    yield Text.assemble(
        _title(entry, style),
        f"  {counted(entry.runs, 'run')}, {when}",
        (f"  entry {entry.id}", "dim"),
    )
    for visit in entry.places[:_PLACES_SHOWN]:
        place, is_sent = visit.place, visit.place.direction == "sent"
        verb = "written" if is_sent and place.where == "file" else place.direction
        yield Text.assemble(
            (f"  {verb}  ", "yellow" if is_sent else ""),
            _subject(place),
            (f"  {joined(_directory(place), f'run {short_id(visit.last_run)}')}", "dim"),
        )
    if (more := len(entry.places) - _PLACES_SHOWN) > 0:
        yield Text(f"  and {counted(more, 'more place')}; --json lists all", "dim")


def _subject(place: Place) -> str:
    if place.subject is None:
        return _WITHOUT_SUBJECT.get(place.where, place.where)
    if place.where == "other":
        return f"outside any call ({words(place.subject)})"
    if place.where in ("file", "input"):
        return words(place.subject)
    is_long = len(place.subject) > _LONGEST_SUBJECT
    text = words(place.subject[:_LONGEST_SUBJECT]) + ("..." if is_long else "")
    return f"$ {text}" if place.where == "command" else text


def _directory(place: Place) -> str:
    is_full_path = place.where in ("file", "input") and (place.subject or "").startswith("/")
    return f"in {words(place.directory)}" if place.directory and not is_full_path else ""


def _minute(time: str) -> str:
    moment = local_time(time)
    return f"{moment:%Y-%m-%d %H:%M}" if moment else words(time)
