"""What a bundle shows in clear, read from the bundle itself, for its owner to weigh."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from hushtrail.evidence.bundle import MANIFEST, policy_hash_of
from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.events import (
    Approval,
    EffectsObserved,
    EventData,
    FileChanged,
    RunStart,
    ToolCall,
    TranscriptChange,
)
from hushtrail.reports.values import counted, joined, words
from hushtrail.verify import read_records
from hushtrail.verify.archive import open_archive
from hushtrail.verify.layout import fingerprint

_NAMED = {"host": "host", "os_user": "user", "cwd": "directory", "repo": "repository"}
_NOTE = "approver's note"
_NAMES_SHOWN = 3
_COUNTED = {
    **dict.fromkeys(("file_path", "notebook_path", "path", "paths"), "path"),
    "command": "command",
    "url": "URL",
    **dict.fromkeys(("query", "pattern", "glob"), "search term"),
    "description": "description",
}


def notice_of(bundle: Path) -> Iterator[str]:
    """Yield the lines of the notice."""
    seen = _Seen()
    for record in read_records(bundle):
        if record.event:
            seen.add(decode_event(record.event).data)
    with open_archive(bundle) as archive:
        policies = sum(policy_hash_of(name) is not None for name in archive.names)
        key = msgspec.json.decode(archive.read(MANIFEST))["key"]
    yield "Before you share it, know that it shows in clear:"
    facts = seen.facts() | {"policy": "its whole text" if policies else ""}
    yield from (f"  {name:<13}{value}" for name, value in facts.items() if value)
    yield f"The key's fingerprint is {fingerprint(key)}."


class _Seen:
    def __init__(self) -> None:
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._values: defaultdict[str, set[int]] = defaultdict(set)
        self._content: Counter[str] = Counter()

    def add(self, data: EventData) -> None:
        match data:
            case RunStart():
                for field, label in _NAMED.items():
                    self._name(label, getattr(data, field))
            case ToolCall():
                for field, noun in _COUNTED.items():
                    self._count(noun, getattr(data, field))
            case Approval():
                self._name("user", data.approver and data.approver.user)
                self._count(_NOTE, data.note)
            case EffectsObserved():
                self._count("path", data.paths)
            case TranscriptChange() | FileChanged():
                self._count("path", data.path)
        if data.transcript:
            self._count("path", data.transcript.path)
        for name in data.redaction.names if data.redaction else ():
            self._name("secret names", name)
        for _, content in data.contents():
            self._content["readable"] += content.text is not None
            self._content["unsalted"] += content.hash.startswith("sha256:")

    def _count(self, noun: str, value: object) -> None:
        if value is not None:
            values = value if isinstance(value, list) else [value]
            self._values[noun].update(hash(str(each)) for each in values)

    def _name(self, label: str, value: object) -> None:
        if value:
            self._names[label][words(value)] = None

    def facts(self) -> dict[str, str]:
        facts = {label: _some(list(self._names[label])) for label in _NAMED.values()}
        nouns = [noun for noun in dict.fromkeys([*_COUNTED.values(), _NOTE]) if self._values[noun]]
        facts["actions"] = joined(*(counted(len(self._values[noun]), noun) for noun in nouns))
        facts["secret names"] = _some(list(self._names["secret names"]))
        if readable := self._content["readable"]:
            facts["content"] = f"THE FULL TEXT of {counted(readable, 'item')}, after scrubbing"
        elif unsalted := self._content["unsalted"]:
            facts["content"] = f"none, but guesses at {counted(unsalted, 'item')} can be confirmed"
        else:
            facts["content"] = "none: prompts, files and results are salted hashes and sizes"
        return facts


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return joined(*names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
