"""The signer's end of the pipe to its scribe."""

import asyncio
import socket
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from hushtrail.db.database import StorageError
from hushtrail.signer import scribe
from hushtrail.signer.chain import Tip
from hushtrail.transport import link
from hushtrail.workers import start_module

_PATIENCE_SECONDS = 3  # with a turn of maintenance, less than a hook waits

_decode_tip = msgspec.msgpack.Decoder(Tip).decode


class ScribeLink:
    """Raises OSError if no process can be started."""

    def __init__(self, store: Path, log_id: str, origin: str) -> None:
        self.is_ready = self.has_ended = False
        self.used_at = time.monotonic()
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._on_answer: Callable[[], object] | None = None
        ours, theirs = socket.socketpair()
        self._pipe = scribe.Pipe(ours)
        with theirs:
            try:
                self._pipe.send(link.pack(str(store), log_id, origin))
                self._process = start_module(scribe.__name__, stdin=theirs.fileno())
            except OSError:
                ours.close()
                raise
        ours.settimeout(_PATIENCE_SECONDS)
        self._loop.add_reader(ours.fileno(), self._hear)

    def send(self, group: scribe.Group, on_answer: Callable[[], object]) -> None:
        """`on_answer` is called on the loop, once, when `receive` need no longer wait."""
        self._on_answer, self.used_at = on_answer, time.monotonic()
        try:
            self._pipe.send(scribe.encode(group))
        except OSError:
            raise self._given_up() from None

    def receive(self) -> Tip:
        if on_answer := self._on_answer:
            self._on_answer = None
            self._loop.call_soon(on_answer)
        try:
            return _decode_tip(self._pipe.receive())
        except OSError:
            raise self._given_up() from None

    def _hear(self) -> None:
        if on_answer := self._on_answer:
            self._on_answer = None
            on_answer()
            return
        self._pipe.socket.settimeout(0)
        try:
            self._pipe.receive()
            self.is_ready = True
        except BlockingIOError:
            pass  # it was an answer, which has been received since the loop looked
        except OSError:
            self.end()
            return
        self._pipe.socket.settimeout(_PATIENCE_SECONDS)

    def _given_up(self) -> StorageError:
        self.end()
        cause = "the process that writes it has ended or hangs"
        return StorageError(self._store, cause, "storage_away")

    def end(self) -> None:
        if not self.has_ended:
            self.is_ready, self.has_ended = False, True
            self._loop.remove_reader(self._pipe.socket.fileno())
            self._process.kill()
            self._process.wait()
            self._pipe.close()
