import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import httpx
import pytest
from click.testing import CliRunner

from hushtrail.cli import main
from hushtrail.search import router as router_package
from hushtrail.trace.ids import hashed
from tests.search.support import KEY, TOKEN, bridge, connect, routing, searxng, serving
from tests.support.sandbox import Sandbox, eventually


@pytest.fixture
def upstream():
    with serving(searxng) as server:
        yield server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("router"))
    with serving(searxng) as upstream, routing(box, upstream.url, "--timeout", "1") as router:
        router.box, router.upstream = box, upstream
        yield router
    box.kill_signer()


@pytest.fixture
def router(shared):
    """One router for the tests that need no ledger of their own."""
    shared.upstream.answer, shared.upstream.requests = searxng, []
    return shared


def post(router, body, path="/v1/search", key=KEY):
    content = body if isinstance(body, bytes) else json.dumps(body)
    headers = {"Authorization": f"Bearer {key}".encode()} if key else {}
    return httpx.post(
        router.url + path, content=content, headers=headers, trust_env=False, verify=False
    )


def hosts(router, **options):
    (candidate,) = post(router, {"query": "q", **options}).json()["candidates"]
    return [citation["url"].split("/")[2] for citation in candidate["citations"]]


def test_a_task_reads_as_a_run_that_can_be_verified_and_erased(box, upstream):
    with routing(box, upstream.url) as router:
        connect(box, router.url)
        first = box.cli("search", "sqlite wal checkpoint", env=bridge("The log grows.", seq=1))
        box.cli("search", "sqlite wal checkpoint starvation", env=bridge("Too broad.", seq=2))
        box.cli("search", "litestream", env=bridge("My part is backups.", subagent="a1"))
        box.cli("search", "busy timeout", env=bridge("Back to locks.", turn="p2", compactions=1))
        turn = {"session_id": hashed("s1"), "turn_id": "t", "final_text": "Close the reader."}
        assert post(router, turn | {"user_text": "Why so big?"}, "/v1/turns").status_code == 200
    assert "2. Docs.B.Example\n   https://docs.b.example/\n   About" in first.stdout

    (run,) = box.json("runs")
    assert (run["agent"], run["origin"]) == ("claude-code", "router")
    calls = box.events(of="tool.call")
    assert [call.get("agent_id") for call in calls] == [None, None, hashed("s1|a1"), None]
    assert ["reformulation" in call["description"] for call in calls] == [False, True, False, False]
    shown = box.cli("show", "last", "--content").stdout
    in_order = ["by a router", "The log grows.", "wal checkpoint", "A.Example", "Too broad.",
                "starvation", "Subagent", "backups.", "litestream", "compacted", "Back to locks.",
                "busy timeout", "Why so big?", "Close the reader."]  # fmt: skip
    rest = shown
    for words in in_order:
        _, found, rest = rest.partition(words)
        assert found, f"{words} is not in its place in:\n{shown}"

    box.cli("export", "last", "-o", "run.trail")
    box.cli("verify", "run.trail", code=3)
    assert b"The log grows" not in box.written(box.project / "run.trail")
    box.cli("signer", "content", "erase", "--run", "last")
    erased = box.cli("show", "last", "--content").stdout
    assert "erased" in erased and "The log grows" not in erased and "litestream" in erased


def test_what_arrives_is_scrubbed_again_and_only_the_query_goes_on(box, upstream):
    said = f"{TOKEN} ana@example.org /home/mwangi/app"
    fields = dict.fromkeys(("harness", "session_id", "turn_id", "window"), said)
    trace = {"v": 1, "history": [{"text": f"{said} musing"}], "host_meta": {"a": said}, **fields}
    turn = dict.fromkeys(("session_id", "turn_id", "final_text", "user_text", "status"), said)
    turn |= {"model": said, "steps": [{"kind": "assistant", "text": said, "name": said}]}
    box.configure("policy: full.yaml")
    (box.home.root / "full.yaml").write_text("content_capture: full\nreasoning_capture: true")
    with routing(box, upstream.url) as router:
        body = {"query": f"find {said}", "objective": said, "trace": trace}
        assert post(router, body).status_code == post(router, turn, "/v1/turns").status_code == 200
        assert said not in post(router, body | {"recency": said}).text
    (request,) = upstream.requests
    assert dict(parse_qsl(request.raw.decode())) == {"q": f"find {said}", "format": "json"}
    assert not {"authorization", "x-session-id"} & {name.lower() for name in request.headers}
    kept = box.written().decode(errors="replace") + box.cli("show", "last", "--content").stdout
    assert "musing" in kept and "find" not in router.log
    assert not any(word in kept + router.log for word in (TOKEN, "ana@", "mwangi", KEY))


def test_a_key_is_made_once_and_never_printed(box, upstream):
    path, key = box.home.keys / "router.key", None
    for _ in range(2):
        with routing(box, upstream.url, key="") as router:
            key = key or path.read_text().strip()
            assert post(router, {"query": "q"}, key=key).status_code == 200
        assert str(path) in router.log and key not in router.log
    assert path.stat().st_mode == 0o100600
    assert box.json("runs") == []  # a search without a trace is not recorded


