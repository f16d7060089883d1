"""Answer one HTTP request: a call to the signer, or a look at its health."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import h11

from hushtrail.client.https import CALL_PATH, ERROR_HEADER, FAIL_MODE_HEADER, MEDIA_TYPE
from hushtrail.daemon.web.admission import Admission
from hushtrail.daemon.web.monitor import Monitor
from hushtrail.daemon.web.peer import Peer, header, stated_size
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests, wire
from hushtrail.signer.access import Caller
from hushtrail.signer.faults import describe_fault

Answering = Callable[[Caller, requests.Request[Any], wire.Ticket], Awaitable[Any]]

_TEXT = "text/plain; charset=utf-8"
_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"
_ROUTES = {CALL_PATH.encode(): "POST", b"/healthz": "GET", b"/metrics": "GET"}
_MAX_RETRIED = 4096
_USUAL = 409  # for the rest, such as a run that has ended
_STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "timeout": 408,
    "length_required": 411,
    "too_large": 413,
    "rate_limited": 429,
    "too_many_runs": 429,
    "headers_too_large": 431,
    "internal": 500,
    "storage": 500,
    "bad_store": 500,
    "storage_away": 503,
    "standby": 503,
    "stopping": 503,
}
_ADVICE = {401: ("WWW-Authenticate", "Bearer"), 429: ("Retry-After", "1")}
# The signer's own words for these name its files and its database, which are not a tenant's.
_NO_STORE = "the signer cannot use its store. Tell its operator."


@dataclass
class _Reply:
    name: str = "none"  # of the request, for the metrics and the log
    status: int = 200
    body: bytes = b""
    media_type: str = _TEXT
    headers: list[tuple[str, str]] = field(default_factory=list)


class Routes:
    def __init__(
        self, admission: Admission, monitor: Monitor, answer: Answering, fail_mode: str
    ) -> None:
        self._admission = admission
        self._monitor = monitor
        self._answer = answer
        self._fail_mode = fail_mode
        self._retried: dict[bytes, None] = {}  # tickets, the oldest first

    async def serve_one(self, peer: Peer, address: str) -> bool:
        """Return whether another request may follow. Raises EOFError or OSError if none came."""
        reply = _Reply()
        try:
            await self._route(peer, await peer.next_request(), reply)
        except (EOFError, OSError):
            raise
        except Exception as error:
            self._refuse(reply, describe_fault(error), address)
        self._monitor.count(reply.name, reply.status)
        headers = [("Content-Type", reply.media_type), (FAIL_MODE_HEADER, self._fail_mode)]
        return await peer.reply(reply.status, headers + reply.headers, reply.body)

    async def _route(self, peer: Peer, request: h11.Request, reply: _Reply) -> None:
        path, size = request.target.partition(b"?")[0], stated_size(request)
        if (method := _ROUTES.get(path)) is None:
            raise HushtrailError(f"there is only {CALL_PATH}, /healthz and /metrics.", "not_found")
        if request.method.replace(b"HEAD", b"GET") != method.encode():
            reply.headers.append(("Allow", method))
            raise HushtrailError(f"this path takes {method}.", "wrong_method")
        if method == "POST":
            await self._call(peer, request, size, reply)
            return
        if size:
            raise HushtrailError("this path takes no body.", "bad_request")
        await peer.body(0)
        reply.name = path[1:].decode()
        if path == b"/metrics":
            reply.body, reply.media_type = await self._monitor.metrics(), _PROMETHEUS
        elif (await self._monitor.health()).fault:
            raise HushtrailError(_NO_STORE, "storage_away")
        else:
            reply.body = b"ok\n"

    async def _call(self, peer: Peer, head: h11.Request, size: int, reply: _Reply) -> None:
        caller = self._caller(peer, head)
        peer.count_as((caller.tenant, caller.user))
        ticket, request = wire.decode_request(await peer.body(size))
        reply.name, started = type(request).__name__, time.monotonic()
        caller = self._caller(peer, head)  # it may have been revoked while its body came
        await self._monitor.heard_from(caller)
        answer = await self._answer(caller, request, self._in_order(ticket))
        reply.body, reply.media_type = wire.encode_answer(answer), MEDIA_TYPE
        if isinstance(request, requests.Report):
            self._monitor.took(time.monotonic() - started)

    def _caller(self, peer: Peer, head: h11.Request) -> Caller:
        try:
            return self._admission.caller(header(head, b"authorization"), peer.certificate)
        except OSError as error:
            message = f"the signer cannot read its tokens ({error.strerror}). Tell its operator."
            raise HushtrailError(message, "internal") from None

    def _in_order(self, ticket: wire.Ticket) -> wire.Ticket:
        """On a network, the attempt that was given up on can arrive after its retry."""
        key = ticket.id[:64]
        if ticket.retry:
            self._retried[key] = None
            if len(self._retried) > _MAX_RETRIED:
                del self._retried[next(iter(self._retried))]
        return wire.Ticket(key, key in self._retried)

    def _refuse(self, reply: _Reply, error: HushtrailError, address: str) -> None:
        reply.status = status = _STATUSES.get(error.code, _USUAL)
        message = _NO_STORE if error.code in ("storage", "storage_away", "standby") else str(error)
        reply.body = f"{message}\n".encode(errors="replace")
        reply.headers += filter(None, [(ERROR_HEADER, error.code), _ADVICE.get(status)])
        if status not in (404, _USUAL):
            cause = f": {error}" if status >= 500 else ""  # which names a place, never content
            self._monitor.log(f"{status} {error.code} {reply.name}", address, cause)
