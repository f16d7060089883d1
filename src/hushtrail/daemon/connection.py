"""One caller's frames."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hushtrail.daemon.connection_limits import ConnectionLimits, Slot
from hushtrail.transport import link

_STALL_SECONDS = 60
_GREETING_BYTES = 64 * 1024
_GREETING_SECONDS = 30
_PIECE = 1024 * 1024

Shortcut = Callable[[bytes], bool]  # given a frame's body, says whether it has taken it


def own_uid() -> int:
    return 0 if sys.platform == "win32" else os.geteuid()


class Reader(asyncio.StreamReader):
    """Can offer each frame that comes alone to a function, until that function leaves one."""

    shortcut: Shortcut | None = None
    unread = 0  # bytes

    def feed_data(self, data: Any) -> None:
        is_one_frame = int.from_bytes(data[:4], "big") == len(data) - 4
        if not (self.shortcut and is_one_frame and self.shortcut(data[4:])):
            self.shortcut = None
            self.unread += len(data)
            super().feed_data(data)


class Connection:
    def __init__(self, reader: Reader, writer: asyncio.StreamWriter) -> None:
        self.uid = own_uid()
        self._reader = reader
        self._writer = writer

    @property
    def is_closed(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    @property
    def is_backed_up(self) -> bool:
        return self._writer.transport.get_write_buffer_size() > 0

    async def greeting(self) -> tuple[str, dict[str, str]]:
        """The first frame: what kind of caller this is, and its header."""
        async with asyncio.timeout(_GREETING_SECONDS):
            kind, *words = link.unpack(await self.receive(_GREETING_BYTES))
        return kind, {name: value for name, _, value in (word.partition("=") for word in words)}

    async def receive(self, limit: int = link.MAX_FRAME) -> bytes:
        """Raises EOFError or OSError when no frame will come."""
        size = int.from_bytes(await self._reader.readexactly(4), "big")
        if size > limit:
            raise ConnectionAbortedError("the frame is over the limit")
        body = await self._receive_body(size)
        self._reader.unread -= 4 + size
        return body

    async def receive_past(self, shortcut: Shortcut) -> bytes:
        """The first frame that is not taken by `shortcut`, which spares the task its turns."""
        self._reader.shortcut = None if self._reader.unread else shortcut
        return await self.receive()

    async def _receive_body(self, size: int) -> bytes:
        if size <= _PIECE:
            return await self._reader.readexactly(size)
        sizes = (min(_PIECE, size - start) for start in range(0, size, _PIECE))
        pieces = [await self._reader.readexactly(each) for each in sizes]
        return await asyncio.to_thread(b"".join, pieces)  # a long copy, which lets the loop go on

    def send(self, body: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(link.frame(body))

    async def flush(self) -> None:
        await self._writer.drain()


class GuestConnection(Connection):
    """Another user's connection, which may take only its share of the signer."""

    def __init__(
        self,
        reader: Reader,
        writer: asyncio.StreamWriter,
        uid: int,
        limits: ConnectionLimits,
    ) -> None:
        super().__init__(reader, writer)
        self.uid = uid
        self._limits = limits
        self._slot = Slot(uid, writer.transport.abort)
        writer.transport.set_write_buffer_limits(0)  # so that `flush` leaves nothing behind
        limits.enter(self._slot)

    async def receive(self, limit: int = link.MAX_FRAME) -> bytes:
        with self._waiting():
            await asyncio.sleep(0)  # frames sent in a heap must not keep others from their turn
            return await super().receive(limit)

    async def receive_past(self, shortcut: Shortcut) -> bytes:
        """No frame of a guest's goes around its limits."""
        return await self.receive()

    async def _receive_body(self, size: int) -> bytes:
        self._limits.expect(self._slot, size)
        async with asyncio.timeout(_STALL_SECONDS):
            return await super()._receive_body(size)

    async def flush(self) -> None:
        with self._waiting():
            async with asyncio.timeout(_STALL_SECONDS):
                await super().flush()

    def leave(self) -> None:
        self._limits.leave(self._slot)
        self._slot.drop()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._slot.waiting_since = time.monotonic()
        try:
            yield
        finally:
            self._slot.waiting_since = None
