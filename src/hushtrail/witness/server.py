"""The witness as an HTTP server."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hushtrail.db.database import StorageError
from hushtrail.home.layout import Home
from hushtrail.web import server
from hushtrail.witness.cosigner import Cosigner, Refusal
from hushtrail.witness.messages import KEY_HEADER, PATH, SIZE_TYPE
from hushtrail.witness.state import WitnessState, folder_of
from hushtrail.witness.trust import KeyFiles

_MAX_BODY_KIB = 128  # 16 post-quantum signatures fit
_BODY_SECONDS = 10

Say = Callable[[str], None]


def serve(
    address: str, key_files: Sequence[Path], name: str | None, public: bool, say: Say
) -> None:
    home = Home.default()
    paths = key_files or [folder_of(home) / "logs.vkeys"]
    listed = KeyFiles(paths, say)
    with server.listen(address) as listener, closing(WitnessState(home, name)) as memory:
        say(f"The witness is serving {server.address_of(listener)}")
        say("Its key, for signer.yaml and for `hushtrail verify --witness`:")
        say(memory.key.verifier.vkey)
        others = ", and any other under the first key that it shows" if public else ""
        say(f"It cosigns the logs listed in {', '.join(map(str, paths))}{others}.")
        if not listed.keys and not public:
            say("None is listed yet. Add the output of a log's `hushtrail key` there.")
        server.run(_app(Cosigner(memory, listed, public=public), say), listener)


def _app(cosigner: Cosigner, warn: Say) -> Starlette:
    async def add_checkpoint(request: Request) -> Response:
        offered_key = request.headers.get(KEY_HEADER, "")
        address = request.client.host if request.client else ""
        try:
            line = cosigner.add_checkpoint(await _body(request), offered_key, address)
        except Refusal as refusal:
            kind = SIZE_TYPE if refusal.status == 409 else "text/plain; charset=utf-8"
            return Response(refusal.body, refusal.status, {"Content-Type": kind})
        except StorageError as error:
            warn(str(error))
            return Response("the checkpoint could not be stored\n", 500, media_type="text/plain")
        return Response(line, media_type="text/plain")

    return Starlette(routes=[Route(PATH, add_checkpoint, methods=["POST"])])


async def _body(request: Request) -> bytes:
    body = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > _MAX_BODY_KIB * 1024:
                    raise Refusal(413, f"the request is over the limit of {_MAX_BODY_KIB} KiB")
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "the request did not arrive") from None
    return body
