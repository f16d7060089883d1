"""One POST, bounded in time and size, that never leaves its origin."""

import errno
import functools
import os
import queue
import ssl
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from hushtrail.errors import HushtrailError
from hushtrail.web.addresses import is_loopback

MAX_ANSWER_BYTES = 32 * 1024 * 1024

_REDIRECTS = (301, 302, 307, 308)
_FORBIDDEN = (errno.EPERM, errno.EACCES)


class Reply(NamedTuple):
    status: int
    request_id: str
    body: bytes


class Server(NamedTuple):
    role: str  # what errors call it
    url: str

    def failure(self, what: str, code: str = "bad_answer") -> HushtrailError:
        address = urlsplit(self.url).netloc.rpartition("@")[2]
        return HushtrailError(f"{self.role} at {address} {what}", code)


def post(
    server: Server, headers: Mapping[str, str], body: bytes, deadline: float, redirects: int = 0
) -> Reply:
    """Raises HushtrailError, in our own words: a library's could quote a header or the body."""
    outcome: queue.SimpleQueue[Reply | Exception] = queue.SimpleQueue()

    def work() -> None:
        try:
            outcome.put(_exchange(server, headers, body, deadline, redirects))
        except Exception as error:
            outcome.put(error)

    # httpx's timeouts are for each read, so a server that drips bytes would outlast them all.
    threading.Thread(target=work, daemon=True).start()
    try:
        reply = outcome.get(timeout=max(0, deadline - time.monotonic()))
    except queue.Empty:
        reply = TimeoutError()
    if isinstance(reply, Exception):
        raise _explained(server, reply) from None
    return reply


def _exchange(
    server: Server, headers: Mapping[str, str], body: bytes, deadline: float, redirects: int
) -> Reply:
    url = httpx.URL(server.url)
    with httpx.Client(
        headers={**headers, "Accept-Encoding": "identity"},  # so that the size limit holds
        timeout=max(0.001, deadline - time.monotonic()),
        verify=_certificates() if url.scheme == "https" else False,
        trust_env=not is_loopback(url.host),  # a proxy would take it off this machine
    ) as client:
        for _ in range(redirects + 1):
            with client.stream("POST", url, content=body) as response:
                if response.status_code not in _REDIRECTS or not response.next_request:
                    request_id = response.headers.get("X-Request-Id", "")
                    return Reply(
                        response.status_code, request_id, _read(server, response, deadline)
                    )
                to = response.next_request.url
                if (to.scheme, to.host, to.port) != (url.scheme, url.host, url.port):
                    break
                url = to
    raise server.failure("answered with a redirect, which was not followed. Check its address.")


def _read(server: Server, response: httpx.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            raise server.failure("answered with more than 32 MiB. Check its address.")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _explained(server: Server, error: Exception) -> HushtrailError:
    if isinstance(error, HushtrailError):
        return error
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return server.failure("did not answer in time. Try again later.", "timeout")
    cause: BaseException = error
    while not isinstance(cause, OSError) and (earlier := cause.__cause__ or cause.__context__):
        cause = earlier
    if isinstance(cause, ssl.SSLError):
        advice = "Check its address, or name its authority's certificate in SSL_CERT_FILE."
        return server.failure(f"failed the TLS handshake ({cause.reason}). {advice}", "unreachable")
    is_forbidden = isinstance(cause, OSError) and cause.errno in _FORBIDDEN
    if is_forbidden or os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        return server.failure(
            "is out of this sandbox's reach. Allow network access to it (in Codex's config.toml, "
            "network_access = true under [sandbox_workspace_write]), or run outside the sandbox.",
            "sandboxed",
        )
    if isinstance(error, httpx.ConnectError):
        why = cause.strerror if isinstance(cause, OSError) else "no connection"
        advice = "Check that it runs, and that any sandbox allows network access to it."
        return server.failure(f"cannot be reached ({why}). {advice}", "unreachable")
    return server.failure(
        f"gave no proper answer ({type(error).__name__}). Check its address, and any proxy."
    )
