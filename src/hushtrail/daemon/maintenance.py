"""What the daemon does unasked: retention, ending idle runs, indexing, and signing gaps."""

import asyncio
import time
from contextlib import suppress

from hushtrail.daemon.connection import own_uid
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config
from hushtrail.home.layout import Home
from hushtrail.relay.gaps import sign_gaps
from hushtrail.relay.hook import SignerCall
from hushtrail.signer import notes
from hushtrail.signer.service import Signer

_RETENTION_SECONDS = 3600
_LONGEST_INTERVAL = 5.0
_WORTH_INDEXING = 1024  # records
_INDEXING_SECONDS, _INDEXING_PAUSE = 1.5, 0.01
_SLICE = 0.003  # seconds, which a decision may have to wait


class Maintenance:
    """A job that fails is tried again at the next turn."""

    def __init__(self, home: Home, config: Config, signer: Signer, as_owner: SignerCall) -> None:
        self.interval = max(0.1, min(_LONGEST_INTERVAL, config.idle_timeout_s / 2))
        self._home = str(home.root)
        self._signer = signer
        self._as_owner = as_owner
        self._retained_at: float | None = None
        self._is_first_turn = True
        self._guests_faults: set[str] = set()

    async def run_due_jobs(self) -> None:
        # Not at the start: the hook that started the daemon knows more about its own session.
        if not self._is_first_turn:
            await self.sign_gaps()
        with suppress(HushtrailError):
            await self._signer.do(lambda dispatcher: dispatcher.sign_operators_changes())
        with suppress(HushtrailError):
            # The wall clock, because the monotonic one stands still while a laptop sleeps.
            now = time.time()
            if self._retained_at is None or abs(now - self._retained_at) >= _RETENTION_SECONDS:
                await self._signer.do(lambda dispatcher: dispatcher.erasure.apply_retention())
                self._retained_at = now
        if not self._is_first_turn:
            with suppress(HushtrailError):
                await self._signer.end_what_is_overdue()
            with suppress(HushtrailError):
                await self._index()
        self._is_first_turn = False

    async def _index(self) -> None:
        """A filter indexes what is left, so this only spares it a long wait."""
        behind = await self._signer.do(lambda dispatcher: dispatcher.indexer.behind())
        until = time.monotonic() + _INDEXING_SECONDS
        while behind > _WORTH_INDEXING and time.monotonic() < until:
            behind = await self._signer.do(lambda dispatcher: dispatcher.indexer.advance(_SLICE))
            await asyncio.sleep(_INDEXING_PAUSE)

    async def sign_gaps(self) -> None:
        with suppress(HushtrailError, OSError):
            await sign_gaps(self._home, self._as_owner)

    async def record_fault(self, fault: HushtrailError, uid: int) -> None:
        """Other users could cause a fault at will, so each of theirs is recorded only once."""
        if uid != own_uid():
            if str(fault) in self._guests_faults:
                return
            self._guests_faults.add(str(fault))
        with suppress(HushtrailError):
            await self._signer.do(
                lambda dispatcher: notes.error(dispatcher.runs.signer_run(), fault.code, str(fault))
            )
