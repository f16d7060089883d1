"""hushtrail router: answer searches from a SearXNG instance."""

import click

from hushtrail.cli.output import say
from hushtrail.web.server import server_extra


@click.group("router")
def command() -> None:
    """Serve searches from a SearXNG instance, and record each session as a run."""


@command.command()
@click.option("--upstream", required=True, metavar="URL", help="The SearXNG instance.")
@click.option("--listen", default="127.0.0.1:8787", show_default=True, metavar="HOST:PORT")
@click.option("--timeout", type=click.FloatRange(0.01, 3600), default=20, metavar="SECONDS",
              help="How long to wait for SearXNG (20).")  # fmt: skip
def serve(upstream: str, listen: str, timeout: float) -> None:
    """Run the router in the foreground.

    Clients must show the key in HUSHTRAIL_ROUTER_KEY, or else the one made at the first start.
    """
    server_extra("the router")
    from hushtrail.search.router import server

    server.serve(upstream, listen, timeout, say)
