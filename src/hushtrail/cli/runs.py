from collections import Counter

import click
import msgspec

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, held_calls, latest_runs

_SHOWN = 100


@click.command("runs")
@click.option("--all", "show_all", is_flag=True, help=f"Not only the last {_SHOWN}.")
@json_option
def command(show_all: bool, as_json: bool) -> None:
    """List the recorded runs, oldest first. With --json, all of them."""
    with Channel() as channel:
        held = Counter(call.run_id for call in held_calls(channel))
        if as_json:
            for run in all_runs(channel):
                say_json(msgspec.structs.asdict(run) | {"held": held[run.run_id]})
            return
        runs = list(all_runs(channel)) if show_all else latest_runs(channel)
    if not runs:
        say("No runs yet. Run `hushtrail setup` and use your agent, or try `hushtrail demo`.")
        return
    from hushtrail.reports.runs_table import run_lines
    from hushtrail.reports.terminal import print_lines

    is_cut = not show_all and len(runs) > _SHOWN
    shown = sorted(runs, key=lambda run: run.started)[-_SHOWN:] if is_cut else runs
    print_lines(run_lines(shown, held))
    if held:
        say("An agent is waiting. `hushtrail approvals list` shows how to answer it.")
    if is_cut:
        say(f"Only the latest {_SHOWN} are shown. `hushtrail runs --all` lists every run.")
