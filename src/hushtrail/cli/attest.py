from pathlib import Path

import click
import msgspec

from hushtrail.agents import AGENTS
from hushtrail.analysis.analyzer import analyze
from hushtrail.authorship.attest import attest
from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.change import change_of
from hushtrail.authorship.repository import Repository
from hushtrail.cli.blame import warn_of_damage
from hushtrail.cli.export import write_bundle
from hushtrail.cli.output import counting, say
from hushtrail.client.channel import Channel
from hushtrail.evidence.canonical import canonical
from hushtrail.protocol import requests
from hushtrail.protocol.steps import End
from hushtrail.reports.pages import find_run
from hushtrail.reports.values import counted


@click.command("attest")
@click.argument("commits", metavar="RANGE")
@click.option("-o", "--output", type=Path, metavar="FILE", required=True, help="Such as pr.trail.")
def command(commits: str, output: Path) -> None:
    """Write a receipt for commits, such as main..topic: the runs behind them, and their lines."""
    repository = Repository(Path.cwd())
    change = change_of(repository, commits)
    with Channel() as channel:
        blamer = Blamer(channel, repository)
        with counting("files blamed") as progress:
            statement = attest(channel, blamer, change, progress)
        warn_of_damage(blamer)
        lines = statement.predicate.lines_by_run()
        run_ids = list(lines)
        with counting("records analysed") as progress:
            analyses = [analyze(channel, run_id, AGENTS, None, progress) for run_id in lines]
        run_ids += (each.findings_run for each in analyses if each.findings)
        if not run_ids:  # a bundle needs a run, so it gets an empty one
            run_ids.append(_empty_run(channel))
        runs = {run_id: find_run(channel, run_id) for run_id in run_ids}
        added = sum(file.added for file in statement.predicate.files)
        by_runs = f"{lines.total():,} came from {counted(len(lines), 'run')}"
        say(
            f"Of {counted(added, 'added line')} in {counted(len(change.files), 'file')}, {by_runs}."
        )
        if output.parent.name == ".hushtrail":
            output.parent.mkdir(exist_ok=True)
        write_bundle(channel, runs, output, statement=canonical(msgspec.to_builtins(statement)))


def _empty_run(channel: Channel) -> str:
    run_id = channel.call(requests.Start("hushtrail-attest")).run_id
    channel.call(requests.Report(run_id, [End()]))
    return run_id
