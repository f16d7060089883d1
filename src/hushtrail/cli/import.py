import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import PacedChannel
from hushtrail.importer.schedule import import_sessions
from hushtrail.importer.sources import HISTORIES, Finder
from hushtrail.importer.summary import summary
from hushtrail.workers import collect_seldom

_FAULTS = ("unreadable", "not_a_transcript", "other_agent", "no_parent")


@click.command("import")
@click.option(
    "--agent",
    type=click.Choice(list(HISTORIES), case_sensitive=False),
    help="Only this agent's transcripts.",
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=Path)
@json_option
def command(agent: str | None, paths: tuple[Path, ...], as_json: bool) -> None:
    """Record past transcripts of the agents that --agent lists, as runs.

    PATH is a transcript or a folder. Without one, the agents' usual folders are searched.
    Importing again adds only what is new. The agents' files are never changed.
    """
    collect_seldom()
    finder = Finder(agent)
    with counting("Files found") as show_count:
        for path in paths or filter(Path.exists, finder.usual_folders()):
            for _ in finder.add(path):
                show_count(len(finder.sources))
    sessions = finder.sessions()
    size = sum(source.size for sources in sessions for source in sources)
    with PacedChannel() as channel, _progress_bar(size) as show:
        outcomes = [*finder.skipped, *import_sessions(channel, sessions, show, PacedChannel)]

    if as_json:
        for outcome in outcomes:
            say_json(outcome)
    elif outcomes:
        for line in summary(outcomes):
            say(line)
    else:
        places = ", ".join(map(str, paths or finder.usual_folders()))
        say(f"No transcripts in {places}. To import from elsewhere, give a file or a folder.")
    if paths and all(outcome.skipped in _FAULTS for outcome in outcomes):
        raise SystemExit(1)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    if not (total and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import progress

    from hushtrail.reports.terminal import console

    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        "Importing", *columns, console=console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)
