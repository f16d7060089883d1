"""What the signer's process and the relay's have in common."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hushtrail.transport import launch

PREDECESSOR_SECONDS = 8  # one that is giving way may still hold the lock

_DRAIN_SECONDS = 2


def hold_lock(folder: str, seconds: float) -> None:
    """Be the folder's only daemon for as long as this process lasts. Raises TimeoutError."""
    with launch.lock(folder, launch.SIGNER_LOCK, seconds) as held:
        os.dup(held.fileno())  # never closed


def take_over_loop(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(lambda *_: None)  # its tracebacks could quote content
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):
            loop.add_signal_handler(number, stop)


class InHand:
    """The requests that should be answered before the process ends."""

    def __init__(self) -> None:
        self._count = 0

    @contextmanager
    def working(self) -> Iterator[None]:
        self._count += 1
        try:
            yield
        finally:
            self._count -= 1

    async def drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._count:
                    await asyncio.sleep(0.005)
