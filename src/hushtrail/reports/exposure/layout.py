"""The findings as `hushtrail exposure` prints them: a secret, and below it where it was."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from hushtrail.reports.exposure import Finding
from hushtrail.reports.exposure.sightings import BY_NAME, RECURRING, SETTING, Place, Secret
from hushtrail.reports.values import counted, joined, local_time, short_id, words

_PLACES_SHOWN = 4
_SETTINGS_SHOWN = 8
_LONGEST_SUBJECT = 72
_UNNAMED = {"assignment": "a password or token", "bearer": "bearer token"}
_WITHOUT_SUBJECT = {"prompt": "your prompt", "message": "the model's message", "tool": "a call"}


def exposure_lines(findings: Sequence[Finding]) -> Iterator[Text]:
    groups: defaultdict[Secret, list[Finding]] = defaultdict(list)
    for finding in findings:
        secret = finding.secret
        groups[Secret("", secret.name) if secret.name else secret].append(finding)
    settings, recurring = groups.pop(SETTING, []), groups.pop(RECURRING, [])
    if groups:
        yield Text(f"{counted(len(groups), 'likely credential')}, most recent first", "bold")
    for group in groups.values():
        yield from _section(_title(group), group, _PLACES_SHOWN)
    if recurring:
        title = Text("Secrets that also turned up without their name", "bold yellow")
        yield from _section(title, recurring, _SETTINGS_SHOWN)
    if settings:
        title = Text("Other .env values, probably plain settings", "bold")
        yield from _section(title, settings, _SETTINGS_SHOWN)
    yield Text()
    yield Text(
        "seen: given to the model. sent: written by the model, into a call or a reply.", "dim"
    )
    yield Text("Either way its provider has had the value: rotate what is still in use.", "dim")


def _title(group: Sequence[Finding]) -> Text:
    secret = group[0].secret
    if secret.name is None:
        return Text(_kind_in_words(secret.kind), "bold red")
    kinds = sorted({finding.secret.kind for finding in group}.difference(BY_NAME))
    known_as = f" ({', '.join(map(_kind_in_words, kinds))})" if kinds else ""
    return Text.assemble((words(secret.name), "bold red"), known_as)


def _kind_in_words(kind: str) -> str:
    return _UNNAMED.get(kind) or words(kind).replace("_", " ")


def _section(title: Text, group: Sequence[Finding], shown: int) -> Iterator[Text]:
    runs = counted(len(set().union(*(finding.run_ids for finding in group))), "run")
    first, last = _minute(min(f.first for f in group)), _minute(max(f.last for f in group))
    when = last if first == last else f"{first} to {last}"
    yield Text()
    yield Text.assemble(title, f"  {runs}, {when}")
    for finding in group[:shown]:
        place = finding.place
        yield Text.assemble(
            (f"  {place.direction}  ", "yellow" if place.direction == "sent" else ""),
            _subject(place),
            (f"  {joined(_directory(place), f'run {short_id(finding.last_run)}')}", "dim"),
        )
    if len(group) > shown:
        yield Text(f"  and {counted(len(group) - shown, 'more place')}; --json lists all", "dim")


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