def test_a_search_outlives_the_signer_and_leaves_a_gap(box, upstream):
    with routing(box, upstream.url) as router:
        box.kill_signer()
        box.configure("not: valid")
        assert post(router, {"query": "unsaid", "session_id": "s"}).status_code == 200
    assert "was not recorded" in router.log and "unsaid" not in router.log
    box.configure("idle_timeout_s: 1")
    eventually(
        lambda: "capture.gap" in box.cli("show", "hushtrail/signer", "--json", code=None).stdout
    )


def test_parallel_searches_and_nested_subagents_share_one_run(router):
    def search(session, parent=""):
        trace = {"v": 1, "harness": "opencode", "session_id": session, "parent_session_id": parent}
        return post(router, {"query": "q", "trace": trace | {"call_id": "same"}}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(search, ["top", "child"] * 3, ["", "top"] * 3)) == {200}
    search("grandchild", "child")
    (run,) = (run for run in router.box.json("runs") if run["agent"] == "opencode")
    results = router.box.events(run["run_id"], of="tool.result")
    assert [result["outcome"] for result in results] == ["ok"] * 7


@pytest.mark.parametrize("trace", [{"v": 2}, "text", {"v": 1, "history": 3}, [[[1]]]])
def test_a_bad_trace_does_not_spoil_the_search(router, trace):
    answer = post(router, {"query": "q", "session_id": "s9", "trace": trace}).json()
    assert answer["session"] == {"id": "s9"} and answer["candidates"][0]["citations"]


def test_options(router):
    assert hosts(router, max_results=2) == ["a.example", "docs.b.example"]
    assert hosts(router, domain_filter=["B.example"]) == ["docs.b.example"]
    assert hosts(router, domain_filter=["-b.example"]) == ["a.example", "notb.example"]
    assert hosts(router, domain_filter=["https://rare.example/"]) == ["rare.example"]
    options = {"view": "merged", "merged_limit": 1, "max_chars": 5, "recency": "day"}
    assert post(router, {"query": "q", **options}).json()["merged"] == [
        {"url": "https://a.example/", "title": "A.Example", "excerpt": "About", "best_rank": 1,
         "found_by": [{"provider": "brave", "rank": 1}]}
    ]  # fmt: skip
    assert b"time_range=day" in router.upstream.requests[-1].raw


def test_a_query_stays_text_to_searxng(router):
    assert post(router, {"query": "!!g a!=b :fr <3 <div> é&x=1"}).status_code == 200
    asked = dict(parse_qsl(router.upstream.requests[0].raw.decode()))
    assert asked["q"] == '"!!g" a!=b ":fr" "<3" <div> é&x=1'


@pytest.mark.parametrize("path", ["/v1/search", "/v1/turns"])
@pytest.mark.parametrize("key", ["", "wrong", KEY[:-1], "é"])
def test_only_the_key_opens_it(router, path, key):
    reply = post(router, {"query": "q"}, path, key)
    assert (reply.status_code, reply.json()["code"]) == (401, "unauthorized")
    assert not router.upstream.requests


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[" * 10**5, 400), ([], 422), ({}, 422), ({"query": " "}, 422),
     ({"query": 1}, 422), ({"query": "q" * 5000}, 422), (b" " * (2**20 + 1), 413)],
    ids=range(8),
)  # fmt: skip
def test_a_bad_request(router, body, status):
    reply = post(router, body)
    assert reply.status_code == status and set(reply.json()) == {"code", "error"}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: (403, b"Forbidden"), "search.formats"),
        (lambda _: (200, b"<html>"), "something other"),
        (lambda _: (200, {"results": [], "unresponsive_engines": [["a", "b"]]}), "engines failed"),
        (lambda _: (302, b"", {"Location": "/search"}), "redirect"),
        (lambda _: time.sleep(2) or (200, b""), "in time"),
    ],
)
def test_a_failing_upstream_is_refused_with_its_cause(router, answer, cause):
    router.upstream.answer = answer
    reply = post(router, {"query": "q"})
    assert reply.status_code in (502, 504) and cause in reply.json()["error"]
    assert len(router.upstream.requests) == 1


def test_a_failing_upstream_is_one_line_and_a_failed_call(router):
    router.upstream.answer = lambda _: (403, b"Forbidden")
    connect(router.box, router.url)
    said = router.box.cli("search", "q", code=1, env=bridge()).stderr
    assert "search.formats" in said and said.count("\n") == 1
    (run,) = (run for run in router.box.json("runs") if run["agent"] == "claude-code")
    assert router.box.events(run["run_id"], of="tool.result")[-1]["outcome"] == "failed"


def test_it_says_why_it_cannot_start(box, upstream, monkeypatch):
    def refusal(listen):
        arguments = ["router", "serve", "--upstream", upstream.url, "--listen", listen]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert done.exit_code and done.stderr.count("\n") == 1
        return done.stderr

    assert "HOST:PORT" in refusal("127.0.0.1:port")
    assert "in use" in refusal(upstream.url.removeprefix("http://"))
    monkeypatch.delattr(router_package, "server")
    monkeypatch.delitem(sys.modules, "hushtrail.search.router.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert ".[server]" in refusal("127.0.0.1:0")
