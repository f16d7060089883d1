"""Carry requests to the signer, starting the dev signer if need be. Safe to share among threads."""

import functools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from hushtrail.client.sizes import encode_within_limit
from hushtrail.client.spool import Spool
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.home.outages import gap_request
from hushtrail.home.version import installed_version
from hushtrail.protocol import wire
from hushtrail.protocol.requests import Answer, ContentGet, ContentMore, LogSize, ReportGap, Request
from hushtrail.protocol.wire import Ticket
from hushtrail.transport import environment, launch, link, outages, routes

if TYPE_CHECKING:
    from hushtrail.client.remote import RemoteSigner

_TIMEOUT = 60.0
_ATTEMPTS = 4
_HANDOVER_SECONDS = 10.0
_FAILOVER_SECONDS = 20.0  # for a remote signer that was there a moment ago


class Channel:
    def __init__(
        self, home: Home | None = None, *, start: bool = True, timeout: float = _TIMEOUT
    ) -> None:
        self.home = home or Home.default()
        named = "" if home else environment.variable("HUSHTRAIL_SIGNER")
        self.route = routes.Route(str(self.home.root), named, is_own=home is not None)
        self._start = start
        self._timeout = timeout
        self._idle: list[link.Link] = []
        self._pid = os.getpid()
        self._remote: RemoteSigner | None = None
        self._is_in_touch = False
        if self.route.is_remote:
            from hushtrail.client import credentials, remote  # TLS is slow to import

            folder, given = self.route.notes_home, self.route.credentials
            self._remote = remote.RemoteSigner(self.home, folder, named, given)
            if self.route.is_joined:
                with suppress(HushtrailError):  # the first call raises it
                    self.route.elsewhere = credentials.joined(self.home)
        self.elsewhere = self.route.elsewhere

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._remote:
            self._remote.close()
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def call(self, request: Request[Answer], ticket: wire.Ticket | None = None) -> Answer:
        """If the signer dies meanwhile, ask its successor; the ticket keeps that from doubling."""
        ticket = ticket or wire.Ticket(os.urandom(16))
        if self._remote:
            return self._call_remote(self._remote, request, ticket)
        for _ in range(_ATTEMPTS):
            body = encode_within_limit(ticket, request)
            try:
                return wire.decode_answer(request, self._exchange(body))
            except TimeoutError as error:
                step = "Run `hushtrail doctor`." if self.elsewhere else "`hushtrail down` ends it."
                message = f"the signer did not answer in {self._timeout:g} seconds. {step}"
                raise HushtrailError(message, "unreachable") from error
            except ConnectionError:
                self.close()  # the other connections went to the same signer
                ticket.retry = True
        raise HushtrailError("the signer did not answer. Run `hushtrail doctor`.", "unreachable")

    def cached_policy(self) -> bytes | None:
        """The snapshot that decides while a remote signer is away."""
        signed = self._remote.pins.policy() if self._remote else None
        return signed.snapshot if signed else None

    def _call_remote(
        self, signer: "RemoteSigner", request: Request[Answer], ticket: wire.Ticket
    ) -> Answer:
        """A signer that has never answered, or is known to be away, is asked only once."""
        ask = functools.partial(signer.call, timeout=_TIMEOUT, patience=0)
        if signer.is_away or not self._is_in_touch:
            spool = Spool(folder := self.route.notes_home)
            if outages.has_notes(folder) or spool.waiting():
                ask(LogSize(), wire.Ticket(b""))  # first, so that one outage stays one note
                with suppress(HushtrailError, OSError):  # what is left stays for the next contact
                    spool.hand_over(ask, _HANDOVER_SECONDS)
                _hand_over_notes(folder, ask)
        else:
            ask = functools.partial(ask, patience=_FAILOVER_SECONDS)
        answer = ask(request, ticket)
        self._is_in_touch = True
        return answer

    def _exchange(self, body: bytes) -> bytes:
        connection = self._take()
        try:
            connection.send(body)
            answer = connection.receive()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return answer

    def _take(self) -> link.Link:
        if self._pid != os.getpid():  # after a fork, the connections are the parent's
            self._pid = os.getpid()
            self.close()
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _connect(self) -> link.Link:
        connection = self._reach()
        # A client that may not start a signer must not make an older one give way either.
        version = installed_version() if self._start and not self.elsewhere else ""
        try:
            connection.send(link.pack(link.CLIENT_GREETING, f"version={version}"))
            if refusal := connection.receive():
                raise HushtrailError(link.to_text(refusal), "forbidden")
            if self.route.has_notes_to_hand_over():
                _hand_over_notes(self.route.notes_home, functools.partial(_ask, connection))
        except BaseException:
            connection.close()
            raise
        return connection

    def _reach(self) -> link.Link:
        try:
            return self.route.connect(self._timeout)
        except routes.Refused as error:
            raise HushtrailError(str(error), "unreachable") from None
        except OSError as error:
            if (
                isinstance(error, BlockingIOError) and not self._start
            ):  # it has long let callers wait
                raise TimeoutError from None
            if self.route.is_system:
                message = f"the system signer is not running. {system.how_to_start()}"
                raise HushtrailError(message, "unreachable" if self._start else "down") from None
            if self.elsewhere:
                message = f"no signer answers at {self.elsewhere} ({error.strerror or error})."
                advice = "Start it, or correct HUSHTRAIL_SIGNER: its socket, or https://HOST:PORT."
                raise HushtrailError(f"{message} {advice}", "unreachable") from None
            if not self._start:
                raise HushtrailError(
                    "the signer is not running. Run `hushtrail up`.", "down"
                ) from None
        self.home.create()
        try:
            return launch.start_and_connect(self.route.home, launch.this_python(), self._timeout)
        except ConnectionError:
            raise
        except OSError as error:
            unusable = f"cannot use {error.filename} ({error.strerror}). Check its disk and owner."
            cause = unusable if error.filename else error
            raise HushtrailError(f"cannot start the signer: {cause}", "unreachable") from None


def read_content(channel: Channel, request: ContentGet) -> Iterator[dict[str, Any]]:
    """A read of the vault, in flat memory. If the signer loses it, the rest is read anew."""
    seqs = request.seqs
    while True:
        cursor, start = os.urandom(16).hex(), 0
        page = channel.call(ContentGet(request.run_id, seqs, request.purpose, cursor))
        while page:
            yield from page
            if (start := start + len(page)) >= len(seqs):
                return
            page = channel.call(ContentMore(cursor, start))
        seqs = seqs[start:]


def _ask(connection: link.Link, gap: ReportGap, ticket: wire.Ticket) -> None:
    connection.send(wire.encode_request(ticket, gap))
    wire.decode_answer(gap, connection.receive())


def _hand_over_notes(home: str, ask: Callable[[ReportGap, wire.Ticket], object]) -> None:
    """Have the hooks' outages signed, so that what is read next shows them."""
    with suppress(HushtrailError, PermissionError):  # the notes stay for the next contact
        for outage in outages.claim(home):
            ask(*gap_request(outage))
            outages.forget(home, outage)


_PAUSE_SECONDS = 1.0  # long, so that the tenant's live agents find room meanwhile
_MAX_PAUSES = 60


class PacedChannel(Channel):
    def call(self, request: Request[Answer], ticket: Ticket | None = None) -> Answer:
        for _ in range(_MAX_PAUSES):
            try:
                return super().call(request, ticket)
            except HushtrailError as error:
                if error.code != "rate_limited":
                    raise
            time.sleep(_PAUSE_SECONDS)
        return super().call(request, ticket)
