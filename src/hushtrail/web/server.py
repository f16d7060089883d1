"""What the commands that serve HTTP share: `--listen`, the server extra, and a clean stop."""

import importlib.util
import os
import signal
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from hushtrail.errors import HushtrailError

_GRACE_SECONDS = 5


def server_extra(name: str) -> None:
    """Raise unless the server extra is installed. `name` is what needs it, as in "the gateway"."""
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        message = f"{name} needs the server extra. In Hushtrail's checkout: pip install '.[server]'"
        raise HushtrailError(message, "missing_extra")


def host_and_port(address: str) -> tuple[str, int]:
    """Read HOST:PORT. Without a host that is loopback, and port 0 is any free one."""
    try:
        parts = urlsplit(f"//{address.strip()}")
        host, port = parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        port = None
    if port is None:
        raise HushtrailError("--listen takes HOST:PORT, such as 127.0.0.1:8080.", "usage")
    return host, port


def listen(address: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        message = f"cannot listen on {address} ({why}). Choose another --listen."
        raise HushtrailError(message) from None
    # Connections inherit this. Without it, a second small write waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: Any, listener: socket.socket) -> None:
    """Serve an ASGI app, and return after SIGINT, SIGTERM or SIGHUP."""
    import uvicorn

    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="critical",  # uvicorn's logs would quote addresses and exceptions
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=120,  # longer than clients keep an idle connection
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    # Once it has stopped, uvicorn raises the signal again, which would otherwise end the process.
    signal.signal(signal.SIGTERM, stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, stop)
    with suppress(KeyboardInterrupt):
        server.run([listener])
