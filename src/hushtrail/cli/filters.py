"""The options by which commands choose runs."""

import functools
from collections.abc import Callable
from typing import Any

import click

from hushtrail.cli.output import counting
from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunFilter, RunInfo
from hushtrail.reports.history import filter_of, find_runs

_OPTIONS = {  # each with what it takes, unless it is a flag
    "file": ("PATH", "Runs whose calls name this file or folder."),
    "command": ("TEXT", "Runs with a command that contains this."),
    "grep": ("TEXT", "Runs whose content in the vault contains this. The search is recorded."),
    "here": (None, "Runs that started in this folder, or below it."),
    "agent": ("NAME", "Runs of this agent."),
    "principal": ("NAME", "Runs that this user recorded."),
    "since": ("DATE", "Such as 2026-03-01, monday or '3 days ago'."),
    "until": ("DATE", "A day counts in full."),
    "failed": (None, "Runs with a call that failed."),
    "denied": (None, "Runs with a call that the policy or a person refused."),
    "flagged": (None, "Runs with a call that was flagged or held, or is flagged in hindsight."),
    "rule": ("ID", "Runs with a call to which this rule applies."),
}


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and hand them to the command as one `where`."""

    @functools.wraps(command)
    def filtered(**options: Any) -> None:
        where = filter_of({name: options.pop(name) for name in _OPTIONS})
        command(where=where, **options)

    for name, (metavar, text) in reversed(_OPTIONS.items()):
        click.option(f"--{name}", metavar=metavar, is_flag=not metavar, help=text)(filtered)
    return filtered


def chosen_runs(channel: Channel, where: RunFilter, latest: int | None = None) -> list[RunInfo]:
    with counting("left to search") as progress:
        return find_runs(channel, where, latest=latest, progress=progress)
