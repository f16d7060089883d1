"""Send a search to the router, and read its answer."""

import time
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.protocol.plain import parse_json, plain
from hushtrail.search.messages import SEARCH_PATH, Answer, Refusal, Search
from hushtrail.search.remote import Server
from hushtrail.search.settings import Router
from hushtrail.trace.text import Machine, head, read_json, scrubbed
from hushtrail.web.post import Reply

_REDIRECTS = 5
_REFUSAL_BYTES = 300
_HIDDEN_KEY = "[REDACTED:router_key]"


def headers(key: str, session_id: str = "") -> dict[str, str]:
    return {
        "Authorization": f"Bearer {key}",
        "Content-Type": "application/json",
        "Accept": "application/json",
        "User-Agent": "hushtrail",
    } | ({"X-Session-Id": session_id} if session_id else {})


def preview(router: Router | None, search: Search) -> dict[str, Any]:
    """The request that `send` would make, but for the key."""
    return {
        "method": "POST",
        "url": (router.url if router else "<router>") + SEARCH_PATH,
        "headers": headers("<key>", search.session_id),
        "body": msgspec.to_builtins(search),
    }


def send(
    router: Router, search: Search, seconds: float, agents: tuple[Descriptor, ...]
) -> tuple[Answer, dict[str, Any]]:
    """Return the answer, and the JSON that it was read from."""
    sandboxes = tuple(agent.sandbox for agent in agents if agent.sandbox)
    server = Server("the router", router.url + SEARCH_PATH, sandboxes)
    deadline = time.monotonic() + seconds

    def post(body: Search) -> Reply:
        sent = headers(router.key, body.session_id)
        return server.post(sent, msgspec.json.encode(body), deadline, _REDIRECTS)

    reply = post(search)
    if reply.status in (400, 422) and (plainer := _for_older_router(search, _refusal(reply).code)):
        reply = post(plainer)
    if not 200 <= reply.status < 300:
        raise _refused(server, reply, router.key)
    with suppress(ValueError):
        answer = read_json(reply.body, Answer)
        if request_id := answer.request_id or reply.headers.get("X-Request-Id"):
            return answer, plain(parse_json(reply.body), set()) | {"request_id": request_id}
    raise server.failure("answered with something other than search results. Check its address.")


def _for_older_router(search: Search, code: str) -> Search | None:
    """The one compatibility retry. Only the refusal's code brings it on."""
    plainer = replace(search, objective="", search_queries=())
    if code == "trace_unsupported" and search.trace:
        return replace(plainer, trace=None, session_id="")
    return plainer if code == "malformed_json" and plainer != search else None


def _refusal(reply: Reply) -> Refusal:
    with suppress(ValueError):
        return read_json(reply.body, Refusal)
    return Refusal()


def _refused(server: Server, reply: Reply, key: str) -> HushtrailError:
    if reply.status in (401, 403):
        advice = "Run `hushtrail connect URL` with the right one."
        return server.failure(f"refused the key (HTTP {reply.status}). {advice}", "forbidden")
    refusal = _refusal(reply)
    said = scrubbed((refusal.error or refusal.code).replace(key, _HIDDEN_KEY), Machine())
    said = head(" ".join(said.split()), _REFUSAL_BYTES)
    rest = f": {said}" if said else ". Check its address, or try again later."
    return server.failure(f"answered HTTP {reply.status}{rest}", "refused")
