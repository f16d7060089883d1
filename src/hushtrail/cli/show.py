from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.evidence.events import how_erased
from hushtrail.evidence.records import FOR_REASONS
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import MAX_SEQS
from hushtrail.reports.history import late_flags
from hushtrail.reports.pages import ReadContent, content_reader, find_run, run_events, run_records


@click.command("show")
@click.argument("run")
@click.option("--content", is_flag=True, help="Add what the vault keeps. The reading is recorded.")
@click.option("--purpose", default="show", help="Why you read the content.")
@json_option
def command(run: str, content: bool, purpose: str, as_json: bool) -> None:
    """Show a run: what ran, what was decided and why, what failed, what was scrubbed."""
    with Channel() as channel:
        info = find_run(channel, run)
        run_id = info.run_id
        read = content_reader(channel, run_id, plain_text(purpose) if content else FOR_REASONS)
        if as_json:
            records = run_records(channel, run_id)
            for record in _with_items(records, read) if content else records:
                say_json(record)
        else:
            from hushtrail.reports.terminal import print_lines
            from hushtrail.reports.timeline import timeline

            events = run_events(channel, run_id)
            asked = read if content or (info.failed and not info.erased) else None
            print_lines(
                timeline(events, asked, reasons_only=not content, flags=late_flags(channel, info))
            )
            if info.erased:
                say(f"Its content was {how_erased(info.erased)}. The records are unchanged.")


def _with_items(records: Iterator[dict[str, Any]], read: ReadContent) -> Iterator[dict[str, Any]]:
    while batch := list(islice(records, MAX_SEQS)):
        items = read([record["event"]["run_seq"] for record in batch])
        yield from (record | {"item": items[record["event"]["run_seq"]]} for record in batch)
