"""What the signer's process and the relay's share: the lock, signals, draining and upgrades."""

import asyncio
import gc
import importlib.metadata
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hushtrail.home.version import installed_version, is_newer
from hushtrail.transport import launch

PREDECESSOR_SECONDS = 8  # one that is giving way may still hold the lock

_DRAIN_SECONDS = 2


def hold_lock(folder: str, seconds: float) -> None:
    """Be the folder's only daemon for as long as this process lasts. Raises TimeoutError."""
    with launch.lock(folder, launch.SIGNER_LOCK, seconds) as held:
        os.dup(held.fileno())  # never closed
        with suppress(OSError):  # so that `down` can end this process if it hangs
            os.ftruncate(held.fileno(), 0)
            os.write(held.fileno(), b"%d" % os.getpid())


def take_over_loop(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    gc.freeze()  # what has been loaded stays, and a collection that skips it holds up nobody
    loop.set_exception_handler(lambda *_: None)  # its tracebacks could quote content
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):
            loop.add_signal_handler(number, stop)


class InFlight:
    """The requests that should be answered before the process ends."""

    def __init__(self) -> None:
        self.count = 0

    @contextmanager
    def working(self) -> Iterator[None]:
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1

    async def drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self.count:
                    await asyncio.sleep(0.005)


class Installation:
    def __init__(self) -> None:
        self.version = installed_version()
        files = importlib.metadata.files("hushtrail") or []
        self._witnesses = [str(file.locate()) for file in files if file.name == "METADATA"]
        self._stamps = self._stamp()

    def is_outdated(self, callers_version: str) -> bool:
        """Cheap enough to ask on every hook."""
        has_changed = self._stamp() != self._stamps
        return has_changed or is_newer(callers_version or self.version, self.version)

    def _stamp(self) -> list[int] | None:
        try:
            return [os.stat(path).st_mtime_ns for path in self._witnesses]
        except OSError:
            return None
