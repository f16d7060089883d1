from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

import click
import msgspec
from rich.cells import cell_len

from hushtrail.cli.filters import chosen_runs, filter_options
from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol.requests import RunFilter, RunInfo
from hushtrail.reports.usage import GROUPS, Counts, Response, Total, cost_of, responses, total_of
from hushtrail.reports.values import counted, words

_TITLES = ("INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "ESTIMATED COST")


@click.command("usage")
@click.option("--by", type=click.Choice(list(GROUPS), case_sensitive=False), help="A row for each.")
@json_option
@filter_options
def command(by: str | None, as_json: bool, where: RunFilter) -> None:
    """Total the tokens that runs used. Here --since and --until go by each response's time."""
    since, until, where.since = where.since, where.until, ""
    with Channel() as channel, counting("runs read") as progress:

        def runs() -> Iterator[RunInfo]:
            for count, run in enumerate(chosen_runs(channel, where)):
                progress(count)
                yield run

        found = [r for r in responses(channel, runs()) if since <= r.time < (until or "~")]
    groups: defaultdict[str, list[tuple[Response, Decimal | None]]] = defaultdict(list)
    with counting("responses priced") as progress:
        for count, response in enumerate(found):
            groups[GROUPS[by](response) if by else ""].append((response, cost_of(response)))
            progress(count)
    totals = {name: total_of(groups[name]) for name in sorted(groups)} if by else {}
    whole = total_of(each for group in groups.values() for each in group)
    if as_json and by:
        for name, total in totals.items():
            say_json({by: name or None, **msgspec.structs.asdict(total)})
    elif as_json:
        say_json(whole)
    elif found:
        _print_table(by or "", totals, whole)
    else:
        say("No tokens are recorded for those runs. Some agents do not report theirs.")


def _print_table(by: str, totals: dict[str, Total], whole: Total) -> None:
    named = [
        *((words(name) or "unknown", total) for name, total in totals.items()),
        ("total", whole),
    ]
    rows = [[by.upper(), *_TITLES], *([name, *_cells(total)] for name, total in named)]
    first, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        say("  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, cells, widths)]))
    say("Costs are estimates at list prices, and not what you were billed.")
    if whole.unpriced_responses:
        say(f"They leave out {counted(whole.unpriced_responses, 'response')} of unknown models.")


def _cells(total: Total) -> list[str]:
    cost = "-" if total.estimated_cost_usd is None else f"${total.estimated_cost_usd:,.2f}"
    return [*(f"{getattr(total, name):,}" for name in Counts._fields), cost]
