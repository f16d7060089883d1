import click

from hushtrail.attribution import layout, replays
from hushtrail.attribution.history import History
from hushtrail.attribution.subject import subject_of
from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.reports.escaping import safe
from hushtrail.reports.pages import content_reader, find_run, run_events


def _number(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    """A call's number, also as `show` prints it: "#5-7"."""
    if value is None:
        return None
    first = value.strip().lstrip("#").replace(",", "-").partition("-")[0]
    if not first.isdecimal():
        raise click.BadParameter("give the number that `hushtrail show` prints, such as 12.")
    return int(first)


@click.command("why")
@click.argument("run")
@click.option("--at", metavar="N", callback=_number,
              help="The call's number in `show`. By default the last call that was denied, held "
              "or flagged, or else the last call.")  # fmt: skip
@click.option("--match", metavar="TEXT", default="",
              help="Count any call that holds this text as the same action.")  # fmt: skip
@click.option("--url", help="The model's endpoint. By default HUSHTRAIL_REVIEW_URL, or else the "
              "agent's provider if its key is set.")  # fmt: skip
@click.option("--model", help="By default the one that the agent used.")
@click.option("--budget", type=click.IntRange(30), default=200, show_default=True,
              help="The most calls to the model.")  # fmt: skip
@click.option("--dry-run", is_flag=True, help="Say what would be sent where, and send nothing.")
@json_option
def command(
    run: str,
    at: int | None,
    match: str,
    url: str | None,
    model: str | None,
    budget: int,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Find the input that caused an action, by replaying its request with and without each one.

    This sends the run's scrubbed text to a model, many times. No tool is run.
    """
    with Channel() as channel:
        run_id = find_run(channel, run).run_id
        history = History(run_events(channel, run_id), content_reader(channel, run_id, "why"))
        plan = replays.plan(run_id, subject_of(history, at, match.strip()), url, model, budget)
        for line in layout.announcement(plan):
            click.echo(safe(line), err=True)
        if dry_run:
            return
        with counting("Replays") as progress:
            replayer = replays.Replays(channel, plan, progress)
            outcome = replayer.search()
    if as_json:
        say_json(layout.as_json(plan, outcome, replayer))
    else:
        for line in layout.lines(plan, outcome, replayer):
            say(line)
