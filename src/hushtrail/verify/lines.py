"""Turn the lines of records.jsonl into records."""

import re
from binascii import a2b_base64, a2b_hex
from collections.abc import Iterator
from itertools import chain

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import RECORDS
from hushtrail.evidence.canonical import MAX_INTEGER, canonical
from hushtrail.evidence.encoding import from_base64, from_hex
from hushtrail.evidence.notes import SIGNATURE_BYTES
from hushtrail.evidence.records import Record
from hushtrail.verify.archive import Path, open_archive
from hushtrail.verify.jsontext import JSON_ERRORS, load_json

_FIELDS = {"seq", "prev_hash", "hash", "sig"}
_match_line_end = re.compile(
    rb'"hash":"([0-9a-f]{64})","prev_hash":"([0-9a-f]{64})",'
    rb'"seq":(0|[1-9][0-9]{0,15}),"sig":"([A-Za-z0-9+/]{85}[AQgw]==)"}\n'
).fullmatch


class LineError(ValueError):
    def __init__(self, message: str, seq: int | None = None) -> None:
        super().__init__(message)
        self.seq = seq


def parse_line(line: bytes) -> Record | None:
    """Read a line that is spelled exactly as the format says. The event's bytes stay unparsed."""
    end = line.rfind(b'"hash":"')
    match = _match_line_end(line, end)
    if match is None:
        return None
    if line[:10] == b'{"event":{' and line[end - 1] == 0x2C:  # a comma
        event = line[9 : end - 1]
    elif line[:end] == b"{":
        event = b""
    else:
        return None
    digest, prev_hash, seq, sig = match.groups()
    return Record(int(seq), a2b_hex(prev_hash), a2b_hex(digest), a2b_base64(sig), event)


def parse_respelled_line(line: bytes) -> Record:
    """Read a line that an editor wrote out again, so that the record it altered can be named."""
    try:
        fields = load_json(line)
    except JSON_ERRORS:
        raise LineError("it is not JSON") from None
    seq = fields.get("seq") if isinstance(fields, dict) else None
    if type(seq) is not int or not 0 <= seq <= MAX_INTEGER:
        raise LineError("it is not a record with a seq")
    if fields.keys() - {"event"} != _FIELDS:
        raise LineError("a field was added to the record or taken from it", seq)
    try:
        hashes = from_hex(fields["prev_hash"], 32), from_hex(fields["hash"], 32)
        sig = from_base64(fields["sig"])
        event = canonical(fields["event"]) if "event" in fields else b""
    except (ValueError, TypeError):
        raise LineError("a hash, the signature or the event is misspelled", seq) from None
    if len(sig) != SIGNATURE_BYTES:
        raise LineError("its signature has the wrong length", seq)
    return Record(seq, *hashes, sig, event)


def read_records(path: Path) -> Iterator[Record]:
    """Stream a bundle's records; an elided one has an empty `event`. This verifies nothing."""
    with open_archive(path) as archive:
        if RECORDS not in archive:
            raise HushtrailError(f"the bundle has no {RECORDS}; ask for it again", "altered")
        for number, line in enumerate(chain.from_iterable(archive.line_batches()), 1):
            record = parse_line(line)
            if record is None:
                raise HushtrailError(
                    f"line {number} of {RECORDS} is not a record; `hushtrail verify` says more",
                    "altered",
                )
            yield record
