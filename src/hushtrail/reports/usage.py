"""Total the tokens that runs used, and estimate their cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

import msgspec

from hushtrail.client.channel import Channel
from hushtrail.evidence.events import AnyEvent, ModelExchange
from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.pages import run_events
from hushtrail.reports.values import local_time


class Counts(NamedTuple):
    """No token is in two of them. The output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class Response(NamedTuple):
    run: RunInfo
    model: str
    time: str
    counts: Counts


class Total(msgspec.Struct):
    responses: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    estimated_cost_usd: float | None = None  # of the responses that have a price
    unpriced_responses: int = 0


GROUPS: dict[str, Callable[[Response], str]] = {
    "model": lambda response: response.model,
    "project": lambda response: response.run.cwd or response.run.repo or "",
    "agent": lambda response: response.run.agent,
    "day": lambda response: f"{time:%Y-%m-%d}" if (time := local_time(response.time)) else "",
}


def responses(channel: Channel, runs: Iterable[RunInfo]) -> list[Response]:
    """Each once, under the first run that has it, however many lines and runs repeat it."""
    found: dict[object, Response] = {}
    for run in runs:
        for key, response in _responses_in(run, run_events(channel, run.run_id)):
            first = found.setdefault(key, response)  # a later line can have a fuller count
            found[key] = first._replace(counts=Counts(*map(max, first.counts, response.counts)))
    return [response for response in found.values() if any(response.counts)]


def _responses_in(run: RunInfo, events: Iterable[AnyEvent]) -> Iterator[tuple[object, Response]]:
    model, exchanged = "", Counter[tuple[int, int, int]]()
    stated: defaultdict[object, list[Response]] = defaultdict(list)
    for event in events:
        data, place = event.data, (run.run_id, event.run_seq)
        model = data.model or model
        if isinstance(data, ModelExchange):
            counts = _counts_of(data)
            exchanged[_request_size(counts)] += 1
            yield place, Response(run, model, event.happened_at, counts)
        elif tokens := data.tokens:
            counts = Counts(tokens.input, tokens.output, tokens.cache_read, tokens.cache_write)
            stated[tokens.response or place].append(Response(run, model, event.happened_at, counts))
    for key, lines in stated.items():
        if exchanged[size := _request_size(lines[-1].counts)]:  # the gateway saw it too
            exchanged[size] -= 1
        else:
            yield from ((key, response) for response in lines)


def _request_size(counts: Counts) -> tuple[int, int, int]:
    return counts.input_tokens, counts.cache_read_tokens, counts.cache_write_tokens


def _counts_of(exchange: ModelExchange) -> Counts:
    """An exchange keeps its provider's own counts, which overlap in different ways."""
    usage = exchange.usage
    given = (
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_tokens,
        usage.cache_write_tokens,
    )
    read, written, cached, stored = (max(0, count or 0) for count in given)
    if exchange.provider != "anthropic":
        read = max(0, read - cached)
    if exchange.provider == "google":
        written += max(0, usage.reasoning_tokens or 0)
    return Counts(read, written, cached, stored)


def total_of(group: Iterable[tuple[Response, Decimal | None]]) -> Total:
    total, costs = Total(), []
    for response, cost in group:
        total.responses += 1
        for name, count in response.counts._asdict().items():
            setattr(total, name, getattr(total, name) + count)
        costs += [] if cost is None else [cost]
    total.unpriced_responses = total.responses - len(costs)
    total.estimated_cost_usd = round(float(sum(costs)), 6) if costs else None
    return total


def cost_of(response: Response) -> Decimal | None:
    """At the list prices of its day, from the package's own data: nothing is fetched."""
    import genai_prices  # it takes a second to load

    counts = response.counts._asdict()
    counts["input_tokens"] = sum(_request_size(response.counts))
    try:
        model, time = response.model.rpartition("/")[2], local_time(response.time)
        usage = genai_prices.Usage(**counts)
        return genai_prices.calc_price(usage, model, genai_request_timestamp=time).total_price
    except (LookupError, ValueError):
        return None
