"""Ask SearXNG. It is given the query and its options, and never the trace."""

import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from msgspec import Struct

from hushtrail.search.messages import Answer, Candidate, Citation, Finder, Merged, Search
from hushtrail.search.remote import Server
from hushtrail.trace.text import read_json

_DEFAULT_RESULTS = 10
_HEADERS = {
    "Content-Type": "application/x-www-form-urlencoded",
    "Accept": "application/json",
    "User-Agent": "hushtrail-router",
}
_ADVICE = {
    403: "Add json to search.formats in its settings.yml.",
    429: "Turn its limiter off, or let this router's address pass it.",
}
# To SearXNG such a word picks engines, a language or a timeout, and `!!name` is a redirect.
_DIRECTIVE = re.compile(r"(?<!\S)(?:[!:]|<(?=\d))\S*")


class _Result(Struct):
    url: str = ""
    title: str = ""
    content: str = ""
    engines: list[str] = []
    publishedDate: str = ""


class _Page(Struct):
    results: list[_Result]
    answers: list[Any] = []
    unresponsive_engines: list[Any] = []


def ask(upstream: str, search: Search, request_id: str, seconds: float) -> Answer:
    server = Server("SearXNG", f"{upstream}/search")
    deadline = time.monotonic() + seconds
    query = _DIRECTIVE.sub(r'"\g<0>"', search.query)
    page = _fetch(server, query, search, deadline)
    results = _within_domains(page.results, search.domain_filter)
    if not results and (wanted := _domains(search.domain_filter)[0]):
        # SearXNG has no domain filter, but most of its engines understand this.
        sites = " OR ".join(f"site:{domain}" for domain in wanted)
        page = _fetch(server, f"{query} {sites}", search, deadline)
        results = _within_domains(page.results, search.domain_filter)
    return _answer(search, request_id, results[: search.max_results or _DEFAULT_RESULTS], page)


def _fetch(server: Server, query: str, search: Search, deadline: float) -> _Page:
    options = {"time_range": search.recency, "engines": ",".join(search.providers)}
    form = {"q": query, "format": "json"} | {k: value for k, value in options.items() if value}
    reply = server.post(_HEADERS, urlencode(form).encode(), deadline)
    if reply.status != 200:
        advice = _ADVICE.get(reply.status, "Check --upstream, and its log.")
        raise server.failure(f"answered HTTP {reply.status}. {advice}")
    try:
        page = read_json(reply.body, _Page)
    except ValueError:
        raise server.failure(
            "answered with something other than results. Check --upstream."
        ) from None
    if page.unresponsive_engines and not page.results and not page.answers:
        count = len(page.unresponsive_engines)
        raise server.failure(f"found nothing, and {count} of its engines failed. Try again later.")
    return page


def _domains(domain_filter: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The domains that are wanted, and those that a leading minus bars."""
    names = [name.strip().lower() for name in domain_filter]
    wanted = [_host(name) for name in names if not name.startswith("-")]
    barred = [_host(name[1:]) for name in names if name.startswith("-")]
    return [*filter(None, wanted)], [*filter(None, barred)]


def _host(address: str) -> str:
    with suppress(ValueError):
        host = urlsplit(address if "//" in address else f"//{address}").hostname
        return "".join((host or "").split()).strip("*.")
    return ""


def _within_domains(results: list[_Result], domain_filter: tuple[str, ...]) -> list[_Result]:
    wanted, barred = _domains(domain_filter)

    def is_in(result: _Result, domains: list[str]) -> bool:
        return any(f".{_host(result.url)}".endswith(f".{domain}") for domain in domains)

    return [
        r for r in results if r.url and not is_in(r, barred) and (not wanted or is_in(r, wanted))
    ]


def _answer(search: Search, request_id: str, results: list[_Result], page: _Page) -> Answer:
    citations, merged = [], []
    for rank, result in enumerate(results, 1):
        snippet = result.content[: search.max_chars or None]
        finders = [Finder(engine, rank) for engine in result.engines or ["searxng"]]
        citations.append(Citation(result.url, result.title, snippet, rank))
        merged.append(
            Merged(result.url, result.title, snippet, result.publishedDate, rank, finders)
        )
    direct = (each.get("answer") if isinstance(each, dict) else each for each in page.answers)
    said = "\n".join(each for each in direct if isinstance(each, str))
    candidate = Candidate("searxng", "search", "ok", said, citations)
    shown = merged[: search.merged_limit or None] if search.view == "merged" else []
    return Answer(request_id, search.query, 0, [candidate], shown)
