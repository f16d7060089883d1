"""What the caller and the provider see."""

import gzip
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import zstandard

from tests.gateway.provider import HANG_UP, KEY, events, kept, runs
from tests.models.samples import GEMINI, MESSAGES, RESPONSES
from tests.support.sandbox import eventually

REASONS = RESPONSES._replace(request=RESPONSES.request | {"reasoning": {"effort": "low"}})


def test_each_chunk_arrives_before_the_next_is_sent(box, provider, gateway):
    chunks = MESSAGES.chunks()
    gates = [threading.Event() for _ in chunks]
    provider.will([part for pair in zip(chunks, gates, strict=True) for part in pair])
    with gateway.stream(MESSAGES) as response:
        arriving = response.iter_raw()
        for chunk, gate in zip(chunks, gates, strict=True):
            got = b""
            while len(got) < len(chunk):
                got += next(arriving)
            assert got == chunk
            if chunk is chunks[-1]:  # a caller may stop here, with the connection still open
                assert len(events(box, "model.exchange")) == 1
            gate.set()
        assert list(arriving) == []


def test_an_error_reaches_the_caller_as_it_is_and_the_record_without_the_key(box, provider, start):
    gateway = start(env=box.policy("extends: default\ncontent_capture: full\n"))
    body = json.dumps({"error": f"too many for {KEY} and other-plain-words"}).encode()
    provider.will(body, 429, {"retry-after": "7", "set-cookie": "from-the-provider"})
    response = gateway.post(GEMINI, params={"key": "other-plain-words"})
    assert (response.status_code, response.content) == (429, body)
    assert response.headers["retry-after"] == "7"
    assert len(response.headers.get_list("date")) == 1
    [seen] = provider.seen
    assert (seen.target, seen.headers["x-api-key"]) == (f"{GEMINI.path}?key=other-plain-words", KEY)
    [exchange] = events(box, "model.exchange")
    assert (exchange["status"], exchange["model"]) == (429, "m")
    assert kept(box)[0]["response"] == '{"error": "too many for X and X"}'.replace(
        "X", "[REDACTED:header]"
    )
    assert "HTTP 429" in box.cli("show", "last").stdout
    written = gateway.stop().encode() + box.written()
    assert b"plain-words" not in written and b"from-the-provider" not in written


def test_a_stream_that_either_side_cuts_is_recorded_as_far_as_it_went(box, provider, gateway):
    start, gate = MESSAGES.chunks()[:4], threading.Event()
    provider.will([*start, HANG_UP])
    provider.will([*start, gate])
    with pytest.raises(httpx.RemoteProtocolError):
        gateway.post(MESSAGES)
    with gateway.stream(MESSAGES) as response:
        next(line for line in response.iter_lines() if "thinking_delta" in line)
    eventually(lambda: len(events(box, "model.exchange")) == 2)
    gate.set()
    assert [each["cut"] for each in events(box, "model.exchange")] == ["provider", "caller"]
    assert [each["response"]["content"][0]["thinking"] for each in kept(box)] == ["I should "] * 2
    assert "cut by the caller" in box.cli("show", "last").stdout


def test_compressed_bodies_go_through_as_they_are(box, provider, gateway):
    answer = gzip.compress(json.dumps(RESPONSES.response).encode())
    asked = zstandard.compress(json.dumps(RESPONSES.request).encode())
    provider.will(answer, headers={"content-encoding": "gzip"})
    headers = {"content-encoding": "zstd", "accept-encoding": "br, gzip"}
    with gateway.http.stream("POST", RESPONSES.path, content=asked, headers=headers) as response:
        assert b"".join(response.iter_raw()) == answer
    assert (provider.seen[0].body, provider.seen[0].headers["accept-encoding"]) == (asked, "gzip")
    assert (kept(box)[0]["request"]["model"], kept(box)[0]["response"]["id"]) == ("m", "resp_1")

    asked = zstandard.compress(json.dumps(REASONS.request).encode())
    gateway.http.post(RESPONSES.path, content=asked, headers=headers)
    assert json.loads(provider.seen[1].body)["reasoning"] == {"effort": "low", "summary": "auto"}
    assert "content-encoding" not in provider.seen[1].headers


