"""Serve one page on loopback, to the holder of its token.

A GET only ever returns that page, which is fixed. Whatever reaches the signer is a POST.
"""

import hmac
import ipaddress
import json
import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from hushtrail.errors import HushtrailError
from hushtrail.viewer.page import Page
from hushtrail.web import server

Api = Callable[[bytes], bytes]

MAX_BODY_BYTES = 64 * 1024
_LINGERING_READS = 16
_NO_TOKEN = "open the whole address that `hushtrail view` printed, with its token."
_STATUSES = {"bad_request": 400, "forbidden": 403, "not_found": 404}
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Viewer(ThreadingHTTPServer):
    def __init__(self, listen: str, page: Page, api: Api | None = None) -> None:
        listener = _listen_on_loopback(listen)
        super().__init__(listener.getsockname()[:2], _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.page, self.api = page, api
        self.token = secrets.token_urlsafe(32)
        origin = server.address_of(listener)
        self.address = f"{origin}/?token={self.token}"
        self.hosts = {urlsplit(origin).netloc, f"localhost:{listener.getsockname()[1]}"}

    def shutdown_request(self, request: Any) -> None:
        """Closing on an unread body would reset the connection, and lose the refusal."""
        with request, suppress(OSError):
            request.shutdown(socket.SHUT_WR)
            request.settimeout(1)
            for _ in range(_LINGERING_READS):
                if not request.recv(MAX_BODY_BYTES):
                    break

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The usual traceback could quote what was being shown."""
        error = sys.exception()
        if not isinstance(error, ConnectionError | TimeoutError):
            print(f"hushtrail: a request failed ({type(error).__name__}).", file=sys.stderr)


def _listen_on_loopback(address: str) -> socket.socket:
    host, port = server.host_and_port(address)
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback:
        raise HushtrailError(
            f"the viewer listens on loopback only, such as 127.0.0.1:{port}. "
            "From another machine, reach it through `ssh -L`.",
            "usage",
        )
    return server.listen(address)


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    timeout = 60

    def do_GET(self) -> None:
        self.close_connection = True  # as in `_refuse`, since no body is read
        path, _, query = self.path.partition("?")
        if self._admit(parse_qs(query).get("token", [""])[0], needs_origin=False):
            if path == "/":
                self._send(200, self.server.page.html, "text/html")
            else:
                self._refuse(404, "there is no such page.")

    def do_POST(self) -> None:
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self._admit(token, needs_origin=True):
            return
        length = self.headers.get("Content-Length", "")
        if self.path != "/api" or self.server.api is None:
            self._refuse(404, "there is no such page.")
        elif not length.isdecimal() or len(length) > 9 or int(length) > MAX_BODY_BYTES:
            self._refuse(413, f"a request must state its length, {MAX_BODY_BYTES} bytes at most.")
        else:
            try:
                self._send(200, self.server.api(self.rfile.read(int(length))), "application/json")
            except HushtrailError as error:
                self._refuse(_STATUSES.get(error.code, 503), str(error))

    def _admit(self, token: str, *, needs_origin: bool) -> bool:
        """Host stops a name that was rebound to loopback, and Origin stops other sites' pages."""
        host, origin = self.headers.get("Host", "").lower(), self.headers.get("Origin")
        if host not in self.server.hosts:
            self._refuse(403, "the viewer answers only under the address that it printed.")
        elif origin != f"http://{host}" and (needs_origin or origin is not None):
            self._refuse(403, "the viewer answers only its own page.")
        elif not hmac.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(403, _NO_TOKEN)
        else:
            return True
        return False

    def _refuse(self, status: int, message: str) -> None:
        self.close_connection = True  # an unread body must not pass for the next request
        if self.command == "POST":
            self._send(status, json.dumps({"error": message}).encode(), "application/json")
        else:
            self._send(status, f"Hushtrail: {message}\n".encode(), "text/plain")

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """The usual error page quotes the request."""
        self._refuse(code, f"{HTTPStatus(code).phrase.lower()}.")

    def _send(self, status: int, body: bytes, media_type: str) -> None:
        self.send_response_only(status)
        headers = _HEADERS | {
            "Content-Type": f"{media_type}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{self.server.page.policy}; frame-ancestors 'none'",
            "Connection": "close" if self.close_connection else "keep-alive",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A log of addresses would hold the token."""
