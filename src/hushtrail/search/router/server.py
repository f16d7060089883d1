"""Start the router: its key, its socket and its signer."""

import os
import secrets
from collections.abc import Callable
from contextlib import closing

from hushtrail.client.channel import Channel
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.search.router.app import Endpoints
from hushtrail.search.router.recorder import Recorder
from hushtrail.search.settings import KEY_VARIABLE, base_url, checked_key, create_once
from hushtrail.web import server
from hushtrail.web.addresses import is_loopback

KEY_FILE = "router.key"


def serve(upstream: str, listen: str, seconds: float, say: Callable[[str], None]) -> None:
    upstream = base_url(upstream, "/search")
    with server.listen(listen) as listener, Channel() as channel:
        key, source = _key(channel.home)
        channel.call(requests.LogSize())  # better to fail now than to record nothing
        say(f"The router is serving {server.address_of(listener)}")
        say(f"Its key is in {source}.")
        if not is_loopback(listener.getsockname()[0]):
            say("It speaks plain HTTP. Put TLS in front of it, or the network sees key and traces.")
        with closing(Recorder(channel)) as recorder:
            server.run(Endpoints(upstream, key, seconds, recorder).app(), listener)


def _key(home: Home) -> tuple[str, str]:
    """The key, and where it comes from."""
    if named := os.environ.get(KEY_VARIABLE):
        return checked_key(named), KEY_VARIABLE
    path = home.keys / KEY_FILE
    if not path.exists():
        home.create()
        create_once(path, secrets.token_hex(32).encode() + b"\n")
    return checked_key(path.read_text("utf-8", "replace")), str(path)
