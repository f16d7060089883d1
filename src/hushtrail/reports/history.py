"""Ask the ledger which runs fit a filter, and what they are called."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import MAX_RUNS, Cursor, RunFilter, RunInfo
from hushtrail.reports.dates import moment
from hushtrail.reports.pages import has_ledger


def filter_of(given: dict[str, Any]) -> RunFilter:
    """From the options of `runs`, as a person typed them."""
    for name, value in given.items():
        if isinstance(value, str):
            if not value.strip():  # as from an unset variable: it must not choose every run
                raise HushtrailError(
                    f"--{name} is empty. Give it a value, or leave it out.", "usage"
                )
            given[name] = plain_text(value)
    is_here = given.pop("here")
    where = RunFilter(**{name: value for name, value in given.items() if value})
    where.since = where.since and moment(where.since)
    where.until = where.until and moment(where.until, is_end=True)
    if where.since and where.until and where.since > where.until:
        raise HushtrailError("--since is later than --until. Swap them.", "usage")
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


def find_runs(
    channel: Channel,
    where: RunFilter,
    *,
    latest: int | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> list[RunInfo]:
    """Oldest first. With `latest`, it may stop once it has that many of the last recorded.

    `progress` is told how many runs are yet to be looked at or, before that, records to be indexed.
    """
    found: list[RunInfo] = []
    search, log, logs = os.urandom(8).hex(), 0, int(has_ledger(channel))
    while log < logs:
        runs: list[RunInfo] = []
        cursor: Cursor | None = Cursor()
        while cursor is not None and (latest is None or len(runs) < latest):
            page = channel.call(requests.FindRuns(where, search, log, cursor))
            runs, cursor, logs = runs + page.runs, page.next, page.logs
            progress(page.unindexed or (cursor.run if cursor else 0))
        found, log = found + runs[::-1], log + 1
    return found


def add_titles(channel: Channel, runs: Sequence[RunInfo]) -> None:
    """From their first prompts. A list is still worth having where that read cannot be signed."""
    with suppress(HushtrailError):
        for start in range(0, len(runs), MAX_RUNS):
            batch = runs[start : start + MAX_RUNS]
            titles = channel.call(requests.Titles([run.run_id for run in batch]))
            for run in batch:
                run.title = titles.get(run.run_id)


def late_flags(channel: Channel, run: RunInfo) -> dict[int, list[str]]:
    """The rules that object to a run's imported calls, by the run_seq of each call."""
    rule_ids: dict[int, list[str]] = {}
    start = 0 if run.origin == "import" and not run.log else None
    while start is not None:
        flags = channel.call(requests.ReadFlags(run.run_id, start))
        rule_ids, start = rule_ids | flags.rule_ids, flags.next
    return rule_ids
