import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from hushtrail.cli.output import counting, say
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import cosignatures_of
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.files import replacing
from hushtrail.protocol import requests
from hushtrail.reports.disclosure import Choice, Gathered, gather
from hushtrail.reports.export import export, find_cosigned, spans
from hushtrail.reports.notice import notice_of
from hushtrail.reports.otel.exporter import Endpoint, send
from hushtrail.reports.pages import find_run
from hushtrail.reports.values import counted
from hushtrail.viewer.page import report_page
from hushtrail.viewer.report import report_of, write_page

_DISCLOSURE = ".disclosure"


@click.command("export")
@click.argument("runs", metavar="RUN...", nargs=-1)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Such as run.trail.")
@click.option("--html", is_flag=True, help="Write a page that verifies itself. With no RUN, empty.")
@click.option("--disclose", multiple=True, metavar="KINDS",
              help="Show prompts, messages, edits, results, or records by number.")  # fmt: skip
@click.option("--chain", is_flag=True, help="Add the log's other records, as hashes only.")
@click.option("--since", metavar="TIME", help="Every run started from then, with proof of that.")
@click.option("--until", metavar="TIME", help="And before then. Such as 2026-03-01; in UTC.")
@click.option("--otel", is_flag=True, help="Add otel.json: the runs as OpenTelemetry spans.")
@click.option("--otel-endpoint", metavar="URL", help="Send those spans there. Needs no -o.")
def command(
    runs: tuple[str, ...],
    output: Path | None,
    html: bool,
    disclose: tuple[str, ...],
    chain: bool,
    since: str | None,
    until: str | None,
    otel: bool,
    otel_endpoint: str | None,
) -> None:
    """Write runs to a bundle that anyone can verify offline."""
    if html and output and not (runs or since or until or disclose):
        write_page(report_page(), output)
        say(f"Wrote {output}, with no run in it. Open it, and drop a bundle on it to check that.")
        return
    if not (runs or since or until):
        raise click.UsageError("Name a run, such as last, or a period with --since.")
    if output is None and (html or disclose or otel_endpoint is None):
        raise click.UsageError("Name the bundle to write, as in: -o run.trail")
    if disclose and output and output.suffix.lower() == _DISCLOSURE:
        raise click.UsageError(
            "-o names the bundle, such as run.trail. The disclosure goes beside it."
        )
    choice = Choice.of(disclose) if disclose else None
    endpoint = None if otel_endpoint is None else Endpoint.of(otel_endpoint, os.environ)
    with Channel() as channel:
        period = None
        if since or until:
            start = _time(since or "1970-01-01")
            listing = channel.call(requests.PeriodRuns(start, _time(until or "9999-01-01")))
            runs, period = (*runs, *listing.run_ids), (start, listing.until)
        found = {info.run_id: info for info in (find_run(channel, run) for run in runs)}
        if output:
            shown = gather(channel, list(found.values()), choice) if choice else None
            write_bundle(
                channel,
                found,
                output,
                html=html,
                chain=chain,
                otel=otel,
                period=period,
                shown=shown,
            )
        if endpoint:
            _send(channel, list(found), endpoint)


def _time(text: str) -> str:
    try:
        return stamp(seconds_of(text))
    except (ValueError, OverflowError):
        raise click.UsageError("Write a time as 2026-03-01 or 2026-03-01T09:30+01:00.") from None


def write_bundle(
    channel: Channel,
    runs: dict[str, requests.RunInfo],
    output: Path,
    *,
    html: bool = False,
    chain: bool = False,
    otel: bool = False,
    period: tuple[str, str] | None = None,
    statement: bytes = b"",
    shown: Gathered | None = None,
) -> None:
    html = html or output.suffix.lower() in (".html", ".htm")
    cosigning = find_cosigned(channel, runs.values())
    disclosure = shown.encoded() if shown else None
    with _bundle_for(output, html, disclosure) as bundle, counting("records written") as progress:
        count = export(
            channel,
            list(runs),
            bundle,
            chain=chain,
            otel=otel,
            statement=statement,
            cosigned=cosigning.note,
            period=period,
            progress=progress,
        )
        notice = list(notice_of(bundle))
    say(f"Wrote {count} records to {output}.")
    for line in notice:
        say(line)
    if shown:
        place = output if html else output.with_suffix(_DISCLOSURE)
        say(f"{place} also shows THE FULL TEXT of {counted(len(shown.items), 'item')}, scrubbed.")
        for why, count in shown.left_out.items():
            say(f"  Left out of {counted(count, 'record')}: {why}.")
    for info in runs.values():
        if info.ended is None and info.origin != "signer":
            say(
                f"Run {info.run_id[:12]} is still open, so `verify` will say that it is incomplete."
            )
    if names := [line.split()[1] for line in cosignatures_of(cosigning.note)]:
        say(f"Cosigned by {', '.join(names)}.")
    for trouble in cosigning.troubles:
        say(f"A cosignature is missing: {trouble}")
    say("To check it, a stranger needs your public key: hushtrail key > log.vkey")


@contextmanager
def _bundle_for(output: Path, html: bool, disclosure: bytes | None) -> Iterator[Path]:
    """Give the path to write the bundle to. For a report, it is put into the page afterwards."""
    if not html:
        yield output
        if disclosure:
            with replacing(output.with_suffix(_DISCLOSURE).resolve(), 0o600) as file:
                file.write(disclosure)
        return
    with tempfile.TemporaryDirectory() as folder:
        yield (bundle := Path(folder, "bundle.trail"))
        write_page(report_of(bundle, disclosure=disclosure), output)


def _send(channel: Channel, run_ids: list[str], endpoint: Endpoint) -> None:
    with counting("spans sent") as progress:
        size = channel.call(requests.LogSize())
        delivery = send(endpoint, spans(channel, run_ids, size), progress)
    say(f"Sent {delivery.accepted} spans to {endpoint.place}.")
    if delivery.remark:
        say(f"It says: {delivery.remark}")
    if delivery.rejected:
        raise HushtrailError(f"the endpoint rejected {delivery.rejected} more spans. See its log.")
