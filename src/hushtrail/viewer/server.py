"""Serve one page on loopback, to the holder of its token.

A GET only ever returns that page, which is fixed. Whatever reaches the signer is a POST.
Other users can read a browser's command line, so it has only a ticket, good for one cookie.
"""

import hmac
import ipaddress
import json
import os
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
_OWN_USERS = (0, os.getuid()) if sys.platform != "win32" else ()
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
        self._origin, self._tickets = origin, list[str]()
        # Cookies go to every port of a host, so this one is tied to a path that nobody can guess.
        self.cookie = f"hushtrail={secrets.token_urlsafe(32)}"
        self.cookie_path = f"/{secrets.token_urlsafe(16)}/"
        self.hosts = {urlsplit(origin).netloc, f"localhost:{listener.getsockname()[1]}"}

    def address_for_once(self) -> str:
        self._tickets.append(ticket := secrets.token_urlsafe(32))
        return f"{self._origin}/?ticket={ticket}"

    def redeem(self, ticket: str) -> bool:
        for each in list(self._tickets):
            if _is_same(ticket, each):
                with suppress(ValueError):  # another request was quicker
                    self._tickets.remove(each)
                    return True
        return False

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


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_another_users(connection: socket.socket) -> bool:
    """Linux tells who owns the other end, so there nobody can take a ticket before the browser.

    Root may be forwarding for the user, as under WSL, and could read the token anyway.
    """
    ports = [f"{end[1]:04X}" for end in (connection.getpeername(), connection.getsockname())]
    for table in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/net/{table}", encoding="ascii") as lines:
            for fields in map(str.split, lines):
                if [end[-4:] for end in fields[1:3]] == ports and int(fields[7]) not in _OWN_USERS:
                    return True
    return False


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    timeout = 60

    def do_GET(self) -> None:
        self.close_connection = True  # as in `_refuse`, since no body is read
        path, _, query = self.path.partition("?")
        fields = {name: values[0] for name, values in parse_qs(query).items()}
        if not self._is_from_own_page(needs_origin=False):
            return
        if "ticket" in fields:
            self._trade(fields["ticket"])
        elif self._admit(fields.get("token", "")):
            if path in ("/", self.server.cookie_path):
                self._send(200, self.server.page.html, "text/html")
            else:
                self._refuse(404, "there is no such page.")

    def _trade(self, ticket: str) -> None:
        viewer = self.server
        if _is_another_users(self.connection) or not viewer.redeem(ticket):
            self._refuse(403, f"that address is good only once. Now {_NO_TOKEN}")
            return
        cookie = f"{viewer.cookie}; Path={viewer.cookie_path}; HttpOnly; SameSite=Strict"
        self._send(303, b"", "text/plain", {"Location": viewer.cookie_path, "Set-Cookie": cookie})

    def do_POST(self) -> None:
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (self._is_from_own_page(needs_origin=True) and self._admit(token)):
            return
        length = self.headers.get("Content-Length", "")
        if self.path not in ("/api", f"{self.server.cookie_path}api") or self.server.api is None:
            self._refuse(404, "there is no such page.")
        elif not length.isdecimal() or len(length) > 9 or int(length) > MAX_BODY_BYTES:
            self._refuse(413, f"a request must state its length, {MAX_BODY_BYTES} bytes at most.")
        else:
            try:
                self._send(200, self.server.api(self.rfile.read(int(length))), "application/json")
            except HushtrailError as error:
                self._refuse(_STATUSES.get(error.code, 503), str(error))

    def _admit(self, token: str) -> bool:
        cookies = map(str.strip, self.headers.get("Cookie", "").split(";"))
        has_cookie = any(_is_same(cookie, self.server.cookie) for cookie in cookies)
        if has_cookie or _is_same(token, self.server.token):
            return True
        self._refuse(403, _NO_TOKEN)
        return False

    def _is_from_own_page(self, *, needs_origin: bool) -> bool:
        """Host stops a name that was rebound to loopback, and Origin stops other sites' pages."""
        host, origin = self.headers.get("Host", "").lower(), self.headers.get("Origin")
        if host not in self.server.hosts:
            self._refuse(403, "the viewer answers only under the address that it printed.")
        elif origin != f"http://{host}" and (needs_origin or origin is not None):
            self._refuse(403, "the viewer answers only its own page.")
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

    def _send(
        self, status: int, body: bytes, media_type: str, more: dict[str, str] | None = None
    ) -> None:
        self.send_response_only(status)
        headers = _HEADERS | {
            "Content-Type": f"{media_type}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{self.server.page.policy}; frame-ancestors 'none'",
            "Connection": "close" if self.close_connection else "keep-alive",
        }
        for name, value in (headers | (more or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A log of addresses would hold the token."""
