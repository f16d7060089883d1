"""Run the signer and the relay behind a listener, until told to stop."""

import asyncio
import functools
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hushtrail.agents import AGENTS, hook_files
from hushtrail.daemon import process
from hushtrail.daemon.clients import Client, Desk
from hushtrail.daemon.connection import Connection, own_uid
from hushtrail.daemon.cosignatures import CosignatureCollector
from hushtrail.daemon.heartbeat import Heartbeat
from hushtrail.daemon.listener import Listener, user_name
from hushtrail.daemon.maintenance import Maintenance
from hushtrail.daemon.notify import notify
from hushtrail.daemon.process import Installation
from hushtrail.daemon.turn_ends import turn_ends
from hushtrail.daemon.waiters import Waiters
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home import system
from hushtrail.home.config import Config, load_config, load_system_config
from hushtrail.home.layout import Home
from hushtrail.protocol import requests, wire
from hushtrail.relay.gaps import GapsFirst
from hushtrail.relay.hook import Hook, SignerCall
from hushtrail.relay.relay import Relay
from hushtrail.signer.access import Caller
from hushtrail.signer.faults import describe_fault
from hushtrail.signer.service import Signer
from hushtrail.system.account import become_signer
from hushtrail.transport import environment, link
from hushtrail.transport.link import GAPS_SIGNED

if TYPE_CHECKING:
    from hushtrail.daemon.web.listener import HttpsListener

_STANDBY_SECONDS = 0.25
_MAX_CALLERS = 1024
_SERVED = (
    b"`hushtrail signer serve` has run here, so a signer that a hook or command starts keeps its\n"
    b"defaults for the vault, retention and grants. Delete this file to go back to the dev ones.\n"
)


