"""One HTTP/1.1 connection, on which nothing is read without a limit on its size and its time."""

import asyncio
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from http import HTTPStatus

import h11

from hushtrail.daemon.connection_limits import ConnectionLimits, Slot
from hushtrail.errors import HushtrailError
from hushtrail.transport.link import MAX_FRAME

STALL_SECONDS = 10.0
IDLE_SECONDS = 120.0

_MAX_HEAD_BYTES = 16 * 1024
_PIECE = 256 * 1024
_SLOWEST_BYTES_PER_SECOND = 16 * 1024
_LINGER_SECONDS = 2


class Peer:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        limits: ConnectionLimits,
        slot: Slot,
    ) -> None:
        self.certificate = writer.get_extra_info("peercert")
        self._reader = reader
        self._writer = writer
        self._limits = limits
        self._slot = slot
        self._http = h11.Connection(h11.SERVER, _MAX_HEAD_BYTES)
        self._is_known = False

    def count_as(self, identity: Hashable) -> None:
        """From here on it takes from that identity's share, not from its address's."""
        self._is_known = True
        if self._slot.owner != identity:
            self._limits.leave(self._slot)
            self._slot.owner = identity
            self._limits.enter(self._slot)

    async def next_request(self) -> h11.Request:
        """Raises EOFError or OSError when none will come."""
        self._slot.waiting_since = time.monotonic()
        await asyncio.sleep(0)  # requests sent in a heap must not keep others from their turn
        async with asyncio.timeout(IDLE_SECONDS if self._is_known else STALL_SECONDS):
            event = await self._next_event()
        if not isinstance(event, h11.Request):
            raise EOFError
        return event

    async def body(self, size: int) -> bytes:
        self._limits.expect(self._slot, size)
        if self._http.they_are_waiting_for_100_continue:
            self._write(h11.InformationalResponse(status_code=100, headers=[]))
        pieces = []
        now = asyncio.get_running_loop().time
        deadline = now() + STALL_SECONDS + size / _SLOWEST_BYTES_PER_SECOND
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                while isinstance(event := await self._next_event(), h11.Data):
                    pieces.append(event.data)
                    stall.reschedule(min(now() + STALL_SECONDS, deadline))
        except TimeoutError:
            raise HushtrailError("the request came too slowly. Send it again.", "timeout") from None
        self._slot.waiting_since = None
        return b"".join(pieces)

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                if not (data := await self._reader.read(_PIECE)):
                    raise EOFError
                self._http.receive_data(data)
        except h11.RemoteProtocolError as error:  # its words would quote what was sent
            if error.error_status_hint == HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE:
                raise HushtrailError("the headers are over 16 KiB.", "headers_too_large") from None
            raise HushtrailError("that is not an HTTP/1.1 request.", "bad_request") from None
        return event

    async def reply(self, status: int, headers: Sequence[tuple[str, str]], body: bytes) -> bool:
        """Return whether another request may follow. None does if this one was not read whole."""
        is_read = self._http.their_state in (h11.DONE, h11.MUST_CLOSE)
        fields = [*headers, ("Content-Length", str(len(body)))]
        fields += [] if is_read else [("Connection", "close")]
        head = h11.Response(status_code=status, headers=fields, reason=HTTPStatus(status).phrase)
        with suppress(h11.LocalProtocolError):  # as for HEAD, whose answer has no body
            self._write(head, h11.Data(body), h11.EndOfMessage())
        self._slot.waiting_since = time.monotonic()
        async with asyncio.timeout(STALL_SECONDS + len(body) / _SLOWEST_BYTES_PER_SECOND):
            await self._writer.drain()
        if not is_read:
            await self._linger()
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            return True
        return False

    def _write(self, *events: h11.Event) -> None:
        """In one piece, and so in one packet if it fits."""
        pieces = []
        try:
            for event in events:
                pieces.append(self._http.send(event) or b"")
        finally:
            self._writer.write(b"".join(pieces))

    async def _linger(self) -> None:
        """Closing on a peer that is still sending would cost it the refusal."""
        async with asyncio.timeout(_LINGER_SECONDS):
            while await self._reader.read(_PIECE):
                await asyncio.sleep(0)


def header(request: h11.Request, name: bytes) -> bytes | None:
    return next((value for key, value in request.headers if key == name), None)


def stated_size(request: h11.Request) -> int:
    """Refuse, before any of it is read, a body that is or could grow too large."""
    if header(request, b"transfer-encoding"):
        raise HushtrailError("a request must state its Content-Length.", "length_required")
    stated = header(request, b"content-length") or b"0"
    if len(stated) > 18 or int(stated) > MAX_FRAME:
        limit = MAX_FRAME // 2**20
        raise HushtrailError(f"the request is over the limit of {limit} MiB.", "too_large")
    return int(stated)
