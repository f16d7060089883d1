"""The signer's end of the pipe to its scribe."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path

import msgspec

from hushtrail.db.database import StorageError
from hushtrail.signer import scribe
from hushtrail.signer.chain import Tip
from hushtrail.workers import start_module

_encode = msgspec.msgpack.Encoder().encode
_decode_tip = msgspec.msgpack.Decoder(Tip).decode


class ScribeLink:
    """Raises OSError if no process can be started."""

    def __init__(self, store: Path, log_id: str, origin: str) -> None:
        self.is_ready = self.has_ended = False
        self.used_at = time.monotonic()
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._on_answer: Callable[[], object] | None = None
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = start_module(scribe.__name__, stdin=theirs.fileno())
            self._pipe.send((store, log_id, origin))
        self._loop.add_reader(self._pipe.fileno(), self._hear)

    def send(self, group: scribe.Group, on_answer: Callable[[], object]) -> None:
        """`on_answer` is called on the loop, once, when `receive` need no longer wait."""
        self._on_answer, self.used_at = on_answer, time.monotonic()
        with suppress(OSError):  # `receive` will say so
            self._pipe.send_bytes(_encode(group))

    def receive(self) -> Tip:
        if on_answer := self._on_answer:
            self._on_answer = None
            self._loop.call_soon(on_answer)
        try:
            return _decode_tip(self._pipe.recv_bytes())
        except (EOFError, OSError):
            self.end()
        raise StorageError(self._store, "the process that writes it has ended", "storage_away")

    def _hear(self) -> None:
        if on_answer := self._on_answer:
            self._on_answer = None
            on_answer()
        elif self._pipe.poll():  # or its answer has been received since the loop looked
            try:
                self._pipe.recv_bytes()
                self.is_ready = True
            except (EOFError, OSError):
                self.end()

    def end(self) -> None:
        if not self.has_ended:
            self.is_ready, self.has_ended = False, True
            self._loop.remove_reader(self._pipe.fileno())
            self._process.kill()
            self._process.wait()
            self._pipe.close()
