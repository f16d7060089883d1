from collections.abc import Iterator

import click

from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.exposure import Entry, entries, entry_called, mark_rotated, worth_reading
from hushtrail.reports.pages import all_runs, find_run
from hushtrail.reports.values import counted, words


@click.command("exposure")
@click.argument("run", required=False)
@click.option(
    "--all", "everything", is_flag=True, help="Add doubtful removals and rotated secrets."
)
@click.option(
    "--rotated",
    metavar="ENTRY",
    multiple=True,
    help="Take an entry, by its id or name, off the list until it is seen again.",
)
@json_option
def command(run: str | None, everything: bool, rotated: tuple[str, ...], as_json: bool) -> None:
    """List the secrets that agents saw or sent, in all runs or in RUN. Never their values."""
    if rotated and run:
        raise click.UsageError("a secret is rotated in all runs at once. Leave out RUN.")
    with Channel() as channel:
        runs = list(all_runs(channel)) if run is None else [find_run(channel, run)]
        found = entries(channel, _with_progress(worth_reading(runs)))
        if rotated:
            _rotate(channel, [entry_called(found, label) for label in rotated], as_json)
            return
    shown = [entry for entry in found if everything or entry.is_due or entry.withheld]
    if as_json:
        for entry in shown:
            say_json(entry.as_json())
        return
    if shown:
        from hushtrail.reports.exposure.layout import exposure_lines
        from hushtrail.reports.terminal import print_lines

        print_lines(exposure_lines(shown))
    elif count := sum(bool(run) or each.origin != "signer" for each in runs):
        say(f"The scrub found no secret{' to rotate' * bool(found)} in {counted(count, 'run')}.")
    else:
        say(
            "No runs yet. `hushtrail import` records the transcripts that your agents already have."
        )
    if hidden := len(found) - len(shown):
        say(f"--all lists {hidden} more: doubtful removals and rotated secrets.")


def _rotate(channel: Channel, chosen: list[Entry], as_json: bool) -> None:
    for entry in chosen:
        mark_rotated(channel, entry)
        if as_json:
            say_json(entry.as_json() | {"rotated": True})
        else:
            name = words(entry.names[0] if entry.names else entry.kind)
            say(f"{name} (entry {entry.id}) is off the list until it is seen again.")


def _with_progress(runs: list[RunInfo]) -> Iterator[RunInfo]:
    with counting("Runs read") as show:
        for done, run in enumerate(runs):
            show(done)
            yield run
