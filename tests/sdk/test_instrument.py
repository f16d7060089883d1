import asyncio
import gzip
import inspect
import json
import os
import signal
import subprocess
import sys
import threading

import httpx
import httpx2
import pytest

import hushtrail
from hushtrail.client import control, fail_mode
from tests.gateway.provider import HANG_UP, KEY, break_signer, events, kept, runs, verified
from tests.models.samples import CHAT, MESSAGES, SAMPLES, SECRET, name_of, scrubbed
from tests.sdk.lazy import Lazy
from tests.support.sandbox import eventually

anthropic = Lazy("anthropic")
genai = Lazy("google.genai")
openai = Lazy("openai")


def call(sample, url, *, stream=False, is_async=False):
    """Make the sample's request through its official SDK."""
    options = {"api_key": KEY, "max_retries": 0}
    if sample.api == "generateContent":
        client = genai.Client(api_key=KEY, http_options={"base_url": url})
        models = client.aio.models if is_async else client.models
        method = models.generate_content_stream if stream else models.generate_content
        return client, method(model="m", contents=f"Is {SECRET} mine?")
    if sample.api == "messages":
        client = (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(
            base_url=url, **options
        )
        return client, client.messages.create(**sample.request, stream=stream)
    client = (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=f"{url}/v1", **options)
    resource = client.responses if sample.api == "responses" else client.chat.completions
    return client, resource.create(**sample.request, stream=stream)


def answer(sample, url, stream=False, is_async=False):
    """All that the caller gets."""
    _client, pending = call(sample, url, stream=stream, is_async=is_async)

    async def awaited():
        got = await pending
        return [item async for item in got] if stream else [got]

    items = (
        asyncio.run(awaited()) if inspect.isawaitable(pending) else pending if stream else [pending]
    )
    return [item.model_dump(exclude={"sdk_http_response"}, warnings=False) for item in items]


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_each_sdk_is_recorded_sync_and_async_streamed_or_not(box, provider, run, sample):
    expected = {}
    for stream in (False, True):
        provider.will(sample.chunks() if stream else sample.response)
        expected[stream] = answer(sample, provider.url, stream)
    hushtrail.instrument()
    ways = [(stream, is_async) for stream in (False, True) for is_async in (False, True)]
    for count, (stream, is_async) in enumerate(ways, 1):
        provider.will(sample.chunks() if stream else sample.response)
        assert answer(sample, provider.url, stream, is_async) == expected[stream]
        exchanges = events(box, "model.exchange", run.id)
        assert (len(exchanges), exchanges[-1]["streamed"]) == (count, stream)
        assert (exchanges[-1]["via"], exchanges[-1].get("cut")) == ("instrument", None)
        sent = json.loads(provider.seen[-1].body)
        assert kept(box)[-1] == scrubbed({"request": sent, "response": sample.response})
    assert KEY.encode() not in box.written() and SECRET[4:14].encode() not in box.written()


def test_twice_records_once_and_undoing_ends_its_own_run(box, provider):
    provider.will(
        gzip.compress(json.dumps(MESSAGES.response).encode()), 200, {"content-encoding": "gzip"}
    )
    send, client = httpx2.Client.send, anthropic.Anthropic(base_url=provider.url, api_key=KEY)
    hushtrail.instrument()
    hushtrail.instrument()
    raw = client.messages.with_raw_response.create(**MESSAGES.request)
    assert raw.parse().id == "msg_1" and raw.elapsed.total_seconds() > 0
    httpx.post(f"{provider.url}/survey/responses", json={})
    hushtrail.uninstrument()
    client.messages.create(**MESSAGES.request)
    assert httpx2.Client.send is send
    assert [event["type"] for event in events(box)] == ["run.start", "model.exchange", "run.final"]
    assert kept(box)[0]["response"] == scrubbed(MESSAGES.response)


def test_an_error_is_the_sdks_own_and_is_recorded_without_the_key(box, provider, run):
    provider.will({"error": {"message": f"{KEY} is too fast"}}, 429, {"retry-after": "7"})
    hushtrail.instrument()
    with pytest.raises(openai.RateLimitError) as raised:
        answer(CHAT, provider.url)
    assert raised.value.response.headers["retry-after"] == "7"
    assert [each["status"] for each in events(box, "model.exchange")] == [429]
    assert "is too fast" in kept(box)[0]["response"] and KEY.encode() not in box.written()


def test_a_stream_that_is_cut_closed_or_forgotten_is_marked(box, provider):
    start, gate = MESSAGES.chunks()[:4], threading.Event()
    provider.will([*start, HANG_UP])
    provider.will([*start, gate])
    hushtrail.instrument()
    client = anthropic.Anthropic(base_url=provider.url, api_key=KEY, max_retries=0)
    with hushtrail.Client() as signer, signer.run("test"):
        with pytest.raises(anthropic.APIConnectionError):
            answer(MESSAGES, provider.url, stream=True)
        with client.messages.stream(**MESSAGES.request) as stream:
            next(event for event in stream if event.type == "thinking")
        forgotten = client.messages.create(**MESSAGES.request, stream=True)
        next(event for event in forgotten if event.type == "content_block_delta")
    gate.set()
    list(forgotten)
    assert [each["cut"] for each in events(box, "model.exchange")] == [
        "provider",
        "caller",
        "caller",
    ]
    assert [each["response"]["content"][0]["thinking"] for each in kept(box)] == ["I should "] * 3
    assert len(runs(box)) == 1


def test_each_task_records_to_its_own_run(box, provider):
    provider.will(CHAT.response)
    hushtrail.instrument()

    async def work(client, count):
        async with client.run(f"agent-{count}") as run:
            for _ in range(count):
                await call(CHAT, provider.url, is_async=True)[1]
        return run.id

    async def both():
        async with hushtrail.AsyncClient() as client:
            return await asyncio.gather(work(client, 1), work(client, 2))

    assert [len(events(box, "model.exchange", run_id)) for run_id in asyncio.run(both())] == [1, 2]


def test_a_step_that_a_run_could_not_record_is_signed_as_a_gap(box):
    with hushtrail.Client() as client, client.run("test") as run:
        mend = break_signer(box)
        with pytest.raises(hushtrail.HushtrailError):
            run.prompt("Go on.")
        mend()
    assert [event["type"] for event in events(box)] == ["run.start", "capture.gap", "run.final"]


@pytest.mark.parametrize("mode", ["open", "closed"])
def test_an_outage_follows_fail_mode_and_is_signed_as_a_gap(box, provider, mode):
    box.configure(f"fail_mode: {mode}")
    provider.will(CHAT.response)
    hushtrail.instrument()
    with hushtrail.Client() as client, client.run("test"):
        mend = break_signer(box)
        if mode == "open":
            assert answer(CHAT, provider.url)[0]["id"] == "chat_1"
        else:
            with pytest.raises((hushtrail.HushtrailError, openai.APIConnectionError)) as raised:
                answer(CHAT, provider.url)
            assert "fail_mode is closed" in f"{raised.value} {raised.value.__cause__}"
        mend()
    assert len(provider.seen) == (mode == "open")
    assert [event["type"] for event in events(box)] == ["run.start", "capture.gap", "run.final"]


def test_a_signer_that_hangs_does_not_hold_the_answer_back(box, provider, run, monkeypatch):
    monkeypatch.setattr(fail_mode, "_PATIENCE_SECONDS", 0.1)
    provider.will(CHAT.response)
    hushtrail.instrument()
    pid = control.status(box.home).pid
    os.kill(pid, signal.SIGSTOP)
    try:
        assert answer(CHAT, provider.url)[0]["id"] == "chat_1"
    finally:
        os.kill(pid, signal.SIGCONT)
    assert len(eventually(lambda: events(box, "model.exchange"))) == 1


PROGRAM = """
import multiprocessing, os, signal, sys, hushtrail
hushtrail.instrument()
work = hushtrail.tool(lambda: 1)
work()
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
work()
if sys.argv[1] == "terminated":
    os.kill(os.getpid(), signal.SIGTERM)
"""


@pytest.mark.parametrize(("reason", "code"), [("ended", 0), ("terminated", -signal.SIGTERM)])
def test_a_process_and_its_worker_each_end_their_own_run(box, reason, code):
    done = subprocess.run([sys.executable, "-c", PROGRAM, reason], env=box.env, capture_output=True)
    assert (done.returncode, done.stderr) == (code, b"")
    parent, worker = runs(box)
    assert (parent.calls, worker.calls, bool(worker.ended)) == (2, 1, True)
    assert events(box, "run.final", parent.run_id) == [{"reason": reason}]
    assert verified(box, parent.run_id) == 0


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_a_task_that_is_cancelled_is_recorded_as_cut_by_the_caller(box, provider, run, sample):
    gate = threading.Event()
    provider.will([*sample.chunks()[:3], gate])
    hushtrail.instrument()

    async def read():
        _client, pending = call(sample, provider.url, stream=True, is_async=True)
        async for _ in await pending:
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(read())
    gate.set()
    assert [each["cut"] for each in events(box, "model.exchange")] == ["caller"]
