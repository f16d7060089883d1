"""Listen for callers from other machines."""

import asyncio
import socket
import ssl
from contextlib import suppress

from hushtrail.daemon.connection_limits import ConnectionLimits, Slot
from hushtrail.daemon.listener import room_for_connections
from hushtrail.daemon.web import peer
from hushtrail.daemon.web.admission import Admission, server_context
from hushtrail.daemon.web.monitor import Monitor
from hushtrail.daemon.web.routes import Answering, Routes
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config
from hushtrail.home.layout import Home
from hushtrail.home.tokens import Tokens
from hushtrail.signer.service import Signer
from hushtrail.web import server
from hushtrail.web.addresses import is_loopback

_BACKLOG = 1024
_OUT_OF_FILES_SECONDS = 0.1
_CLOSING_SECONDS = 2


class HttpsListener:
    def __init__(self, home: Home, config: Config, listen: str) -> None:
        """Mistakes are found here, so that a standby does not find one when it is needed."""
        host, _ = server.host_and_port(listen)
        if config.tls is None and not is_loopback(host):
            raise HushtrailError(
                "plain HTTP is served on loopback only, since it would show tokens and agents' "
                "work to the network. Put `tls: {cert: FILE, key: FILE}` in signer.yaml.",
                "usage",
            )
        self._listen = listen
        self._config = config
        self._context = server_context(home, config.tls) if config.tls else None
        self._limits = ConnectionLimits(room_for_connections() // 2)
        self._accepting: asyncio.Task[None] | None = None
        self._serving: set[asyncio.Task[None]] = set()

    def open(self, signer: Signer, answer: Answering) -> str:
        """Return the address that it listens on."""
        admission = Admission(Tokens(self._config.tokens), self._config.tls)
        self._monitor = Monitor(signer)
        self._routes = Routes(admission, self._monitor, answer, self._config.fail_mode)
        listener = server.listen(self._listen)
        listener.listen(_BACKLOG)
        listener.setblocking(False)
        self._accepting = asyncio.create_task(self._accept_all(listener))
        address = server.address_of(listener)
        return address.replace("http", "https", 1) if self._context else address

    def close(self) -> None:
        """Requests that are in hand are still answered."""
        if self._accepting:
            self._accepting.cancel()

    async def _accept_all(self, listener: socket.socket) -> None:
        with listener:
            while True:
                try:
                    accepted, place = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:
                    await asyncio.sleep(_OUT_OF_FILES_SECONDS)
                    continue
                task = asyncio.create_task(self._serve(accepted, place[0]))
                self._serving.add(task)
                task.add_done_callback(self._serving.discard)
                await asyncio.sleep(0)  # a flood of connections must not keep calls from their turn

    async def _serve(self, accepted: socket.socket, address: str) -> None:
        task = asyncio.current_task()
        assert task
        slot = Slot(address, task.cancel)
        self._limits.enter(slot)
        self._monitor.connections += 1
        try:
            with suppress(EOFError, OSError):  # the caller has gone, or has stalled
                await self._converse(accepted, address, slot)
        finally:
            self._monitor.connections -= 1
            self._limits.leave(slot)

    async def _converse(self, accepted: socket.socket, address: str, slot: Slot) -> None:
        loop, reader, context = asyncio.get_running_loop(), asyncio.StreamReader(), self._context
        try:
            transport, protocol = await loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader),
                accepted,
                ssl=context,
                ssl_handshake_timeout=peer.STALL_SECONDS if context else None,
            )
        except ssl.SSLError:
            self._monitor.handshake_failed(address)
            return
        try:
            writer = asyncio.StreamWriter(transport, protocol, reader, loop)
            caller = peer.Peer(reader, writer, self._limits, slot)
            while await self._routes.serve_one(caller, address):
                pass
            writer.close()
            await asyncio.wait_for(writer.wait_closed(), _CLOSING_SECONDS)
        finally:
            with suppress(AttributeError):  # Python 3.11's, once a TLS transport has closed
                transport.abort()
