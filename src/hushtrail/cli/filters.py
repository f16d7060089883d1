"""The options by which commands choose runs."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from hushtrail.cli.output import counting
from hushtrail.client.channel import Channel
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import RunFilter, RunInfo
from hushtrail.reports.dates import moment
from hushtrail.reports.history import find_runs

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
        where = _filter_of({name: options.pop(name) for name in _OPTIONS})
        command(where=where, **options)

    for name, (metavar, text) in reversed(_OPTIONS.items()):
        click.option(f"--{name}", metavar=metavar, is_flag=not metavar, help=text)(filtered)
    return filtered


def chosen_runs(channel: Channel, where: RunFilter, latest: int | None = None) -> list[RunInfo]:
    with counting("left to search") as progress:
        return find_runs(channel, where, latest=latest, progress=progress)


def _filter_of(given: dict[str, Any]) -> RunFilter:
    for name, value in given.items():
        if isinstance(value, str):
            if not value.strip():  # as from an unset variable: it must not choose every run
                raise click.UsageError(f"--{name} is empty. Give it a value, or leave it out.")
            given[name] = plain_text(value)
    is_here = given.pop("here")
    where = RunFilter(**{name: value for name, value in given.items() if value})
    where.since = where.since and moment(where.since)
    where.until = where.until and moment(where.until, is_end=True)
    if where.since and where.until and where.since > where.until:
        raise click.UsageError("--since is later than --until. Swap them.")
    if where.file:
        path = os.path.expanduser(where.file)
        is_anchored = path.replace("\\", "/").partition("/")[0] in (".", "..")
        where.file = _recorded(os.path.abspath(path) if is_anchored else path)
    if is_here:  # an agent may have known the folder by the name of a link
        here, named = os.getcwd(), os.environ.get("PWD", "")
        names = {here, named if named and os.path.realpath(named) == here else here}
        where.directories = sorted(map(_recorded, names))
    return where


def _recorded(path: str) -> str:
    return plain_text(os.path.normpath(path)).replace("\\", "/")