def test_a_large_request_is_recorded_and_one_past_the_limit_is_a_gap(box, provider, gateway):
    provider.will(MESSAGES.response)
    for megabytes in (20, 65):
        body = b'{"messages":[{"role":"user","content":"%s"}]}' % (
            b"some words" * megabytes * 104858
        )
        assert gateway.http.post(MESSAGES.path, content=body).json() == MESSAGES.response
        assert provider.seen[-1].body == body
    gateway.stop()
    assert [each["request"]["size"] // 2**20 for each in events(box, "model.exchange")] == [20]
    assert [gap["reason"] for gap in events(box, "capture.gap")] == ["too_large"]


def test_other_paths_pass_through_to_the_upstream_alone(box, provider, start):
    gateway = start(upstream=f"{provider.url}/base/")
    provider.will(b"moved", 307, {"location": f"{provider.url}/elsewhere"})
    targets = ["/v1/models?after=a%2Fb", "//twice/v1/files", "/v1/messages/count_tokens"]
    for method, target in zip(["GET", "GET", "POST"], targets, strict=True):
        response = gateway.http.request(
            method, gateway.url + target, content=b"x" * (method == "POST")
        )
        assert (response.status_code, response.text) == (307, "moved")
    assert [seen.target for seen in provider.seen] == [f"/base{target}" for target in targets]
    assert "transfer-encoding" not in provider.seen[0].headers
    with httpx.Client(proxy=gateway.url) as as_proxy:
        assert as_proxy.get(f"{provider.url}/v1/models").status_code == 400
    assert (len(provider.seen), runs(box)) == (3, [])


def test_an_upstream_that_does_not_answer_is_a_502(box, start):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        response = start(upstream=f"http://127.0.0.1:{unlistening.getsockname()[1]}").post(MESSAGES)
    assert response.status_code == 502 and "Check --upstream" in response.json()["error"]["message"]
    [exchange] = events(box, "model.exchange")
    assert exchange["cut"] == "provider" and "status" not in exchange


def test_a_provider_that_refuses_to_show_reasoning_gets_the_callers_own_request(
    box, provider, gateway
):
    provider.will({"error": {"param": "reasoning.summary"}}, 400)
    provider.will(RESPONSES.response)
    response = gateway.post(REASONS)
    assert response.json() == RESPONSES.response
    asked = REASONS.request | {"reasoning": {"effort": "low", "summary": "auto"}}
    assert json.loads(provider.seen[0].body) == asked
    assert provider.seen[1].body == response.request.content
    assert [each["request"]["reasoning"] for each in kept(box)] == [{"effort": "low"}]


@pytest.mark.parametrize("how", ["flag", "file"])
def test_show_reasoning_can_be_turned_off(box, provider, start, how):
    box.home.create()
    (box.home.root / "gateway.yaml").write_text(f"\ufeffshow_reasoning: {how == 'flag'}\r\n")
    provider.will(RESPONSES.response)
    response = start(*["--no-show-reasoning"] * (how == "flag")).post(REASONS)
    assert provider.seen[0].body == response.request.content


def test_many_streams_are_open_at_once(box, provider, gateway):
    gate, count = threading.Event(), 120
    provider.will([*MESSAGES.chunks()[:3], gate, *MESSAGES.chunks()[3:]])
    limits = httpx.Limits(max_connections=None)
    with httpx.Client(limits=limits, timeout=60) as http, ThreadPoolExecutor(count) as pool:
        answers = pool.map(lambda _: http.post(gateway.url + MESSAGES.path, json={}), range(count))
        eventually(lambda: len(provider.seen) == count)
        gate.set()
        assert {answer.content for answer in answers} == {b"".join(MESSAGES.chunks())}
    gateway.stop()
    assert (len(runs(box)), len(events(box, "model.exchange"))) == (1, count)


@pytest.mark.parametrize("upstream", ["example.invalid", f"http://me:{KEY}@127.0.0.1:1"])
def test_a_bad_upstream_is_named_but_not_quoted(box, upstream):
    said = box.cli("gateway", "serve", "--upstream", upstream, code=2).stderr
    assert "--upstream takes" in said and KEY not in said


def test_stopping_the_gateway_records_an_open_stream_and_ends_the_run(box, provider, gateway):
    gate = threading.Event()
    provider.will([*MESSAGES.chunks()[:4], gate])
    with httpx.stream("POST", gateway.url + MESSAGES.path, json={}, timeout=60):
        gateway.stop()
    gate.set()
    assert [each["cut"] for each in events(box, "model.exchange")] == ["gateway"]
    assert events(box)[-1]["type"] == "run.final"


def test_a_websocket_is_refused_with_the_status_that_makes_codex_fall_back(gateway):
    upgrade = {"connection": "Upgrade", "upgrade": "WebSocket"}
    assert gateway.http.get("/v1/responses", headers=upgrade).status_code == 426
