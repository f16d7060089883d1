"""Servers on loopback: one that answers as it is told, a SearXNG look-alike, and our router."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

from hushtrail.agents.registry import DIALECTS
from hushtrail.trace.envelope import Entry, build, encode
from hushtrail.trace.ids import Ids
from hushtrail.trace.text import Machine

KEY = "router-" + "k3y" * 6
TOKEN = "ghp_" + "a1B2" * 9
CITATION = {"url": "https://a.example/1", "title": "One", "snippet": "First.", "rank": 1}
ANSWER = {"request_id": "r1", "chosen": 0, "candidates": [{"citations": [CITATION]}], "usage": {}}


@contextmanager
def serving(answer):
    """`answer(request)` gives (status, body, headers); a body is JSON, bytes or an iterator."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"]))
            request = SimpleNamespace(path=self.path, headers=self.headers, raw=raw)
            server.requests.append(request)
            status, body, *headers = server.answer(request)
            body = json.dumps(body).encode() if isinstance(body, dict | list) else body
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def searxng(request):
    """As SearXNG's documentation and source describe POST /search."""
    form = dict(parse_qsl(request.raw.decode()))
    if request.path != "/search" or "q" not in form:
        return 400, {"error": "No query"}
    if any(word.startswith("!!") for word in form["q"].split()):
        return 302, b"", {"Location": "/elsewhere"}
    if form.get("format") != "json":
        return 200, b"<html></html>"
    hosts = ["a.example", "docs.b.example", "notb.example"]
    hosts += ["rare.example"] * ("site:rare.example" in form["q"])
    results = [
        {"url": f"https://{host}/", "title": host.title(), "content": f"About {host}.",
         "engine": "brave", "engines": ["brave"], "score": 1.0, "publishedDate": None}
        for host in hosts
    ]  # fmt: skip
    results.insert(1, {"url": None, "title": "No address", "content": None})
    return 200, {"query": form["q"], "results": results, "answers": [], "unresponsive_engines": []}


@contextmanager
def routing(box, upstream, *options, key=KEY):
    """Run `hushtrail router serve`. Afterwards `log` has all that it printed."""
    command = ["router", "serve", "--upstream", upstream, "--listen", "127.0.0.1:0", *options]
    with subprocess.Popen(
        [sys.executable, "-m", "hushtrail", *command],
        env=box.env | {"HUSHTRAIL_ROUTER_KEY": key},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        first = process.stdout.readline()
        router = SimpleNamespace(url=first.split()[-1], log=first)
        try:
            assert router.url.startswith("http://"), first
            yield router
        finally:
            process.terminate()
            router.log += process.stdout.read()


def connect(box, url, *options):
    return box.cli("connect", url, *options, env={"HUSHTRAIL_ROUTER_KEY": KEY})


def bridge(text="", *, turn="p1", subagent=None, **options):
    ids = Ids(DIALECTS["claude-code"].descriptor, "s1", turn, "c1", subagent)
    return {"HUSHTRAIL_TRACE_BRIDGE": encode(build(ids, Machine(), [Entry(text=text)], **options))}
