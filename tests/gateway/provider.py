"""A provider on loopback that answers as a test tells it to, and what tests ask of the record."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from hushtrail.client.channel import Channel
from hushtrail.protocol import requests
from hushtrail.reports.pages import all_runs, run_records
from tests.support.programs import ROOT

KEY = "plain-words-for-a-key"  # of no shape that the scrub knows
HANG_UP = object()


class Seen(NamedTuple):
    method: str
    target: str
    headers: Any
    body: bytes


class Provider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self._answers = [], []

    def will(self, body, status=200, headers=None):
        """Queue an answer; the last one repeats.

        A list is a stream: chunks, events to wait for, and perhaps HANG_UP.
        """
        kind = "text/event-stream" if isinstance(body, list) else "application/json"
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        self._answers.append((status, {"content-type": kind} | (headers or {}), body))

    def answer_to(self, seen):
        self.seen.append(seen)
        return self._answers[min(len(self.seen), len(self._answers)) - 1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, self.requestline.split()[1], self.headers, sent)
        status, headers, body = self.server.answer_to(seen)
        self.send_response(status)
        is_stream = isinstance(body, list)
        framing = {"transfer-encoding": "chunked"} if is_stream else {"content-length": len(body)}
        for name, value in (headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [*body, b""] if is_stream else [body]:
            if chunk is HANG_UP:
                self.close_connection = True
                return
            if isinstance(chunk, threading.Event):
                chunk.wait(60)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk) if is_stream else chunk)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.02,), daemon=True).start()
        yield provider
        provider.shutdown()


@contextmanager
def scripted(folder, script):
    """The rig's mock model, which plays a script. Gives its URL."""
    path = folder / "script.json"
    path.write_text(json.dumps(script))
    command = [sys.executable, ROOT / "tests/rig/mock_model.py", "--script", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as mock:
        try:
            yield mock.stdout.readline().strip()
        finally:
            mock.terminate()


def runs(box):
    with Channel(box.home) as channel:
        return [run for run in all_runs(channel) if run.origin != "signer"]


def events(box, of=None, run=None):
    """The events of a run, by default the last, or the data of those of one type."""
    with Channel(box.home) as channel:
        run_id = channel.call(requests.Resolve(run or "last")).run_id
        found = [record["event"] for record in run_records(channel, run_id)]
    return [event["data"] for event in found if event["type"] == of] if of else found


def kept(box, of="model.exchange"):
    """What the vault has for the last run's records of one type."""
    found = [event for event in events(box) if event["type"] == of]
    request = requests.ContentGet(found[0]["run_id"], [e["run_seq"] for e in found], "test")
    with Channel(box.home) as channel:
        return [item.get("content", item) for item in channel.call(request)]


def verified(box, run="last"):
    """The exit code with which a run's bundle verifies."""
    bundle = box.folder / "run.trail"
    bundle.unlink(missing_ok=True)
    box.cli("export", run, "-o", bundle)
    return box.cli("verify", bundle, code=None).returncode


def break_signer(box):
    """Kill it, and keep another from starting. Returns the way to mend that."""
    store = box.home.store.parent
    box.kill_signer()
    aside = store.rename(store.with_name("aside"))
    store.write_text("not a folder")
    return lambda: (store.unlink(), aside.rename(store))