def serve(
    home: Home, *, dev: bool, on_ready: Callable[[str | None], None], listen: str | None = None
) -> None:
    """In system mode this runs the system signer, whichever home is named.

    `on_ready` is given the address for other machines, if there is one.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the loop takes it over
    os.umask(0o077)
    is_system = environment.is_system_mode()
    if is_system:
        if dev:
            raise HushtrailError("system mode has no dev signer. Run `hushtrail doctor`.")
        become_signer()
        home = system.SIGNER_HOME
    home.create()
    has_dev_defaults = dev and not home.served_mark.exists()
    config = load_system_config() if is_system else load_config(home, dev=has_dev_defaults)
    https = None if dev else _https(home, config, listen)
    installation = Installation()
    hook_files.refresh(home, config.fail_mode, installation.version)
    try:
        process.hold_lock(str(home.root), process.PREDECESSOR_SECONDS if dev else 1)
    except TimeoutError:
        advice = system.how_to_stop() if is_system else "`hushtrail down` stops it."
        message = f"another signer is running in {home.root}. {advice}"
        raise HushtrailError(message, "already_running") from None
    if not dev:
        write_durably(home.served_mark, _SERVED)
    make = functools.partial(Server, home, config, installation, https, on_demand=dev)
    asyncio.run((make() if dev else _standing_by(make)).run(on_ready))


def _https(home: Home, config: Config, listen: str | None) -> "HttpsListener | None":
    if address := listen or config.listen:
        from hushtrail.daemon.web.listener import HttpsListener

        return HttpsListener(home, config, address)
    return None


def _standing_by(make: "Callable[[], Server]") -> "Server":
    """While another signer writes this log, wait to take it over."""
    is_waiting = False
    while True:
        try:
            return make()
        except HushtrailError as error:
            if error.code != "standby" and not (is_waiting and error.code == "storage_away"):
                raise
        if not is_waiting:
            print("Standing by: another signer is writing this log.", file=sys.stderr, flush=True)
        is_waiting = True
        time.sleep(_STANDBY_SECONDS)


class Server:
    def __init__(
        self,
        home: Home,
        config: Config,
        installation: Installation,
        https: "HttpsListener | None",
        *,
        on_demand: bool,
    ) -> None:
        """A signer that hooks start on demand may stop, since the next hook starts another."""
        self._home = str(home.root)
        self._on_demand = on_demand
        self._config = config
        self._installation = installation
        self._https = https
        self._signer = Signer(
            home, config, installation.version, AGENTS, functools.partial(notify, config.notify)
        )
        self._collector = CosignatureCollector(self._signer, config.witnesses)
        self._relay = Relay(self._home, config.fail_mode, self._signer.workers)
        self._listener = Listener(home, config, self._serve)
        self._caller = functools.lru_cache(_MAX_CALLERS)(self._identify)
        self._maintenance = Maintenance(home, config, self._signer, self._as(own_uid()))
        self._stopping = asyncio.Event()
        self._in_flight = process.InFlight()
        self._waiters = Waiters(lambda caller: functools.partial(self._collector.call, caller))
        self._desk = Desk(
            self._signer, self._answer, self._waiters, self._in_flight, self._stopping
        )

    async def run(self, on_ready: Callable[[str | None], None]) -> None:
        process.take_over_loop(self._stop)
        await self._maintenance.run_due_jobs()
        await self._publish_keys()
        address = self._https.open(self._signer, self._answer_remote) if self._https else None
        await self._listener.open()
        on_ready(address)
        self._collector.start()
        while not self._stopping.is_set() and self._is_wanted():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), self._maintenance.interval)
            await self._maintenance.run_due_jobs()
        self._stop()
        await self._in_flight.drain()
        self._collector.stop()
        self._signer.close()

    def _is_wanted(self) -> bool:
        is_replaced = self._on_demand and environment.is_system_mode()
        return self._listener.is_reachable() and not is_replaced

    async def _publish_keys(self) -> None:
        """Other users cannot enter the home, and `verify` must work with no signer running."""
        if self._config.mode == "system":
            keys = await self._as(own_uid())(requests.PublicKeys())
            write_durably(system.PUBLIC_KEYS, "".join(f"{key}\n" for key in keys).encode(), 0o644)

    def _stop(self) -> None:
        self._listener.close()
        if self._https:
            self._https.close()
        self._stopping.set()

    def _identify(self, uid: int) -> Caller:
        return Caller.of(uid, user_name(uid), self._config, owns_keys=uid == own_uid())

    def _as(self, uid: int) -> SignerCall:
        return functools.partial(self._collector.call, self._caller(uid))

    async def _serve(self, connection: Connection) -> None:
        greeting, header = await connection.greeting()
        if self._on_demand and connection.uid != own_uid():
            connection.send(b"this signer serves only the user who started it. Start your own.")
        elif self._must_give_way(header.get("version", "")):
            self._stop()  # the caller sees the connection close, and starts the newer one
        elif greeting == link.HOOK_GREETING:
            await self._serve_hook(connection, header)
        elif greeting == link.CLIENT_GREETING:
            try:
                await self._serve_client(connection)
            finally:
                if not self._stopping.is_set():  # a held call outlives a restart
                    with self._in_flight.working():
                        await self._waiters.abandon(connection)

    def _must_give_way(self, callers_version: str) -> bool:
        is_outdated = self._installation.is_outdated(callers_version)
        return self._stopping.is_set() or (self._on_demand and is_outdated)

    async def _serve_hook(self, connection: Connection, header: dict[str, str]) -> None:
        hook = Hook(header, await connection.receive(), connection.send, connection.receive)
        if self._on_demand and environment.has_joined(self._home):  # a hook that is too old to know
            hook.fail("this machine has joined a company's signer. Run `hushtrail setup`.")
            return
        on_signed = functools.partial(connection.send, GAPS_SIGNED)
        call = GapsFirst(self._as(connection.uid), self._home, header.get("outages", ""), on_signed)
        with self._in_flight.working(), Heartbeat(hook, self._signer.workers):
            try:
                await self._relay.serve(hook, call, turn_ends(hook, connection.uid))
            except Exception as error:
                fault = describe_fault(error)
                hook.fail(str(fault))
                if not isinstance(error, HushtrailError):  # the signer records its own
                    await self._maintenance.record_fault(fault, connection.uid)

    async def _serve_client(self, connection: Connection) -> None:
        await self._maintenance.sign_gaps()  # so that what is read next shows them
        connection.send(b"")
        await Client(self._desk, connection, self._caller(connection.uid)).serve()

    async def _answer_remote(
        self, caller: Caller, request: requests.Request[Any], ticket: wire.Ticket
    ) -> Any:
        if self._stopping.is_set():
            raise HushtrailError("it is stopping.", "stopping")
        with self._in_flight.working():
            return await self._answer(caller, request, ticket)

    async def _answer(
        self, caller: Caller, request: requests.Request[Any], ticket: wire.Ticket
    ) -> Any:
        if isinstance(request, requests.Stop):
            caller.require_keys("stop it")
            self._stop()
            return None
        if isinstance(request, requests.ListApprovals | requests.AnswerApproval):
            await self._waiters.abandon()
        answer = await self._collector.call(caller, request, ticket)
        if isinstance(request, requests.RotateKey):
            await self._publish_keys()
        return answer
