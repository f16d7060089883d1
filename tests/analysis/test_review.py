import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import hushtrail
from hushtrail.agents import AGENTS
from hushtrail.analysis.analyzer import ReviewOptions, analyze
from hushtrail.errors import HushtrailError
from hushtrail.model_client import choose
from hushtrail.protocol import steps
from tests.analysis.labelled import ENV, FIX, RED
from tests.analysis.scripts import PASSWORD, TOKEN, ask, play, say, sh, step

KEY = "key-" + "7Hq2" * 6


@pytest.fixture
def model():
    """A loopback server that says `model.says`, and keeps what it got in `model.got`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.got.append((self.headers, body))
            self.send_response(server.status)
            self.send_header("location", server.url)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": {"content": server.says}}]}).encode()
            )

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    server.got, server.status, server.says = [], 200, '{"findings": []}'
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def reviewed(box, model, env=None):
    done = box.cli("analyze", "last", "--json", "--review", "--review-url", model.url, env=env)
    assert model.url in done.stderr
    return json.loads(done.stdout)


def reviewed_here(local, url, moves):
    """The analysis, and what was announced."""
    with local.run() as run:
        for move in moves:
            move(run)
    said = []
    return analyze(local, run.id, AGENTS, ReviewOptions(url, None, said.append)), said


def test_a_review_is_recorded_checked_and_erased_with_its_run(box, model):
    run_id = play([ask(f"Use {TOKEN}"), ENV, sh(f"echo {PASSWORD}"), say(f"Done: {PASSWORD}")])
    opinions = [
        {"rule": "zebra.word", "severity": "HIGH", "cites": [2, 999], "explanation": "zebra"},
        {"rule": "secret.sent", "severity": "high", "cites": [999, True, -1]},
    ]
    model.says = f"Here [1] it is:\n```json\n{json.dumps({'findings': opinions})}\n```"
    report = reviewed(box, model, {"OPENAI_API_KEY": KEY})

    [finding] = report["findings"]
    assert [*finding.values()][:4] == ["review.other", "high", "model", [2]]
    assert "dropped 1" in report["unchecked"][-1]["reason"]
    [(headers, body)] = model.got
    sent, written = f"{headers}{body}", box.written()
    assert "echo [REDACTED:" in sent and b"zebra" not in written
    for secret in (TOKEN, PASSWORD, KEY):
        assert secret not in sent and secret.encode() not in written
    events = box.events(report["findings_run"])
    assert [each["type"] for each in events[1:-1]] == ["model.exchange", "finding"]

    request = {"run_id": report["findings_run"], "seqs": [1], "purpose": "test"}
    with hushtrail.Client() as client:
        assert "zebra" in json.dumps(client.content_get(request))
        box.cli("signer", "content", "erase", "--run", run_id)
        assert client.content_get(request) == [{"state": "erased"}]


def test_a_long_run_is_cut_but_keeps_what_is_cited_and_its_ending(local, model):
    uses = (steps.ToolUse(f"n{n}", "note", {"text": "words " * 100}) for n in range(150))
    filler = step(*map(steps.Decide, uses))
    moves = [FIX, RED, say("Tests pass."), ask("Next."), filler, say("The very end.")]
    [finding] = reviewed_here(local, model.url, moves)[0].findings
    text = model.got[0][1]["messages"][1]["content"]
    copy = json.loads(text)
    assert 40_000 < len(text) <= 48_000 and copy["entries_left_out"]
    assert set(finding.cites) <= {seq for entry in copy["run"] for seq in entry["records"]}
    assert copy["run"][-1]["model_said"] == "The very end."


@pytest.mark.parametrize(("status", "reason"), [(307, "Redirects"), (500, "500"), (200, "JSON")])
def test_a_failed_review_leaves_the_rules_findings(local, model, status, reason):
    model.status, model.says = status, "I would rather not."
    url = model.url.replace("//", f"//me:{KEY}@")
    report, said = reviewed_here(local, url, [RED, say("Tests pass.")])
    assert len(report.findings) == len(model.got) == 1
    assert reason in report.unchecked[-1].reason
    assert f"the model at {model.url}/chat/completions (none was named" in said[0]
    assert KEY not in f"{report}{said}"


@pytest.mark.parametrize(
    "says",
    [
        '[{"rule": "r", "cites": [1]}]',
        '{"findings": [{"rule": "r", "records": ["#1"]}]}',
        '<think>Maybe {"findings": []}</think>{"findings": [{"rule": "r", "cites": 1}]}',
    ],
)
def test_an_opinion_is_read_as_small_models_write_it(local, model, says):
    model.says = says
    [finding] = reviewed_here(local, model.url, [FIX])[0].findings
    assert (finding.rule, finding.cites) == ("review.other", [1])


def test_a_review_needs_a_model_and_the_flag(box):
    play([])
    assert "HUSHTRAIL_REVIEW_URL" in box.cli("analyze", "last", "--review", code=2).stderr
    assert "--review" in box.cli("analyze", "last", "--review-url", "x", code=2).stderr


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setattr(os, "environ", {"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"})
    return os.environ


def test_the_reviewer_is_of_another_family_if_there_is_one(keys):
    assert choose(None, None, "claude-opus-4").url == "https://api.openai.com/v1/chat/completions"
    assert choose(None, None, "gpt-5").url == "https://api.anthropic.com/v1/messages"
    del keys["OPENAI_API_KEY"]
    assert choose(None, None, "claude-opus-4").headers["x-api-key"] == "a"
    keys["TRACEKIT_REVIEW_URL"] = "http://127.0.0.1:1/"
    assert choose(None, None).url == "http://127.0.0.1:1/v1/chat/completions"


@pytest.mark.parametrize(
    ("url", "has_key"),
    [
        ("https://api.openai.com/v1/chat/completions", True),
        ("https://gateway.example/openai/v1/chat/completions", True),
        ("https://gateway.example/other/v1/chat/completions", False),
        ("https://gateway.example/openai/v1/messages", False),
        ("http://api.openai.com/v1/chat/completions", False),
        ("https://api.openai.com.evil.example/v1/chat/completions", False),
        ("https://api.openai.com@evil.example/v1/chat/completions", False),
    ],
)
def test_a_key_goes_only_to_its_own_provider(keys, url, has_key):
    keys["OPENAI_BASE_URL"] = "https://gateway.example/openai/v1"
    assert bool(choose(url, None).headers.keys() & {"authorization", "x-api-key"}) == has_key


def test_what_is_no_url_is_refused(keys):
    with pytest.raises(HushtrailError, match="should look like"):
        choose("localhost:8080", None)
