import sys
import time
from contextlib import suppress

import click

from hushtrail.analysis.reviewer.service import Reviewer, gateway
from hushtrail.cli.output import complain, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.reports.escaping import safe

_POLL_SECONDS = 1


@click.command("reviewer")
@click.option("--tenant", "tenants", multiple=True, required=True,
              help='A tenant whose calls the model may see; locally, "default".')  # fmt: skip
@click.option("--url", help="Your gateway's address. By default HUSHTRAIL_REVIEW_URL, "
              "ANTHROPIC_BASE_URL or OPENAI_BASE_URL.")  # fmt: skip
@click.option("--model", help="The model to ask.")
@click.option("--timeout", type=click.FloatRange(0, 3600, min_open=True), default=60,
              show_default=True, help="Seconds to wait for the model.")  # fmt: skip
@click.option("--once", is_flag=True, help="Review the calls that are held now, and exit.")
@json_option
def command(
    tenants: tuple[str, ...],
    url: str | None,
    model: str | None,
    timeout: float,
    once: bool,
    as_json: bool,
) -> None:
    """Let a model answer held calls, within the bounds under `approvals.agents` in the policy.

    Any doubt, error or timeout leaves the call to a person.
    """
    endpoint = gateway(url, model)
    whose = f"Held calls of {', '.join(tenants)}"
    click.echo(safe(f"{whose} go, scrubbed, to {endpoint.described}"), err=True)
    with Channel(start=False) as channel, suppress(KeyboardInterrupt):
        reviewer = Reviewer(channel, endpoint, tenants, timeout)
        _review(reviewer, as_json)
        if not once:
            _keep_reviewing(reviewer, as_json)


def _keep_reviewing(reviewer: Reviewer, as_json: bool) -> None:
    """Outlast a restart of the signer, and complain once for each outage."""
    is_away = False
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            _review(reviewer, as_json)
            is_away = False
        except HushtrailError as error:
            if not is_away:
                complain(error)
            is_away = True


def _review(reviewer: Reviewer, as_json: bool) -> None:
    for review in reviewer.review_new():
        if as_json:
            say_json(review)
            sys.stdout.flush()
        else:
            outcome = "left to a person" if review.outcome == "left" else review.outcome
            say(f"{review.id}  {review.tool}  run {review.run_id[:12]}  {outcome}: {review.reason}")
