"""One connection to a remote signer. `http.client` knows no proxy and follows no redirect."""

import functools
import http.client
import os
import socket
import ssl
import time
from contextlib import suppress
from typing import NamedTuple

from hushtrail.client.credentials import Endpoint
from hushtrail.errors import HushtrailError
from hushtrail.transport.environment import REMOTE_FILE as FILE
from hushtrail.web import certificates

CALL_PATH = "/v1/call"
MEDIA_TYPE = "application/vnd.msgpack"
ERROR_HEADER = "Hushtrail-Error"  # the error's code; its message is the body
FAIL_MODE_HEADER = "Hushtrail-Fail-Mode"

_UNACKNOWLEDGED_MS = 4000
_PIECE = 64 * 1024
_MAX_ERROR_BYTES = 4096
_TRY_AGAIN = (408, 502, 503, 504)


class Unavailable(Exception):
    """The request may or may not have arrived. The message completes "the signer ..."."""


class Reply(NamedTuple):
    fail_mode: str | None
    answer: bytes | HushtrailError


class Connection:
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self.endpoint = endpoint
        self.used_at = time.time()  # the monotonic clock stands still while a laptop sleeps
        address = endpoint.address
        self._http = (
            http.client.HTTPSConnection(
                address.host, address.port, timeout=seconds, context=_context(endpoint)
            )
            if address.is_tls
            else http.client.HTTPConnection(address.host, address.port, timeout=seconds)
        )
        try:
            self._http.connect()
        except OSError as error:
            self.close()
            raise self._failure(error) from None
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # a dead machine or a changed network says nothing
            self._http.sock.setsockopt(
                socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNACKNOWLEDGED_MS
            )

    @property
    def is_open(self) -> bool:
        return self._http.sock is not None

    def close(self) -> None:
        self._http.close()

    def post(self, body: bytes, seconds: float) -> Reply:
        """`seconds` is how long the signer may be silent. Raises Away."""
        headers = {"Content-Type": MEDIA_TYPE, "Content-Length": str(len(body))}
        if self.endpoint.token:
            headers["Authorization"] = f"Bearer {self.endpoint.token}"
        pieces = (body[start : start + _PIECE] for start in range(0, len(body), _PIECE))
        try:
            self._http.sock.settimeout(seconds)
            self._http.request("POST", CALL_PATH, pieces, headers)
            with self._http.getresponse() as response:
                return self._reply(response)
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise self._failure(error) from None
        except BaseException:
            self.close()
            raise
        finally:
            self.used_at = time.time()

    def _reply(self, response: http.client.HTTPResponse) -> Reply:
        fail_mode, code = response.getheader(FAIL_MODE_HEADER), response.getheader(ERROR_HEADER)
        if response.status == 200 and response.getheader("Content-Type") == MEDIA_TYPE:
            return Reply(fail_mode, response.read())
        message = response.read(_MAX_ERROR_BYTES).decode(errors="replace").strip() if code else ""
        if not response.isclosed():  # some of the body is unread
            self.close()
        if response.status in _TRY_AGAIN:
            raise Unavailable(f"is not ready ({message.rstrip('.') or f'HTTP {response.status}'})")
        if not code:  # whatever that is, its words could repeat the token
            code = "unreachable"
            message = (
                f"what answers at {self.endpoint.address} (HTTP {response.status}) is not a "
                "Hushtrail signer, and no redirect is followed. Check its address."
            )
        return Reply(fail_mode, HushtrailError(message, code))

    def _failure(self, error: Exception) -> Unavailable:
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = f"name its CA in HUSHTRAIL_SIGNER_CA, or as `ca` in {FILE}"
            why = error.verify_message.rstrip(".")
            return Untrusted(f"has a certificate that is not trusted ({why}): {advice}")
        if isinstance(error, TimeoutError):
            return Unavailable("did not answer in time")
        was_cut = (ssl.SSLError, ConnectionResetError, BrokenPipeError, http.client.HTTPException)
        if not isinstance(error, was_cut):
            return Unavailable(
                f"cannot be reached ({getattr(error, 'strerror', None) or 'no route'})"
            )
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return Untrusted("does not speak TLS")
        if not self.endpoint.address.is_tls:
            return Unavailable("closed the connection, as it would if it took only https://")
        if self.endpoint.cert:
            return Unavailable(
                "closed the connection, as it would if it refused the client certificate"
            )
        return Unavailable("closed the connection")


class Untrusted(Unavailable):
    """Waiting will not mend it."""


def _context(endpoint: Endpoint) -> ssl.SSLContext:
    files, changed = (endpoint.ca, endpoint.cert, endpoint.key), []
    for path in filter(None, files):  # so that a renewed certificate is taken up
        with suppress(OSError, ValueError):
            changed.append(os.stat(path).st_ctime_ns)
    return _load_context(*files, tuple(changed))


@functools.lru_cache(16)
def _load_context(ca: str, cert: str, key: str, _changed: tuple[int, ...]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca:
        certificates.trust(context, ca, f"the signer's CA (HUSHTRAIL_SIGNER_CA, or `ca` in {FILE})")
    else:
        context.load_default_certs()
    if cert:
        setting = f"the client certificate (HUSHTRAIL_SIGNER_CERT, or `cert` and `key` in {FILE})"
        certificates.present(context, cert, key or None, setting)
    return context
