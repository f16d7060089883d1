"""Carry requests to a signer on another machine, or to its standby. Safe to share among threads."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

import msgspec

from hushtrail.client import credentials
from hushtrail.client.credentials import Address, Endpoint
from hushtrail.client.https import Connection, Reply, Unavailable, Untrusted
from hushtrail.client.pins import Pins
from hushtrail.client.sizes import encode_within_limit
from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.protocol import requests, steps, wire
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import Answer, Request
from hushtrail.transport import link

_CONNECT_SECONDS = 3.0
_PAUSE_SECONDS = 0.1
_IDLE_SECONDS = 55  # many load balancers drop a connection that has been silent for a minute


class RemoteSigner:
    def __init__(self, home: Home, folder: str, named: str, given: Mapping[str, str]) -> None:
        """`folder` is this signer's own in the home. `given` has the environment's credentials.

        With nothing `named`, it is the signer that the home has joined.
        """
        self.is_away = False  # the last request reached no signer
        self._home = home
        self._closed_mark = Path(folder, link.CLOSED_MARK)
        self._named = named
        self.pins = Pins(Path(folder), home.pinned_keys if _is_joined(home, named) else None)
        self._given = given
        self._fail_mode: str | None = None
        self._failed_at: dict[Address, float] = {}
        self._idle: list[Connection] = []
        self._pid = os.getpid()

    @property
    def fails_closed(self) -> bool:
        """As the signer last said, to any process of this home."""
        return self._fail_mode == "closed" if self._fail_mode else self._closed_mark.exists()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def call(
        self, request: Request[Answer], ticket: wire.Ticket, *, timeout: float, patience: float
    ) -> Answer:
        """Wait `timeout` for an answer, and for `patience` go on asking one that fails.

        Every attempt has the same ticket, so whichever signer answers records the request once.
        """
        endpoints = credentials.endpoints(self._home, self._named, self._given)
        if isinstance(request, requests.Report | requests.Consult):
            request = cast(Request[Answer], self._with_own_places(request))
        started, failures = time.monotonic(), dict[Address, Unavailable]()
        while True:
            endpoints.sort(key=lambda each: self._failed_at.get(each.address, 0))
            for endpoint in endpoints:
                if (left := started + timeout - time.monotonic()) <= 0:
                    break
                try:
                    return self._answer(request, self._post(endpoint, request, ticket, left))
                except Unavailable as failure:
                    failures[endpoint.address] = failure
                    self._failed_at[endpoint.address] = time.monotonic()
            is_hopeless = all(isinstance(each, Untrusted) for each in failures.values())
            if is_hopeless or time.monotonic() - started >= min(patience, timeout):
                self.is_away = True
                raise _unreachable(failures)
            time.sleep(_PAUSE_SECONDS)

    def refresh_policy(self, timeout: float) -> None:
        """Keep the policy in force for an outage."""

        def ask(request: Request[Answer]) -> Answer:
            return self.call(request, wire.Ticket(b""), timeout=timeout, patience=0)

        known = self.pins.policy()
        if signed := ask(requests.SignPolicy(known.signature if known else b"")):
            challenge = requests.ProveKey(os.urandom(32))  # it may be a new key that signed
            self.pins.follow(challenge, ask(challenge))
            self.pins.keep_policy(signed)

    def own_paths(self) -> tuple[str, ...]:
        """What the policy is to protect here, since the signer knows only its own machine."""
        endpoints = credentials.endpoints(self._home, self._named, self._given)
        keys = sorted({each.key or each.cert for each in endpoints} - {""})
        paths = [str(self._home.root), str(Path(__file__).parents[1]), *keys]
        return tuple(plain_text(os.path.normpath(path)) for path in paths[: requests.MAX_OWN_PATHS])

    def _with_own_places(
        self, report: requests.Report | requests.Consult
    ) -> requests.Report | requests.Consult:
        if isinstance(report, requests.Report) and not any(
            isinstance(step, steps.Decide) for step in report.steps
        ):
            return report
        pid = report.recorder.pid if report.recorder else None
        return msgspec.structs.replace(report, recorder=requests.Recorder(self.own_paths(), pid))

    def _post(
        self, endpoint: Endpoint, request: Request[Answer], ticket: wire.Ticket, seconds: float
    ) -> Reply:
        deadline = time.monotonic() + seconds
        if warm := self._take(endpoint):
            try:
                return self._exchange(warm, request, ticket, seconds)
            except Unavailable:  # it may only have been dropped for being idle
                self.close()
                if (seconds := deadline - time.monotonic()) <= 0:
                    raise
        fresh = Connection(endpoint, min(seconds, _CONNECT_SECONDS))
        if self.pins.are_binding:
            self._check_key(fresh, max(deadline - time.monotonic(), _PAUSE_SECONDS))
        left = max(deadline - time.monotonic(), _PAUSE_SECONDS)
        return self._exchange(fresh, request, ticket, left)

    def _check_key(self, connection: Connection, seconds: float) -> None:
        challenge = requests.ProveKey(os.urandom(32))
        try:
            reply = connection.post(wire.encode_request(wire.Ticket(b""), challenge), seconds)
            self.pins.follow(challenge, self._answer(challenge, reply))
        except BaseException:
            connection.close()
            raise
        if not connection.is_open:
            raise Unavailable("closed the connection")

    def _exchange(
        self, connection: Connection, request: Request[Answer], ticket: wire.Ticket, seconds: float
    ) -> Reply:
        try:
            return connection.post(encode_within_limit(ticket, request), seconds)
        except Unavailable:
            ticket.retry = True
            raise
        finally:
            if connection.is_open:
                self._idle.append(connection)

    def _take(self, endpoint: Endpoint) -> Connection | None:
        if self._pid != os.getpid():  # after a fork, the connections are the parent's
            self._pid = os.getpid()
            self.close()
        with suppress(IndexError):
            while connection := self._idle.pop():
                is_fresh = 0 <= time.time() - connection.used_at < _IDLE_SECONDS
                if is_fresh and connection.endpoint == endpoint:
                    return connection
                connection.close()
        return None

    def _answer(self, request: Request[Answer], reply: Reply) -> Answer:
        self.is_away = False
        if reply.fail_mode and reply.fail_mode != self._fail_mode:
            self._remember(reply.fail_mode)
        if isinstance(reply.answer, HushtrailError):
            raise reply.answer
        try:
            return wire.decode_answer(request, reply.answer)
        except ValueError:
            message = "the signer's answer cannot be read. Bring both sides to the same version."
            raise HushtrailError(message, "bad_answer") from None

    def _remember(self, fail_mode: str) -> None:
        """On disk, since it is needed when neither the signer nor the relay can be asked."""
        self._fail_mode = fail_mode
        with suppress(OSError):
            if fail_mode == "closed":
                for folder in (self._home.root, self._closed_mark.parent):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                self._closed_mark.touch(0o600)
            else:
                self._closed_mark.unlink()


def _is_joined(home: Home, named: str) -> bool:
    """Naming the joined signer in a variable is no way around its pinned keys."""
    if named and home.pinned_keys.exists():
        with suppress(HushtrailError):
            joined = credentials.addresses(credentials.joined(home))
            return not set(joined).isdisjoint(credentials.addresses(named))
    return not named


def _unreachable(failures: Mapping[Address, Unavailable]) -> HushtrailError:
    causes = "; ".join(f"the signer at {address} {why}" for address, why in failures.items())
    advice = "Check the address and the network, or ask the signer's operator."
    return HushtrailError(f"{causes}. {advice}", "unreachable")
