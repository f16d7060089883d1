"""hushtrail scrub: the scrub as a filter."""

import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

import click

from hushtrail.scrub import mentions_dotenv, scrub
from hushtrail.search.identity import this_machine

_ENCODINGS = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


@click.command("scrub")
@click.option(
    "--profile",
    type=click.Choice(["ledger", "trace"]),
    default="ledger",
    show_default=True,
    help="trace also removes email addresses, account and host names, and environment listings.",
)
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
def command(profile: str, file: str) -> None:
    """Print FILE, or standard input, with its secrets replaced.

    Every other byte is kept. A .env file loses every value.
    """
    data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    encoding = _ENCODINGS.get(data[:2], "utf-8")
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    machine = this_machine()
    result = scrub(
        data.decode(encoding, errors),
        profile,
        dotenv=mentions_dotenv(Path(file).name),
        host=machine.host,
        account=machine.account,
    )
    sys.stdout.buffer.write(result.text.encode(encoding, errors))
    sys.stdout.buffer.flush()
