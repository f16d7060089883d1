"""Open one record's commitments, for an auditor who holds its salt and the content."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import commit, commitments_in, digest_of
from hushtrail.verify.archive import Path
from hushtrail.verify.bundle import verify_bundle
from hushtrail.verify.jsontext import JSON_ERRORS, load_json
from hushtrail.verify.lines import read_records
from hushtrail.verify.report import shown


class Opening(msgspec.Struct):
    seq: int
    run_id: str
    type: str
    opened: list[str]  # the fields that commit to this content
    unopened: list[str]  # the record's other commitments
    exact: bool  # false if it took undoing a BOM, CRLF or a final newline in the text


def check_opening(path: Path, seq: int, salt: bytes, content: bytes) -> Opening:
    """Say which fields of the record at `seq` commit to `content`, read as text and as JSON.

    An altered bundle is refused. Whether its key deserves trust is for `verify_bundle` to say.
    """
    if problems := verify_bundle(path, []).problems:
        raise HushtrailError(f"the bundle was altered ({problems[0]}); ask for it again", "altered")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise HushtrailError("the content is not UTF-8 text; save it as UTF-8", "invalid") from None
    record = next((record for record in read_records(path) if record.seq == seq), None)
    if record is None or not record.event:
        raise HushtrailError(
            f"the bundle does not show record {seq}; give the record's seq, not its run_seq",
            "not_found",
        )
    try:
        event = load_json(record.event)
        fields = list(commitments_in(event["data"]))
    except JSON_ERRORS:
        raise HushtrailError(f"record {seq} is malformed; ask for it again", "altered") from None

    exact = set(_published_forms(salt, _exact_readings(text)))
    known = exact.union(_published_forms(salt, _resaved_readings(text)))
    return Opening(
        seq,
        shown(event["run_id"]),
        shown(event["type"]),
        opened=[shown(field) for field, value in fields if value in known],
        unopened=[shown(field) for field, value in fields if value not in known],
        exact=any(value in exact for _, value in fields),
    )


def _exact_readings(text: str) -> Iterator[bytes]:
    yield canonical(text)
    with suppress(*JSON_ERRORS):
        yield canonical(load_json(text.removeprefix("\ufeff").encode()))


def _resaved_readings(text: str) -> Iterator[bytes]:
    """What the text may have been before an editor or a shell saved it."""
    bare = text.removeprefix("\ufeff")
    for lines in {bare, bare.replace("\r\n", "\n")}:
        for reading in (lines, lines.removesuffix("\n"), lines + "\n"):
            yield canonical(reading)


def _published_forms(salt: bytes, readings: Iterator[bytes]) -> Iterator[str]:
    for reading in readings:
        digest = digest_of(reading)
        yield digest  # as under `digests: plain`
        yield commit(salt, digest)
