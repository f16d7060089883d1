"""`python -m hushtrail.search.sender FILE`: delete a queued turn end, and post it once."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.search import client
from hushtrail.search.messages import TURNS_PATH
from hushtrail.search.remote import Server
from hushtrail.search.settings import load_router

_SECONDS = 10


def send_queued(path: Path) -> None:
    body = path.read_bytes()
    path.unlink()
    router = load_router(Home(path.parents[1]))
    if router and router.turn_end:
        server = Server("the router", router.url + TURNS_PATH)
        server.post(client.headers(router.key), body, time.monotonic() + _SECONDS)


if __name__ == "__main__":
    with suppress(HushtrailError, OSError):
        send_queued(Path(sys.argv[1]))
