from collections.abc import Iterator

import click

from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.exposure import findings, worth_reading
from hushtrail.reports.pages import all_runs, find_run
from hushtrail.reports.values import counted


@click.command("exposure")
@click.argument("run", required=False)
@json_option
def command(run: str | None, as_json: bool) -> None:
    """List the secrets that agents saw or sent, in all runs or in RUN. Never their values."""
    with Channel() as channel:
        runs = list(all_runs(channel)) if run is None else [find_run(channel, run)]
        found = findings(channel, _with_progress(worth_reading(runs)))
    if as_json:
        for finding in found:
            say_json(finding.as_json())
    elif found:
        from hushtrail.reports.exposure.layout import exposure_lines
        from hushtrail.reports.terminal import print_lines

        print_lines(exposure_lines(found))
    elif runs:
        say(f"The scrub found no secret in {counted(len(runs), 'run')}.")
    else:
        say(
            "No runs yet. `hushtrail import` records the transcripts that your agents already have."
        )


def _with_progress(runs: list[RunInfo]) -> Iterator[RunInfo]:
    with counting("Runs read") as show:
        for done, run in enumerate(runs):
            show(done)
            yield run
