"""What the signer's HTTPS door refuses, and what it tells an operator."""

import asyncio
import os
import re
import socket

import msgspec
import pytest

import hushtrail
from hushtrail.daemon.web import peer
from hushtrail.daemon.web.listener import HttpsListener
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config
from hushtrail.protocol import requests, steps, wire
from hushtrail.scrub import scrub
from hushtrail.transport.link import MAX_FRAME


def body(request, ticket=None):
    return wire.encode_request(ticket or wire.Ticket(os.urandom(16)), request)


def head(token, *lines):
    lines = ["POST /v1/call HTTP/1.1", "Host: a", f"Authorization: Bearer {token}", *lines]
    return "\r\n".join([*lines, "", ""]).encode()


def reply_to(company, data):
    with company.dial() as connection:
        connection.sendall(data)
        return connection.recv(65536)


def start(company, token):
    request = requests.Start("bot")
    return wire.decode_answer(request, company.ask("POST", "/v1/call", body(request), token)[1])


def test_refusals_come_before_the_body(running):
    token = running.token()
    cases = {
        head("wrong", "Content-Length: 1000000"): 401,
        head(token, f"Content-Length: {MAX_FRAME + 1}"): 413,
        head(token, "Transfer-Encoding: chunked"): 411,
        head(token, "Content-Length: 9", "Expect: 100-continue"): 100,
        head(token, "X: " + "x" * 20_000)[:-4]: 431,
        b"GET /v1/call HTTP/1.1\r\nHost: a\r\n\r\n": 405,
        b"GET /other HTTP/1.1\r\nHost: a\r\n\r\n": 404,
        b"HEAD /healthz HTTP/1.1\r\nHost: a\r\n\r\n": 200,
        b"GET /healthz HTTP/1.0\r\n\r\n": 200,
        b"hello\r\n\r\n": 400,
    }
    assert [int(reply_to(running, data).split()[1]) for data in cases] == list(cases.values())


def test_a_refusal_reaches_a_caller_that_is_still_sending(running):
    status, _, headers = running.ask("POST", "/v1/call", bytes(8_000_000))
    assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_tenant_over_its_limit_gets_429_and_others_go_on(running):
    slow, request = running.token("hasty", "slow"), requests.Start("bot")
    replies = [running.ask("POST", "/v1/call", body(request), slow) for _ in range(2)]
    assert [reply[0] for reply in replies] == [200, 429]
    assert b"over its limit" in replies[1][1] and replies[1][2]["Retry-After"]
    assert start(running, running.token()).run_id


def test_an_attempt_that_arrives_after_its_retry_is_not_recorded_again(running):
    token = running.token("late")
    run_id = start(running, token).run_id
    report, ticket = requests.Report(run_id, [steps.Prompt("once")]), os.urandom(16)
    for is_retry in (True, False):
        sent = body(report, wire.Ticket(ticket, is_retry))
        assert running.ask("POST", "/v1/call", sent, token)[0] == 200
    assert len(running.events(run_id, of="user.prompt")) == 1


def test_no_answer_metric_or_log_line_holds_a_secret_or_a_name(company):
    secret, tenant = "ghp_" + os.urandom(18).hex(), "tenant" + os.urandom(4).hex()
    token = company.start().token("holder", tenant)
    run_id = start(company, token).run_id
    call = steps.ToolUse("c1", "Bash", {"command": f"echo {secret}"})
    bodies = [
        body(requests.Report(run_id, [steps.Decide(call), steps.Prompt(secret)], secret, secret)),
        body(requests.Report(secret, [])),
        body(requests.Resolve(secret)),
        body(requests.ContentGet(run_id, [1], secret)),
        body(requests.AnswerApproval(secret, True)),
        msgspec.msgpack.encode([[b"1"], {"type": secret}]),
        msgspec.msgpack.encode([[b"1"], {"type": "Start", "agent": "a", "facts": {secret: 1}}]),
        secret.encode(),
    ]
    replies = [company.ask("POST", "/v1/call", each, token) for each in bodies]
    replies += [company.ask("POST", f"/v1/call?{secret}", b"", secret)]
    replies += [company.ask(secret, f"/{secret}"), company.ask("GET", "/metrics")]
    said = repr([(text, headers.items()) for _, text, headers in replies]).encode()
    said += reply_to(company, f"{secret}\r\n\r\n".encode()) + reply_to(company, head(token, secret))
    with socket.create_connection(("127.0.0.1", company.port)) as plain:
        plain.sendall(head(token))
        assert not plain.recv(100).startswith(b"HTTP")
    company.process.terminate()
    assert company.process.wait() == 0
    log = company.log.read_bytes()
    assert b"401 unauthorized" in log and b"TLS handshake failed" in log
    for word in (secret, token, tenant, "Traceback"):
        assert word.encode() not in said + log
    assert secret.encode() not in company.written() and token.encode() not in company.written()


