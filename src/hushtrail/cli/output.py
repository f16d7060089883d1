"""What the commands share in printing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.reports.escaping import json_line, safe

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")

_PROGRESS_SECONDS = 0.5


def say(line: str) -> None:
    click.echo(safe(line))


def say_json(value: object) -> None:
    sys.stdout.buffer.write(json_line(msgspec.to_builtins(value)).encode() + b"\n")


def say_if_local(what: str) -> None:
    """For a command that cannot act on a remote signer, where one is in use."""
    from hushtrail.client.channel import Channel

    if (channel := Channel()).route.is_remote:
        where = channel.elsewhere if channel.route.is_joined else "HUSHTRAIL_SIGNER"
        line = f"{what} this machine's own home, not the remote signer ({where})."
        click.echo(f"hushtrail: {safe(line)}", err=True)


def complain(error: HushtrailError | OSError) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"cannot use {error.filename}: {error.strerror}. Check the path."
    elif isinstance(error, OSError) and error.strerror:
        message = f"cannot read or write: {error.strerror}. Check the input and the output."
    click.echo(f"hushtrail: {safe(message)}", err=True)


@contextmanager
def counting(what: str) -> Iterator[Callable[[int], None]]:
    """Give a function that shows a growing count on a terminal, once the work has proved long."""
    due = time.monotonic() + _PROGRESS_SECONDS
    has_shown = False

    def show(count: int) -> None:
        nonlocal due, has_shown
        if time.monotonic() >= due and sys.stderr.isatty():
            due, has_shown = time.monotonic() + _PROGRESS_SECONDS, True
            click.echo(f"\r{what}: {count:,}", nl=False, err=True)

    try:
        yield show
    finally:
        if has_shown:
            click.echo("\r\x1b[K", nl=False, err=True)
