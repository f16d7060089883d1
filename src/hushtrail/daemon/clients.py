"""Answer one local client's requests, in order."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from hushtrail.daemon.connection import Connection
from hushtrail.daemon.process import InFlight
from hushtrail.daemon.waiters import Waiters
from hushtrail.errors import HushtrailError
from hushtrail.protocol import wire
from hushtrail.protocol.requests import Report, Request, Verdict
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer, is_passing


@dataclass
class Desk:
    """What all clients are served by."""

    signer: Signer
    answer: Callable[[Caller, Request[Any], wire.Ticket], Awaitable[Any]]
    waiters: Waiters
    in_flight: InFlight
    stopping: asyncio.Event


class Client:
    """A small report, as nearly every request is, is begun as it is read and needs no task."""

    def __init__(self, desk: Desk, connection: Connection, caller: Caller) -> None:
        self._desk = desk
        self._connection = connection
        self._caller = caller
        self._answered = asyncio.Event()
        self._answered.set()
        self._retry: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        while True:
            try:
                body = await self._connection.receive_past(self._begin)
            except (EOFError, OSError):
                await self._answered.wait()  # a call that it leaves held must be known first
                raise
            await self._answered.wait()
            if self._desk.stopping.is_set():
                return
            with self._desk.in_flight.working():
                try:
                    await self._answer(*wire.decode_request(body))
                except HushtrailError as error:
                    self._connection.send(wire.encode_error(error))
            await self._connection.flush()

    async def _answer(self, ticket: wire.Ticket, request: Request[Any]) -> None:
        self._send(request, await self._desk.answer(self._caller, request, ticket))

    def _send(self, request: Request[Any], answer: object) -> None:
        if isinstance(answer, Verdict):
            self._desk.waiters.note(self._connection, self._caller, request, answer)
        self._connection.send(wire.encode_answer(answer))

    def _begin(self, body: bytes) -> bool:
        desk = self._desk
        is_ready = self._answered.is_set() and not self._connection.is_backed_up
        if not is_ready or desk.stopping.is_set() or not (small := wire.small_report(body)):
            return False
        ticket, report = small
        if report.ends or desk.signer.is_busy_with(self._caller, report.run_id):
            return False
        self._answered.clear()
        desk.in_flight.count += 1
        desk.signer.begin(self._caller, report, ticket, partial(self._done, ticket, report))
        return True

    def _done(
        self, ticket: wire.Ticket, report: Report, answer: object, fault: HushtrailError | None
    ) -> None:
        if fault and is_passing(fault):
            self._retry = asyncio.create_task(self._try_again(ticket, report))
        else:
            self._finish(report, answer, fault)

    async def _try_again(self, ticket: wire.Ticket, report: Report) -> None:
        ticket.retry = True
        try:
            self._finish(report, await self._desk.answer(self._caller, report, ticket), None)
        except HushtrailError as fault:
            self._finish(report, None, fault)

    def _finish(self, report: Report, answer: object, fault: HushtrailError | None) -> None:
        self._desk.in_flight.count -= 1
        self._answered.set()
        if fault:
            self._connection.send(wire.encode_error(fault))
        else:
            self._send(report, answer)
