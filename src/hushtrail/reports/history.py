"""Ask the ledger which runs fit a filter, and what they are called."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.requests import MAX_RUNS, Cursor, RunFilter, RunInfo
from hushtrail.reports.pages import has_ledger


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
