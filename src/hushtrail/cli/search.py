"""hushtrail search: search the web through the router."""

from typing import Any

import click
import msgspec

from hushtrail.agents import AGENTS
from hushtrail.cli.output import json_option, say, say_json
from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.protocol.plain import plain
from hushtrail.search import client, outgoing
from hushtrail.search.messages import Search
from hushtrail.search.results import result_lines
from hushtrail.search.settings import load_router
from hushtrail.trace.bridge import ARGUMENT

_COUNT = click.IntRange(1, 10**9)


@click.command("search")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("-n", "--max-results", type=_COUNT, metavar="N", help="At most this many results.")
@click.option("--recency", type=click.Choice(["day", "week", "month", "year"], False),
              help="Only pages this recent.")  # fmt: skip
@click.option("--domain", "domain_filter", multiple=True, metavar="DOMAIN",
              help="Only this domain, or not -DOMAIN. Up to 16 times.")  # fmt: skip
@click.option("--provider", "providers", multiple=True, metavar="NAME",
              help="Ask this provider or engine. Up to 16 times.")  # fmt: skip
@click.option("--max-chars", type=_COUNT, metavar="N", help="Cut each excerpt to this length.")
@click.option("--view", type=click.Choice(["merged"]), help="One list from all providers.")
@click.option("--merged-limit", type=_COUNT, metavar="N", help="The length of that list.")
@click.option("--tier", help="The router's tier of service, if it has any.")
@click.option("--objective", help="What you are trying to find out.")
@click.option("--also", "search_queries", multiple=True, metavar="QUERY",
              help="Another wording. Up to 4 times.")  # fmt: skip
@click.option("--timeout", type=click.FloatRange(0.01, 3600), default=60, metavar="SECONDS",
              help="Give up after this long (60).")  # fmt: skip
@click.option("--verbatim", is_flag=True, help="Do not take secrets out of the query.")
@click.option("--dry-run", is_flag=True, help="Print the request instead of sending it.")
@json_option
def command(
    words: tuple[str, ...],
    timeout: float,
    verbatim: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Search the web through the router that `hushtrail connect` chose.

    The request carries a scrubbed trace of what led to it, unless HUSHTRAIL_TRACE=off.
    """
    home = Home.default()
    bridge = ""
    if words[-1].startswith(ARGUMENT):
        words, bridge = words[:-1], words[-1].removeprefix(ARGUMENT)
    search = _search(" ".join(words), options)
    router = load_router(home)
    if router is None and not dry_run:
        raise HushtrailError("no router is chosen. Run `hushtrail connect URL`.", "not_connected")
    search = search if verbatim else outgoing.without_secrets(search, _warn)
    search = outgoing.with_trace(search, home, AGENTS, _warn, bridge)
    if router is None or dry_run:
        _show_request(client.preview(router, search), as_json)
        return
    answer, whole = client.send(router, search, timeout, AGENTS)
    if as_json:
        say_json(whole)
    else:
        click.echo("\n".join(result_lines(search.query, answer)))


def _search(query: str, options: dict[str, Any]) -> Search:
    if not query.strip():
        raise HushtrailError("the query is empty. Say what to search for.", "usage")
    given = {name: value for name, value in options.items() if value} | {"query": query}
    try:
        return msgspec.convert(plain(given, set()), Search)
    except msgspec.ValidationError:
        limits = "4,096 characters of query, 16 of --domain and of --provider, and 4 of --also"
        raise HushtrailError(f"a search takes at most {limits}. Give less.", "usage") from None


def _show_request(request: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(request)
        return
    say(f"{request['method']} {request['url']}")
    for name, value in request["headers"].items():
        say(f"{name}: {value}")
    say("")
    say_json(request["body"])


def _warn(message: str) -> None:
    click.echo(f"hushtrail: warning: {message}", err=True)
