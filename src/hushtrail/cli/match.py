from pathlib import Path

import click

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests
from hushtrail.reports.pages import find_run
from hushtrail.transport.link import MAX_FRAME

_MAX_LISTED = 10


@click.command("match")
@click.argument("run")
@click.argument("file", type=Path)
@json_option
def command(run: str, file: Path, as_json: bool) -> None:
    """Say which records of RUN commit to FILE's text. Exit 1 if none does."""
    with file.open("rb") as opened, Channel() as channel:
        request = requests.Match(find_run(channel, run).run_id, opened.read(MAX_FRAME + 1))
        found = channel.call(request)
    if as_json:
        say_json(found)
    else:
        say(f"These records commit to {file}:" if found.matches else f"No record matches {file}.")
        _list(found.matches)
        if found.unconfirmed:
            say(f"Cannot be confirmed or ruled out ({len(found.unconfirmed)}):")
            _list(found.unconfirmed[:_MAX_LISTED])
    raise SystemExit(0 if found.matches else 1)


def _list(hits: list[requests.Hit]) -> None:
    for hit in hits:
        about = f"  {hit.about[:80]}" if hit.about else ""
        note = f"  ({hit.note})" if hit.note else ""
        say(f"  #{hit.run_seq} (seq {hit.seq})  {hit.type} {hit.field}{about}{note}")
