import sys

import click

from hushtrail.cli.filters import chosen_runs, filter_options
from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import RunFilter, RunInfo
from hushtrail.reports.history import add_titles
from hushtrail.reports.pages import find_run
from hushtrail.reports.values import counted

_WHAT_STAYS = """\
What stays:
  - the records, with their commands, paths and URLs, here and in every bundle
  - plain digests (`digests: plain`), against which a guess can still be confirmed
  - text that was recorded with `content_capture: full`
  - backups of the keyring, which still open the content, and salts that were revealed
  - the agent's own transcript"""


@click.command("erase")
@click.option("--run", metavar="RUN", help="One run, in place of filters.")
@click.option("--reason", default="request", help="It is signed into the ledger.")
@click.option("--yes", is_flag=True, help="Erase what the filters find, without a preview.")
@json_option
@filter_options
def command(run: str | None, reason: str, yes: bool, as_json: bool, where: RunFilter) -> None:
    """Destroy for good the content and salts of runs, with their sessions, replays and findings.

    With filters, it lists what would go, and asks.
    """
    if (run is None) == (where == RunFilter()):
        raise click.UsageError("Give either --run, or filters such as --grep TEXT.")
    with Channel() as channel:
        runs = [find_run(channel, run)] if run is not None else _erasable(channel, where)
        if not runs and not as_json:
            say("No run that can still be erased fits. Nothing was erased.")
        if not runs or not (run or yes or _is_confirmed(channel, runs, as_json)):
            return
        for info in runs:
            erased = channel.call(requests.ContentErase(info.run_id, plain_text(reason)))
            if as_json:
                say_json({"run_id": info.run_id, "erased": erased})
                continue
            for each in erased:
                say(f"Erased run {each.run_id}: destroyed its {' and '.join(each.keys)} key.")
            if run and not erased:
                say(f"Run {info.run_id} had been erased already.")
    if not as_json:
        click.echo(_WHAT_STAYS)


def _erasable(channel: Channel, where: RunFilter) -> list[RunInfo]:
    """One run of each session, since the others go with it."""
    runs, covered = [], set[str]()
    for info in chosen_runs(channel, where):
        if info.run_id not in covered and "salt" not in info.erased and not info.log:
            runs.append(info)
            covered.update(channel.call(requests.ErasedWith(info.run_id)))
    return runs


def _is_confirmed(channel: Channel, runs: list[RunInfo], as_json: bool) -> bool:
    families = {run.run_id: channel.call(requests.ErasedWith(run.run_id)) for run in runs}
    if as_json:
        for run_id, family in families.items():
            say_json({"run_id": run_id, "erased": [], "would_erase": family})
        return False
    from hushtrail.reports.runs_table import run_lines
    from hushtrail.reports.terminal import print_lines

    run_ids = dict.fromkeys(run_id for family in families.values() for run_id in family)
    affected = [find_run(channel, run_id) for run_id in run_ids]
    add_titles(channel, affected)
    print_lines(run_lines(affected))
    say(f"This would erase the content of {counted(len(affected), 'run')}: whole sessions go.")
    if sys.stdin.isatty() and click.confirm("Erase it for good?"):
        return True
    say("Nothing was erased. To erase it without being asked, add --yes.")
    return False
