"""Check a disclosure against the records of a bundle that has been verified."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.disclosure import MAX_DISCLOSURE_BYTES, Disclosed, Disclosure, opens
from hushtrail.evidence.encoding import from_hex
from hushtrail.evidence.events import AnyEvent
from hushtrail.verify.archive import Path
from hushtrail.verify.jsontext import JSON_ERRORS, load_json
from hushtrail.verify.lines import read_records


class Checked(NamedTuple):
    item: Disclosed
    event: AnyEvent | None  # the record that commits to it; None if it was altered


def read_disclosure(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(MAX_DISCLOSURE_BYTES + 1)


def check_disclosure(bundle: Path, text: bytes) -> list[Checked]:
    items = _parse(text).items
    wanted: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        wanted[item.run_id, item.run_seq].append(index)
    checked = [Checked(item, None) for item in items]
    for event in _events(bundle):
        for index in wanted.get((event.run_id, event.run_seq), ()):
            if _commits_to(event, items[index]):
                checked[index] = Checked(items[index], event)
    return checked


def _parse(text: bytes) -> Disclosure:
    if len(text) > MAX_DISCLOSURE_BYTES:
        problem = f"the disclosure is past the limit of {MAX_DISCLOSURE_BYTES >> 20} MiB"
        raise HushtrailError(f"{problem}; ask for one of fewer records", "too_large")
    try:
        return msgspec.convert(load_json(text.removeprefix(codecs.BOM_UTF8)), Disclosure)
    except JSON_ERRORS:
        problem = "the disclosure is cut short, is not UTF-8, or is no disclosure"
        raise HushtrailError(
            f"{problem}; ask for the file as it was written", "unreadable"
        ) from None


def _events(bundle: Path) -> Iterator[AnyEvent]:
    return (decode_event(record.event) for record in read_records(bundle) if record.event)


def _commits_to(event: AnyEvent, item: Disclosed) -> bool:
    try:
        salt = from_hex(item.salt, 32) if item.salt else b""
        return event.type == item.type and any(
            name == item.field and opens(content.hash, salt, item.content)
            for name, content in event.data.contents()
        )
    except (ValueError, RecursionError):
        return False