def test_metrics_are_in_prometheus_form_and_count_what_happened(running):
    name, token = 'hushtrail_requests_total{request="Report",status="200"}', running.token()
    before = running.metrics()
    report = requests.Report(start(running, token).run_id, [steps.Prompt("hi")])
    running.ask("POST", "/v1/call", body(report), token)
    after = running.metrics()
    assert after[name] == before.get(name, 0) + 1 and after["hushtrail_store_up"] == 1
    histogram = "hushtrail_report_duration_seconds"
    assert after[f'{histogram}_bucket{{le="+Inf"}}'] == after[f"{histogram}_count"] == after[name]
    line = r'# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[\w.+]+",?)+\})? [\d.]+'
    text = running.ask("GET", "/metrics")[1].decode()
    assert text.endswith("\n") and all(re.fullmatch(line, each) for each in text.splitlines())


@pytest.mark.parametrize("stage", ["handshake", "head", "body"])
def test_a_stalled_peer_is_dropped(company, monkeypatch, stage):
    def stall():
        if stage == "handshake":
            connection = socket.create_connection(("127.0.0.1", company.port), timeout=30)
        else:
            connection, data = company.dial(), head(company.token(), "Content-Length: 9")
            connection.sendall(data if stage == "body" else data[:-4])
        with connection:
            return connection.recv(100)[:12]

    async def serve():
        https = HttpsListener(company.home, load_config(company.home, dev=False), "127.0.0.1:0")
        company.address = https.open(signer=None, answer=None)
        return await asyncio.to_thread(stall)

    monkeypatch.setattr(peer, "STALL_SECONDS", 0.5)
    assert asyncio.run(serve()) == (b"HTTP/1.1 408" if stage == "body" else b"")


@pytest.mark.parametrize("address", ["0.0.0.0:8443", "[::]:8443", "signer.example:8443"])
def test_plain_http_is_refused_off_loopback_before_anything_is_bound(box, address):
    with pytest.raises(HushtrailError, match="loopback only"):
        HttpsListener(box.home, load_config(box.home, dev=False), address)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("tls: {cert: missing.pem}", "No such file"),
        ("tls: {cert: signer.yaml}", "PEM certificate"),
        ("tls: {cert: a.pem, client_ca: ca.pem}", "need both"),
    ],
)
def test_a_mistake_in_tls_is_named(box, settings, cause):
    box.configure(f"listen: 127.0.0.1:0\n{settings}")
    assert cause in box.cli("signer", "serve", code=1).stderr


def test_a_token_is_shown_once_kept_hashed_and_known_to_the_scrub(box):
    token = box.cli("signer", "token", "create", "ci", "--grant", "approve").stdout.strip()
    assert scrub(f"use {token} now").text == "use [REDACTED:hushtrail_token] now"
    (file,) = (box.home.keys / "tokens").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600 and token[-64:].encode() not in box.written()
    (listed,) = box.json("signer", "token", "list")
    assert (listed["name"], listed["tenant"], listed["grants"]) == ("ci", "default", ["approve"])
    assert token[-64:] not in str(listed)


def test_revoking_by_name_stays_within_one_tenant(company):
    kept, *gone = company.token("ci", "south"), company.token("ci"), company.token("ci")
    with pytest.raises(HushtrailError, match="more than one tenant"):
        company.tokens.revoke("ci")
    assert [token.tenant for token in company.tokens.revoke(kept)] == ["south"]
    assert len(company.tokens.revoke("ci")) == 2
    assert [company.tokens.find(token.encode()) for token in gone] == [None, None]


def test_plain_http_is_served_on_loopback(company, use):
    company.configure("")
    use(company.start().access(company.token()))
    assert company.address.startswith("http://127.0.0.1:")
    with hushtrail.Client() as client, client.run("bot") as run:
        run.prompt("hello")
    assert len(company.events(of="user.prompt")) == 1


def test_values_that_no_client_of_ours_sends_leave_the_ledger_whole(running):
    token = running.token("odd")
    run_id = start(running, token).run_id
    for value in (b"\xff", float("nan"), {1: 2}, msgspec.msgpack.Ext(5, b"x"), 2**64 - 1):
        decide = steps.Decide(steps.ToolUse(os.urandom(4).hex(), "Bash", {"command": value}))
        recorder = requests.Recorder(("relative/\0", "/", "["), -1)
        report = requests.Report(run_id, [steps.Prompt(value), decide], recorder=recorder)
        assert running.ask("POST", "/v1/call", body(report), token)[0] in (200, 400, 500)
    assert running.ask("GET", "/healthz")[0] == 200
    running.cli("verify", "--ledger", code=3)
