"""Write runs as a bundle: the records come from the signer, and so does what vouches for them."""

import hashlib
import heapq
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from operator import attrgetter
from pathlib import Path

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import (
    CHECKPOINT,
    MAX_MEMBER_BYTES,
    OTEL,
    RECORDS,
    STATEMENT,
    policy_member,
)
from hushtrail.evidence.checkpoints import claimed_size, cosignatures_of, text_of
from hushtrail.evidence.commitments import DIGEST_PREFIX
from hushtrail.files import replacing
from hushtrail.protocol import requests
from hushtrail.reports.otel.otlp import document
from hushtrail.reports.otel.spans import spans_of
from hushtrail.reports.pages import run_lines, run_records

_PROGRESS_EVERY = 4096

Progress = Callable[[int], None]


def find_cosigned(
    channel: Channel, runs: Iterable[requests.RunInfo]
) -> requests.CosignedCheckpoint:
    """Ask for a cosigned checkpoint that covers the runs as far as they have come."""
    heads = [channel.call(requests.ReadRun(run.run_id, run.records - 1))[:1] for run in runs]
    size = max((line.seq + 1 for head in heads for line in head), default=0)
    return channel.call(requests.Cosigned(size))


def export(
    channel: Channel,
    run_ids: Sequence[str],
    path: Path,
    *,
    chain: bool = False,
    otel: bool = False,
    statement: bytes = b"",
    cosigned: str = "",
    period: tuple[str, str] | None = None,
    progress: Progress = lambda _: None,
) -> int:
    """Return the number of lines written. An open run is exported as far as it has come.

    With a `cosigned` checkpoint, the bundle shows the log as it was then.
    """
    size = claimed_size(cosigned) if cosigned else channel.call(requests.LogSize())
    if path.exists() and not path.is_file():
        raise HushtrailError(f"{path} is not a file. Name a file, such as run.trail.", "usage")
    try:
        with (
            replacing(path.resolve(), 0o644) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            digests = {}
            if otel:  # first, so that one past the limit is refused early
                pieces = _within_limit(document(spans(channel, run_ids, size)))
                digests[OTEL], _ = _write(archive, OTEL, pieces, progress)
            if statement:
                digests[STATEMENT], _ = _write(archive, STATEMENT, [statement], progress)
            lines = _lines(channel, run_ids, size, chain)
            digests[RECORDS], count = _write(archive, RECORDS, lines, progress)
            for policy_hash, snapshot in channel.call(requests.PolicySnapshots([*run_ids])).items():
                archive.writestr(policy_member(policy_hash), snapshot)
                digests[policy_member(policy_hash)] = policy_hash
            sealed = channel.call(requests.Seal(list(run_ids), size, chain, digests, period))
            sealed[CHECKPOINT] = _with_cosignatures(sealed[CHECKPOINT].decode(), cosigned).encode()
            for name, data in sealed.items():
                archive.writestr(name, data)
    except OSError as error:
        raise HushtrailError(f"cannot write {path}: {error.strerror}. Choose another.") from None
    return count


def spans(channel: Channel, run_ids: Sequence[str], size: int) -> Iterator[bytes]:
    """The runs' OpenTelemetry spans, from the log's first `size` records."""
    for run_id in run_ids:
        records = run_records(channel, run_id)
        yield from spans_of(takewhile(lambda record: record["seq"] < size, records))


def _write(
    archive: zipfile.ZipFile, name: str, pieces: Iterable[bytes], progress: Progress
) -> tuple[str, int]:
    """Return the member's digest, and the number of pieces."""
    digest, count = hashlib.sha256(), 0
    with archive.open(name, "w", force_zip64=True) as member:
        for count, piece in enumerate(pieces, 1):
            member.write(piece)
            digest.update(piece)
            if count % _PROGRESS_EVERY == 0:
                progress(count)
    return DIGEST_PREFIX + digest.hexdigest(), count


def _within_limit(pieces: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > MAX_MEMBER_BYTES:
            raise HushtrailError(
                f"{OTEL} would be over {MAX_MEMBER_BYTES >> 20} MiB, which a verifier refuses. "
                "Export fewer runs, or leave out --otel and send the spans with --otel-endpoint.",
                "too_large",
            )
        yield piece


def _with_cosignatures(note: str, cosigned: str) -> str:
    if cosigned and text_of(cosigned) != text_of(note):
        message = "the log is not the one that was cosigned. Run `hushtrail verify --ledger`."
        raise HushtrailError(message, "bad_store")
    return note + "".join(cosignatures_of(cosigned))


def _lines(channel: Channel, run_ids: Sequence[str], size: int, chain: bool) -> Iterator[bytes]:
    sources = [run_lines(channel, run_id) for run_id in run_ids]
    if chain:
        sources.append(_elided(channel))  # last, so that a whole record comes before its elision
    merged = heapq.merge(*sources, key=attrgetter("seq"))
    for _, forms in groupby(takewhile(lambda line: line.seq < size, merged), attrgetter("seq")):
        yield next(forms).text


def _elided(channel: Channel) -> Iterator[requests.Line]:
    start = 0
    while page := channel.call(requests.ReadElided(start)):
        yield from page
        start = page[-1].seq + 1
