"""The gateway beside a bare httpx and Starlette pass-through, in front of one mock provider."""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from starlette.routing import Route

from bench.rows import Row
from bench.scratch import COMMAND, scratch
from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, run_records
from hushtrail.web import server

AGAINST = "a bare pass-through"
PATH = "/v1/messages"
CALLS = 150
STREAMS = 100
DELTAS = 500


def request(kilobytes: int, deltas: int) -> bytes:
    """One that hides its reasoning, so that the gateway has to change it."""
    messages = [{"role": "user", "content": "Look at the failing test. " * 39}] * kilobytes
    body = {"max_tokens": deltas, "thinking": {"type": "adaptive"}, "messages": messages}
    return json.dumps(body | {"model": "m", "stream": True}).encode()


def event(kind: str, **members: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n".encode()


def provider() -> Starlette:
    async def stream(deltas: int):
        yield event("message_start", message={"model": "m"})
        yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for _ in range(deltas):
            await asyncio.sleep(0.005)
            yield event("content_block_delta", index=0, delta={"text": "and a few words "})
        yield event("message_stop")

    async def answer(asked):
        deltas = int(re.search(rb'"max_tokens": ?(\d+)', await asked.body())[1])
        return StreamingResponse(stream(deltas), media_type="text/event-stream")

    return Starlette(routes=[Route(PATH, answer, methods=["POST"])])


def bare(upstream: str) -> Starlette:
    client = httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_connections=None))

    async def forward(asked):
        sent = client.build_request("POST", upstream + PATH, content=await asked.body())
        response = await client.send(sent, stream=True)
        close = BackgroundTask(response.aclose)
        return StreamingResponse(response.aiter_raw(), response.status_code, background=close)

    return Starlette(routes=[Route(PATH, forward, methods=["POST"])])


@contextmanager
def started(*command: str) -> Iterator[tuple[str, int]]:
    """Give a server's address and its process id."""
    root = Path(__file__).parents[1]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process.pid
        finally:
            process.terminate()
            process.communicate()


def first_byte_ms(urls: list[str], body: bytes) -> list[float]:
    """Medians, with the servers taking turns."""
    times: dict[str, list[float]] = {url: [] for url in urls}
    with httpx.Client(timeout=60) as client:
        for url in urls * CALLS:
            start = time.perf_counter()
            with client.stream("POST", url + PATH, content=body) as response:
                chunks = response.iter_raw()
                next(chunks)
                times[url].append((time.perf_counter() - start) * 1000)
                list(chunks)
    return [statistics.median(each) for each in times.values()]


async def stream_at_once(url: str) -> None:
    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(timeout=120, limits=limits) as client:
        calls = (client.post(url + PATH, content=request(50, DELTAS)) for _ in range(STREAMS))
        for response in await asyncio.gather(*calls):
            if response.content.count(b"a few words") != DELTAS:
                raise SystemExit("bench: a stream did not arrive whole")


def peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def require_recorded(count: int) -> None:
    with Channel() as channel:
        records = (r for run in all_runs(channel) for r in run_records(channel, run.run_id))
        found = sum(record["event"]["type"] == "model.exchange" for record in records)
    if found != count:
        raise SystemExit(f"bench: {count} calls were made, but {found} were recorded")


def run() -> Iterator[Row]:
    this = (sys.executable, "-m", "bench.gateway")
    with scratch(vault=True), ExitStack() as stack:
        upstream, _ = stack.enter_context(started(*this))
        serve = ("gateway", "serve", "--upstream", upstream, "--listen", "127.0.0.1:0")
        servers = [
            stack.enter_context(started(*c)) for c in ((*COMMAND, *serve), (*this, upstream))
        ]
        urls = [url for url, _ in servers]
        small = first_byte_ms(urls, request(1, 1))
        for url in urls:
            asyncio.run(stream_at_once(url))
        peaks = [peak_megabytes(pid) for _, pid in servers]
        large = first_byte_ms(urls, request(400, 1))
        require_recorded(2 * CALLS + STREAMS)
    yield Row("gateway: first byte, 1 kB request", *small, "ms", AGAINST, "<= 2")
    yield Row("gateway: first byte, 400 kB request", *large, "ms", AGAINST, "<= 2")
    yield Row(f"gateway: peak memory, {STREAMS} streams at once", *peaks, "MB", AGAINST, "<= 2")


if __name__ == "__main__":  # the provider or, given its address, the pass-through
    with server.listen("127.0.0.1:0") as listener:
        print(server.address_of(listener), flush=True)
        server.run(bare(sys.argv[1]) if sys.argv[1:] else provider(), listener)
