"""The daemon that stands between this machine's hooks and a remote signer.

It has no store and no private keys. Each hook brings its credentials, unless the home has them.
It runs in that signer's folder of the home, so sessions that name no signer keep the dev one.
"""

import asyncio
import functools
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hushtrail.agents import AGENTS, hook_files
from hushtrail.client.remote import RemoteSigner
from hushtrail.client.spool import Spool
from hushtrail.daemon import process, uplink
from hushtrail.daemon.connection import Connection, own_uid
from hushtrail.daemon.listener import Listener
from hushtrail.daemon.process import Installation
from hushtrail.daemon.turn_ends import turn_ends
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, load_config
from hushtrail.home.layout import Home
from hushtrail.policy import Places, Policy
from hushtrail.protocol import requests
from hushtrail.protocol.steps import AnyStep
from hushtrail.relay.gaps import GapsFirst, sign_gaps
from hushtrail.relay.hook import Hook
from hushtrail.relay.offline import Offline
from hushtrail.relay.relay import Relay
from hushtrail.signer.faults import describe_fault
from hushtrail.signer.policies import cautious_policy
from hushtrail.transport import config_file, environment, link, outages, routes

_TURN_SECONDS = 3
_WARM_SECONDS = 30
_IDLE_SECONDS = 3600
_IDLE_WITH_NOTES_SECONDS = 24 * 3600
_MAX_CREDENTIALS = 16
_HANDOVER_SECONDS = 1
_BEHIND = "earlier events still wait for the signer. Run `hushtrail doctor`."


def serve_relay(home: Home, folder: str, on_ready: Callable[[], None]) -> None:
    os.umask(0o077)
    config, installation = load_config(home, dev=False), Installation()
    hook_files.refresh(home, config.fail_mode, installation.version)
    try:
        process.hold_lock(folder, process.PREDECESSOR_SECONDS)
    except TimeoutError:
        raise HushtrailError("the relay is stuck. Run `hushtrail down`.") from None
    asyncio.run(RelayServer(home, folder, config, installation).run(on_ready))


