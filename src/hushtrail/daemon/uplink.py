"""The relay's calls to a remote signer: one round trip a hook, and little waiting in an outage."""

import asyncio
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from msgspec.structs import replace

from hushtrail.client.remote import RemoteSigner
from hushtrail.client.spool import Spool
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.requests import Answer, Request
from hushtrail.protocol.steps import AnyStep
from hushtrail.protocol.wire import Ticket
from hushtrail.relay.relay import Relay

STALE = "stale"

_TIMEOUT = 8.0  # less than a hook waits
_PATIENCE = 3.0  # enough for a restart, or for a standby to take over
_TIMEOUT_WHILE_AWAY = 1.0
_SECONDS_PER_BYTE = 1e-6
_LIMIT_PAUSES = (0.02, 0.08, 0.2)  # a moment over the tenant's limit should not cost a gap
_MAX_THREADS = 128  # a held call keeps one

_threads = ThreadPoolExecutor(_MAX_THREADS)


async def ask(
    signer: RemoteSigner,
    request: Request[Answer],
    ticket: Ticket | None = None,
    *,
    timeout: float = _TIMEOUT,
    patience: float = 0,
) -> Answer:
    ticket = ticket or Ticket(os.urandom(16))
    call = functools.partial(signer.call, request, ticket, timeout=timeout, patience=patience)
    return await in_thread(call)


async def hand_over(signer: RemoteSigner, spool: Spool, seconds: float) -> bool:
    """Return whether the spool is now empty."""
    call = functools.partial(signer.call, timeout=_TIMEOUT, patience=0)
    try:
        return await in_thread(spool.hand_over, call, seconds)
    except HushtrailError as error:
        if error.code != "rate_limited":
            raise
    return False


async def refresh_policy(signer: RemoteSigner) -> None:
    await in_thread(signer.refresh_policy, _TIMEOUT)


async def in_thread(work: Callable[..., Answer], *arguments: object) -> Answer:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


class HookCalls:
    """One hook's calls. `Find` is answered from memory, and the `Report` has the signer check that.

    A report that rests on a wrong answer records nothing and raises STALE. The hook is then served
    again with `is_careful`.
    """

    def __init__(
        self,
        signer: RemoteSigner,
        relay: Relay,
        payload_size: int,
        *,
        may_guess: bool,
        is_careful: bool,
    ) -> None:
        self._signer = signer
        self._relay = relay
        self._extra_seconds = payload_size * _SECONDS_PER_BYTE
        self._may_guess = may_guess and not is_careful
        self._is_careful = is_careful
        self._opened: requests.Opened | None = None
        self._session = ""
        self.on_reported: Callable[[str, list[AnyStep]], None] = lambda *_: None
        self.has_reported = False  # the hook's own event, whether or not it arrived
        self.was_held = self.has_started = False

    async def __call__(self, request: Request[Answer], ticket: Ticket | None = None) -> Answer:
        self.was_held |= isinstance(request, requests.AwaitApproval)
        self.has_started |= isinstance(request, requests.Start)
        if isinstance(request, requests.Find):
            self._session = request.session
        if isinstance(request, requests.Report):
            self.has_reported |= ticket is not None
            verdict = await self._report(request, ticket)
            if ticket:  # soon, so that the agent has its answer first
                asyncio.get_running_loop().call_soon(self.on_reported, self._session, request.steps)
            return cast(Answer, verdict)
        if isinstance(request, requests.Consult):
            consult = replace(request, recorder=requests.Recorder(pid=os.getpid()))
            return cast(Answer, await self._ask(consult, ticket))
        if isinstance(request, requests.Find) and (guess := self._guess(request.session)):
            self._opened = guess
            return cast(Answer, requests.Found(guess))
        answer = await self._ask(request, ticket)
        if isinstance(answer, requests.Found | requests.Opened):
            self._opened = answer.run if isinstance(answer, requests.Found) else answer
        return answer

    def _guess(self, session: str) -> requests.Opened | None:
        opened = self._relay.followed(session) if self._may_guess else None
        return opened if opened and not opened.policy_error else None

    async def _report(
        self, report: requests.Report, ticket: Ticket | None
    ) -> requests.Verdict | None:
        opened = None if self._is_careful else self._opened
        memory = opened.memory if opened and not opened.policy_error else None
        checked = replace(report, memory=memory, recorder=requests.Recorder(pid=os.getpid()))
        try:
            return await self._ask(checked, ticket)
        except HushtrailError as error:
            if memory and error.code in ("run_ended", "not_found"):
                raise HushtrailError(str(error), STALE) from None
            raise

    async def _ask(self, request: Request[Answer], ticket: Ticket | None) -> Answer:
        """Once the signer is known to be away, each hook makes only one quick attempt."""
        is_away = self._signer.is_away
        timeout = (_TIMEOUT_WHILE_AWAY if is_away else _TIMEOUT) + self._extra_seconds
        patience = 0 if is_away else _PATIENCE
        attempt = functools.partial(
            ask, self._signer, request, ticket, timeout=timeout, patience=patience
        )
        for seconds in _LIMIT_PAUSES:
            try:
                return await attempt()
            except HushtrailError as error:
                if error.code != "rate_limited":
                    raise
            await asyncio.sleep(seconds)
        return await attempt()
