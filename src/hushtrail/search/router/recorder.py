"""Write sessions to the ledger in the order of their searches. A search never fails for it."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.reports.escaping import safe
from hushtrail.search.router.sessions import Batch
from hushtrail.transport import outages

_PATIENCE_SECONDS = 3
_MAX_WAITING = 256


class Recorder:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._writer = ThreadPoolExecutor(1)
        self._waiting: set[asyncio.Future[None]] = set()

    async def record(self, make: Callable[[], Batch | None]) -> None:
        """Run `make`, and write its batch, on the one writing thread. Waits only so long."""
        if len(self._waiting) >= _MAX_WAITING:
            self._note_gap("the signer is not keeping up. Run `hushtrail doctor`.")
            return
        written = asyncio.wrap_future(self._writer.submit(self._write_or_own_up, make))
        self._waiting.add(written)
        written.add_done_callback(self._waiting.discard)
        await asyncio.wait([written], timeout=_PATIENCE_SECONDS)

    def close(self) -> None:
        self._writer.shutdown()

    def _write_or_own_up(self, make: Callable[[], Batch | None]) -> None:
        try:
            if batch := make():
                self._write(batch)
        except Exception as error:  # another's words could quote the query or the trace
            self._note_gap(
                str(error) if isinstance(error, HushtrailError) else type(error).__name__
            )

    def _write(self, batch: Batch) -> None:
        try:
            self._channel.call(requests.Report(self._run_of(batch), batch.steps))
        except HushtrailError as error:
            if error.code != "run_ended":  # closed for being idle, between the two calls
                raise
            self._channel.call(requests.Report(self._run_of(batch), batch.steps))

    def _run_of(self, batch: Batch) -> str:
        session = f"router/{batch.session}"  # so that no client can name a hook's session
        run = self._channel.call(requests.Find(session)).run
        return (run or self._channel.call(requests.Start(batch.agent, "router", session))).run_id

    def _note_gap(self, cause: str) -> None:
        print(f"hushtrail: part of a search was not recorded: {safe(cause)}", file=sys.stderr)
        with suppress(OSError):
            outages.note(str(self._channel.home.root), "router", None)
