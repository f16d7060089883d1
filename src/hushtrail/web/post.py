"""One POST, bounded in time and size, with no header but those given, and to one origin."""

import errno
import functools
import importlib
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.web.addresses import is_loopback

if TYPE_CHECKING:
    import httpx

REDIRECTS = (301, 302, 307, 308)  # those that keep the request as it is


class NoReply(HushtrailError):
    """The message completes "the server ...". It is our own, since a library's could quote data."""

    def __init__(self, message: str, code: str, cause: str = "", is_barred: bool = False) -> None:
        super().__init__(message, code)
        self.cause = cause  # in the system's words, or the name of a library's error
        self.is_barred = is_barred  # the system would not let this process connect


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class _Limits(NamedTuple):
    seconds: float
    mebibytes: int = 1
    redirects: int = 0


def post(
    url: str,
    headers: Mapping[str, str],
    body: bytes,
    seconds: float,
    *,
    mebibytes: int = 1,
    redirects: int = 0,
) -> Reply:
    """A redirect that is one too many, or to another origin, is the reply. Raises NoReply."""
    importlib.import_module("httpx")  # not in the server's time
    with closing(_Exchange(url, headers, body, _Limits(seconds, mebibytes, redirects))) as exchange:
        try:
            return exchange.reply.result(seconds)
        except TimeoutError:
            raise _late(seconds) from None


async def post_async(url: str, headers: Mapping[str, str], body: bytes, seconds: float) -> Reply:
    """The same, for a loop that has calls to answer meanwhile."""
    import asyncio  # a command that only blocks should not wait for it to load

    with closing(_Exchange(url, headers, body, _Limits(seconds))) as exchange:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(exchange.reply), seconds)
        except TimeoutError:
            raise _late(seconds) from None


class _Exchange:
    """It has a thread of its own: httpx's timeouts are for each read, and a server can drip."""

    def __init__(self, url: str, headers: Mapping[str, str], body: bytes, limits: _Limits) -> None:
        self.reply: Future[Reply] = Future()
        self.reply.set_running_or_notify_cancel()
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds
        self._sockets: list[socket.socket] = []
        self._is_closed = False
        self._lock = threading.Lock()
        threading.Thread(target=self._work, args=(url, headers, body), daemon=True).start()

    def close(self) -> None:
        """Hang up, which ends the thread."""
        with self._lock:
            self._is_closed = True
            while self._sockets:
                with self._sockets.pop() as each, suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def _work(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        try:
            self.reply.set_result(self._send(url, headers, body))
        except Exception as error:
            self.reply.set_exception(_explained(error, self._limits.seconds))

    def _send(self, address: str, headers: Mapping[str, str], body: bytes) -> Reply:
        import httpx

        url, redirects_left = httpx.URL(address), self._limits.redirects
        timeout = httpx.Timeout(max(0.001, self._deadline - time.monotonic()))
        extensions = {"timeout": timeout.as_dict(), "trace": self._keep_socket}
        with httpx.Client(
            verify=_certificates() if url.scheme == "https" else False,
            trust_env=not is_loopback(url.host),  # a proxy would take it off this machine
        ) as client:
            while True:
                request = httpx.Request(
                    "POST", url, headers=headers, content=body, extensions=extensions
                )
                with closing(client.send(request, stream=True)) as response:
                    to = response.next_request if response.status_code in REDIRECTS else None
                    if not (redirects_left and to and _origin(to.url) == _origin(url)):
                        return Reply(response.status_code, response.headers, self._read(response))
                url, redirects_left = to.url, redirects_left - 1

    def _keep_socket(self, event: str, info: dict[str, Any]) -> None:
        """A duplicate, since TLS takes the socket over and the other thread may close it."""
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                self._sockets.append(info["return_value"].get_extra_info("socket").dup())
            if self._is_closed:
                self.close()

    def _read(self, response: "httpx.Response") -> bytes:
        body, mebibytes = bytearray(), self._limits.mebibytes
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > mebibytes << 20:
                raise NoReply(f"answered with more than {mebibytes} MiB", "too_large")
        return bytes(body)


def _origin(url: "httpx.URL") -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


@functools.cache
def _certificates() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


def _late(seconds: float) -> NoReply:
    return NoReply(f"did not answer within {seconds:g} s", "timeout")


def _explained(error: Exception, seconds: float) -> NoReply:
    import httpx

    if isinstance(error, NoReply):
        return error
    if isinstance(error, httpx.TimeoutException):
        return _late(seconds)
    root: BaseException = error
    while not isinstance(root, OSError) and (earlier := root.__cause__ or root.__context__):
        root = earlier
    name = type(error).__name__
    is_barred = isinstance(root, OSError) and root.errno in (errno.EPERM, errno.EACCES)
    if isinstance(error, httpx.ConnectError):
        if isinstance(root, ssl.SSLError):
            return NoReply("failed the TLS handshake (see SSL_CERT_FILE)", "tls", root.reason)
        cause = isinstance(root, OSError) and root.strerror
        return NoReply("cannot be reached", "unreachable", cause or "no connection", is_barred)
    if isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError):
        return NoReply("dropped the connection", "dropped", name, is_barred)
    return NoReply(f"could not be asked ({name})", "failed", name, is_barred)
