"""Listen for local callers, and establish who each one is."""

import asyncio
import hmac
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from hushtrail.daemon.connection import Connection, GuestConnection, Reader, own_uid
from hushtrail.daemon.connection_limits import ConnectionLimits
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home.config import Config
from hushtrail.home.layout import Home
from hushtrail.transport import link, routes

_BACKLOG = 1024
_BUFFER = 1024 * 1024
_TOKEN_SECONDS = 10
_GUEST_BUFFER = 64 * 1024
_MAX_CONNECTIONS = 4096
_MAX_FILES = 10240  # macOS starts at 256, and refuses more than this whatever its hard limit says


class Listener:
    """A Unix socket where there are any; otherwise loopback TCP, behind a token file."""

    def __init__(
        self, home: Home, config: Config, serve: Callable[[Connection], Awaitable[None]]
    ) -> None:
        self._is_shared = config.mode == "system"
        own_socket = home.run / link.SOCKET_FILE
        self._socket_file = Path(routes.system_signer()[0]) if self._is_shared else own_socket
        self._limits = ConnectionLimits(room_for_connections())
        self._token_file = home.run / link.TOKEN_FILE
        self._serve = serve
        fits = sys.platform == "linux" or not link.is_too_long(str(self._socket_file))
        self._uses_tcp = config.transport == "tcp" or not (hasattr(socket, "AF_UNIX") and fits)
        self._client_token, self._signer_token = (os.urandom(32).hex().encode() for _ in range(2))
        self._server: asyncio.Server | None = None

    async def open(self) -> None:
        self._remove_files()
        try:
            await (self._open_tcp() if self._uses_tcp else self._open_unix())
        except OSError as error:
            message = f"cannot listen in {self._socket_file.parent} ({error.strerror})."
            advice = "If its file system has no sockets, set `transport: tcp` in signer.yaml."
            raise HushtrailError(f"{message} {advice}", "bad_home") from None

    async def _open_unix(self) -> None:
        listening = socket.socket(socket.AF_UNIX)
        with link.ShortPath(str(self._socket_file)) as name:
            listening.bind(name)
        self._socket_file.chmod(0o666 if self._is_shared else 0o600)
        buffer = _GUEST_BUFFER if self._is_shared else _BUFFER
        self._server = await asyncio.get_running_loop().create_unix_server(
            partial(self._protocol, buffer), sock=listening, backlog=_BACKLOG
        )

    async def _open_tcp(self) -> None:
        self._server = await asyncio.get_running_loop().create_server(
            partial(self._protocol, _BUFFER), "127.0.0.1", 0, backlog=_BACKLOG
        )
        port = self._server.sockets[0].getsockname()[1]
        write_durably(
            self._token_file, b"%d %b %b\n" % (port, self._client_token, self._signer_token)
        )

    def _protocol(self, buffer: int) -> asyncio.Protocol:
        reader = Reader(buffer)
        return asyncio.StreamReaderProtocol(reader, lambda _, writer: self._accept(reader, writer))

    def is_reachable(self) -> bool:
        return (self._token_file if self._uses_tcp else self._socket_file).exists()

    def close(self) -> None:
        if self._server:
            if self.is_reachable():
                self._remove_files()
            self._server.close()
            self._server = None

    def _remove_files(self) -> None:
        for file in (self._socket_file, self._token_file):
            with suppress(OSError):
                file.unlink()

    async def _accept(self, reader: Reader, writer: asyncio.StreamWriter) -> None:
        try:
            uid = own_uid() if self._uses_tcp else _peer_uid(writer.get_extra_info("socket"))
            if uid == own_uid():
                await self._serve_owner(Connection(reader, writer))
            else:
                await self._serve_guest(GuestConnection(reader, writer, uid, self._limits))
        except (EOFError, OSError, asyncio.CancelledError):
            pass  # the caller has gone, or the signer is stopping
        finally:
            writer.close()

    async def _serve_owner(self, connection: Connection) -> None:
        if self._uses_tcp:
            await self._trade_tokens(connection)
        await self._serve(connection)

    async def _serve_guest(self, connection: GuestConnection) -> None:
        try:
            await self._serve(connection)
            await connection.flush()
        finally:
            connection.leave()

    async def _trade_tokens(self, connection: Connection) -> None:
        async with asyncio.timeout(_TOKEN_SECONDS):
            token = await connection.receive(len(self._client_token))
        if not hmac.compare_digest(token, self._client_token):
            raise ConnectionRefusedError
        connection.send(self._signer_token)


def _peer_uid(peer: socket.socket) -> int:
    # On other systems, only the owner can open the socket's folder.
    return link.peer_uid(peer) if sys.platform in ("linux", "darwin") else own_uid()


def room_for_connections() -> int:
    """Raise the limit on open files, and leave half of it for new arrivals and the store."""
    if sys.platform == "win32":
        return _MAX_CONNECTIONS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = max(soft, min(hard, _MAX_FILES))
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return min(_MAX_CONNECTIONS, files // 2)


def user_name(uid: int) -> str:
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            return pwd.getpwuid(uid).pw_name
    return str(uid)
