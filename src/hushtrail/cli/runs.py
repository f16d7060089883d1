from collections import Counter

import click
import msgspec

from hushtrail.cli.filters import chosen_runs, filter_options
from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunFilter
from hushtrail.reports.history import add_titles
from hushtrail.reports.pages import held_calls

_SHOWN = 100
_CONSIDERED = 256  # an import records old runs after new ones


@click.command("runs")
@click.option("--all", "show_all", is_flag=True, help=f"Not only the last {_SHOWN}.")
@json_option
@filter_options
def command(show_all: bool, as_json: bool, where: RunFilter) -> None:
    """List the runs that fit every filter given, oldest first. With --json, all of them."""
    with Channel() as channel:
        held = Counter(call.run_id for call in held_calls(channel))
        show_all |= as_json
        runs = chosen_runs(channel, where, None if show_all else _CONSIDERED)
        if is_cut := not show_all and len(runs) > _SHOWN:
            runs = sorted(runs, key=lambda run: run.started)[-_SHOWN:]
        add_titles(channel, runs)
    if as_json:
        for run in runs:
            say_json(msgspec.structs.asdict(run) | {"held": held[run.run_id]})
    elif runs:
        from hushtrail.reports.runs_table import run_lines
        from hushtrail.reports.terminal import print_lines

        print_lines(run_lines(runs, held))
        if held:
            say("An agent is waiting. `hushtrail approvals list` shows how to answer it.")
        if is_cut:
            say(f"Only the latest {_SHOWN} are shown. `hushtrail runs --all` lists every run.")
    elif where == RunFilter():
        say("No runs yet. Run `hushtrail setup` and use your agent, or try `hushtrail demo`.")
    else:
        say("No run fits.")
        if where.rule:
            say("Check the rule's id with `hushtrail policy show`. For a rule that is newer than")
            say("the runs, use `hushtrail policy test FILE --rule ID`.")
        if where.grep:
            say("Content that has expired or was erased could not be searched.")
        if "@" in where.command:
            say("An e-mail address is kept only in the vault. Look for it with --grep.")