class RelayServer:
    def __init__(self, home: Home, folder: str, config: Config, installation: Installation) -> None:
        self._home = home
        self._folder = folder
        self._config = config
        self._installation = installation
        self._relay = Relay(folder, config.fail_mode)
        self._spool = Spool(folder)
        self._offline = Offline(folder, self._spool, self._relay)
        self._policy: Policy | None = None
        self._listener = Listener(Home(Path(folder)), config, self._serve)
        self._signer_for = functools.lru_cache(_MAX_CREDENTIALS)(self._new_signer)
        self._latest: RemoteSigner | None = None
        self._used_at = self._warmed_at = time.monotonic()
        self._stopping = asyncio.Event()
        self._in_flight = process.InFlight()

    async def run(self, on_ready: Callable[[], None]) -> None:
        process.take_over_loop(self._stop)
        await self._listener.open()
        on_ready()
        keeping = asyncio.create_task(self._keep_in_touch())
        while not self._stopping.is_set() and self._is_wanted():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _TURN_SECONDS)
        self._stop()
        keeping.cancel()
        await self._in_flight.drain()

    def _stop(self) -> None:
        self._listener.close()
        self._stopping.set()

    def _is_wanted(self) -> bool:
        has_unsent = outages.has_notes(self._folder) or self._spool.waiting()
        limit = _IDLE_WITH_NOTES_SECONDS if has_unsent else _IDLE_SECONDS
        is_idle = time.monotonic() - self._used_at > limit
        return self._listener.is_reachable() and not is_idle and not environment.is_system_mode()

    async def _keep_in_touch(self) -> None:
        """Keep the connection warm and the snapshot fresh, and make good an outage once it ends."""
        while True:
            await asyncio.sleep(_TURN_SECONDS)
            is_due = time.monotonic() - self._warmed_at >= _WARM_SECONDS or self._spool.waiting()
            if (signer := self._latest) and (signer.is_away or is_due):
                self._warmed_at = time.monotonic()
                with suppress(HushtrailError, OSError):
                    await uplink.ask(signer, requests.LogSize())  # first, so one outage is one gap
                    await uplink.hand_over(signer, self._spool, _WARM_SECONDS)
                    await sign_gaps(self._folder, functools.partial(uplink.ask, signer))
                with suppress(HushtrailError, OSError):
                    if not signer.is_away:
                        await self._refresh_policy(signer)

    async def _refresh_policy(self, signer: RemoteSigner) -> None:
        await uplink.refresh_policy(signer)
        self._policy = None

    def _snapshot(self, signer: RemoteSigner) -> Policy | None:
        if self._policy is None and (signed := signer.pins.policy()):
            self._policy = _policy_of(signed.snapshot)
        return self._policy

    def _new_signer(self, named: str, *given: str) -> RemoteSigner:
        credentials = dict(zip(routes.CREDENTIALS, given, strict=True))
        return RemoteSigner(self._home, self._folder, named, credentials)

    async def _serve(self, connection: Connection) -> None:
        greeting, header = await connection.greeting()
        if connection.uid != own_uid():
            return
        is_outdated = self._installation.is_outdated(header.get("version", ""))
        if greeting == link.STOP_GREETING or is_outdated or self._stopping.is_set():
            self._stop()  # a hook sees the connection close, and starts the newer one
        elif greeting == link.HOOK_GREETING:
            hook = Hook(header, await connection.receive(), connection.send, connection.receive)
            given = (header[name] for name in routes.CREDENTIALS)
            self._latest = signer = self._signer_for(header["signer"], *given)
            self._used_at = time.monotonic()
            with self._in_flight.working():
                try:
                    await self._serve_hook(hook, signer)
                except Exception as error:
                    hook.fail(str(describe_fault(error)))

    async def _serve_hook(self, hook: Hook, signer: RemoteSigner) -> None:
        tried: list[uplink.HookCalls] = []
        try:
            if await self._is_caught_up(signer):
                await self._serve_online(hook, signer, tried)
                return
            error = HushtrailError(_BEHIND, "unreachable")
        except HushtrailError as failure:
            error = failure
        policy = self._snapshot(signer)
        if policy is None or any(calls.was_held for calls in tried):
            raise error
        places = Places(hook.home, signer.own_paths(), os.getpid())
        is_closed = self._fails_closed(signer) or config_file.asks_for_closed(str(self._home.root))
        if error.code != "unreachable" or is_closed:
            if not hook.denial:
                await self._offline.deny(hook, policy, places)
            raise error
        is_doubtful = any(calls.has_reported for calls in tried)
        await self._offline.serve(hook, policy, places, is_doubtful=is_doubtful)

    async def _is_caught_up(self, signer: RemoteSigner) -> bool:
        """No event may overtake those in the spool. On a train, no hook waits for the network."""
        if not self._spool.waiting():
            return True
        return not signer.is_away and await uplink.hand_over(signer, self._spool, _HANDOVER_SECONDS)

    async def _serve_online(
        self, hook: Hook, signer: RemoteSigner, tried: list[uplink.HookCalls]
    ) -> None:
        try:
            await self._pass_on(hook, signer, tried)
        except HushtrailError as error:
            if error.code != uplink.STALE:
                raise
            hook.is_retry = True  # it may have started a run already
            await self._pass_on(hook, signer, tried)
        if tried[-1].has_started:  # as it does under a changed policy
            with suppress(HushtrailError, OSError):  # the hook has had its answer
                await self._refresh_policy(signer)

    def _overhear(self, signer: RemoteSigner, session: str, steps: list[AnyStep]) -> None:
        with suppress(HushtrailError, OSError):
            self._offline.overhear(session, self._snapshot(signer) or cautious_policy(), steps)

    async def _pass_on(
        self, hook: Hook, signer: RemoteSigner, tried: list[uplink.HookCalls]
    ) -> None:
        may_guess = not outages.has_notes(self._folder)
        calls = uplink.HookCalls(
            signer, self._relay, len(hook.payload), may_guess=may_guess, is_careful=bool(tried)
        )
        self._relay.fail_mode = "closed" if self._fails_closed(signer) else "open"
        calls.on_reported = functools.partial(self._overhear, signer)
        tried.append(calls)
        call = GapsFirst(calls, self._folder, "", lambda: None)
        await self._relay.serve(hook, call, turn_ends(hook, own_uid()))

    def _fails_closed(self, signer: RemoteSigner) -> bool:
        return signer.fails_closed or self._config.fail_mode == "closed"


@functools.lru_cache(1)
def _policy_of(snapshot: bytes) -> Policy:
    return Policy.from_snapshot(snapshot, AGENTS)
