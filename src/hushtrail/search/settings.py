"""The router that `connect` chose, and the checks on addresses and keys."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from hushtrail.errors import HushtrailError
from hushtrail.files import sync, write_durably
from hushtrail.home.layout import Home
from hushtrail.trace.text import read_json
from hushtrail.web.addresses import is_loopback

SETTINGS_FILE = "search.json"
KEY_VARIABLE = "HUSHTRAIL_ROUTER_KEY"

_KEY = re.compile(r"[!-~]{1,4096}")


class Router(Struct, frozen=True):
    url: str
    key: str
    turn_end: bool = False
    allow_http: bool = False


def load_router(home: Home) -> Router | None:
    path = home.root / SETTINGS_FILE
    try:
        router = read_json(path.read_bytes(), Router)
    except FileNotFoundError:
        return None
    except ValueError:  # the parser's words could quote the key
        message = f"{path} is damaged. Run `hushtrail connect URL` again."
        raise HushtrailError(message, "bad_config") from None
    url = router_url(router.url, allow_http=router.allow_http)
    return Router(url, checked_key(router.key), router.turn_end, router.allow_http)


def save_router(home: Home, router: Router) -> None:
    home.create()
    text = msgspec.json.format(msgspec.json.encode(router)) + b"\n"
    write_durably(home.root / SETTINGS_FILE, text)
    (home.root / SETTINGS_FILE).chmod(0o600)


def router_url(typed: str, *, allow_http: bool) -> str:
    url = base_url(typed, "/v1/search", "/v1")
    if "@" in urlsplit(url).netloc:
        advice = f"Leave it out, and give the key at the prompt or in {KEY_VARIABLE}."
        raise HushtrailError(f"the router's address holds a credential. {advice}", "usage")
    if url.startswith("http:") and not allow_http and not is_loopback(urlsplit(url).hostname):
        raise HushtrailError(
            "plain HTTP would show the key and the trace to the network. "
            "Use https://, or accept that with `hushtrail connect URL --allow-http`.",
            "usage",
        )
    return url


def base_url(typed: str, *endpoints: str) -> str:
    """A server's address, without an endpoint that was typed after it. Errors do not quote it."""
    with suppress(ValueError):
        parts = urlsplit(typed.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        is_one_word = typed.strip().isprintable() and " " not in typed.strip()
        if is_web and is_one_word and not parts.query and not parts.fragment:
            path = parts.path.rstrip("/")
            for endpoint in endpoints:
                path = path.removesuffix(endpoint)
            return f"{parts.scheme}://{parts.netloc}{path}"
    advice = "Write it as https://HOST[:PORT][/PATH], with no ? or # part."
    raise HushtrailError(f"that is not a server's address. {advice}", "usage")


def checked_key(typed: str) -> str:
    key = typed.removeprefix("\ufeff").strip()
    if not _KEY.fullmatch(key):
        problem = "must be one word of printable ASCII" if key else "is empty"
        message = f"the router's key {problem}. Give it at the prompt or in {KEY_VARIABLE}."
        raise HushtrailError(message, "usage")
    return key


def create_once(path: Path, data: bytes) -> None:
    """Make a private file, whole or not at all. Of two processes that try, the first wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".hushtrail-") as staged:
        staged.write(data)
        staged.flush()
        sync(staged.fileno())
        with suppress(FileExistsError):
            os.link(staged.name, path)
