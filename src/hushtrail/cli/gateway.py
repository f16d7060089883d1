"""hushtrail gateway: record model calls through a proxy."""

import click

from hushtrail.agents import AGENTS
from hushtrail.cli.output import say
from hushtrail.web.server import server_extra


@click.group("gateway")
def command() -> None:
    """Record model calls through a proxy in front of a provider."""


@command.command()
@click.option("--upstream", required=True, metavar="URL",
              help="The provider, such as https://api.anthropic.com.")  # fmt: skip
@click.option("--listen", default="127.0.0.1:8788", show_default=True, metavar="HOST:PORT")
@click.option("--show-reasoning/--no-show-reasoning", default=None,
              help="Ask the provider to show reasoning that a request hides. On, unless "
              "gateway.yaml in the home has show_reasoning: false.")  # fmt: skip
def serve(upstream: str, listen: str, show_reasoning: bool | None) -> None:
    """Run the gateway in the foreground, and point your agent's base URL at it.

    It records calls to Anthropic Messages, OpenAI Chat Completions and Responses, and Gemini.
    Everything else passes through.
    """
    server_extra("the gateway")
    from hushtrail.gateway import server

    server.serve(upstream, listen, show_reasoning, AGENTS, say)
