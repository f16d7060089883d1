import json
from pathlib import Path

import click

from hushtrail.agents import AGENTS
from hushtrail.analysis.analyzer import ReviewOptions, analyze
from hushtrail.analysis.findings import SEVERITIES, Severity, rank
from hushtrail.analysis.sarif import sarif
from hushtrail.cli.output import counting, json_option, say_json
from hushtrail.client.channel import Channel
from hushtrail.home.version import installed_version
from hushtrail.reports.escaping import safe


@click.command("analyze")
@click.argument("run")
@click.option("--review", is_flag=True, help="Send a scrubbed copy to a model, for its opinion.")
@click.option("--review-url", metavar="URL", help="The model's endpoint, for --review.")
@click.option("--review-model", metavar="NAME", help="The model to ask for, for --review.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    help="Exit 1 if a finding is at least this grave.",
)
@click.option(
    "--sarif",
    "sarif_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the findings to this file, as SARIF.",
)
@json_option
def command(
    run: str,
    review: bool,
    review_url: str | None,
    review_model: str | None,
    fail_on: Severity | None,
    sarif_file: Path | None,
    as_json: bool,
) -> None:
    """Check whether the agent did what it said, and sign the findings into a run of their own."""
    if (review_url or review_model) and not review:
        raise click.UsageError("nothing is sent to a model without --review. Add it.")
    reviewing = ReviewOptions(review_url, review_model, _announce) if review else None
    with Channel() as channel, counting("records read") as progress:
        analysis = analyze(channel, run, AGENTS, reviewing, progress)
    if as_json:
        say_json(analysis)
    else:
        from hushtrail.analysis.layout import describe
        from hushtrail.reports.terminal import print_lines

        print_lines(describe(analysis))
    if sarif_file:
        sarif_file.write_text(json.dumps(sarif(analysis, installed_version()), indent=1) + "\n")
    if fail_on and any(rank(each.severity) >= rank(fail_on) for each in analysis.standing):
        raise SystemExit(1)


def _announce(line: str) -> None:
    click.echo(safe(line), err=True)
