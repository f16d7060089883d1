"""One POST, bounded in time and size, with no header but those given and no redirect."""

import asyncio
import functools
import importlib
import ssl
from collections.abc import Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.web.addresses import is_loopback

if TYPE_CHECKING:
    import httpx

_MAX_REPLY_BYTES = 1024 * 1024


class NoReply(HushtrailError):
    """The message completes "the server ...". It is our own, since a library's could quote data."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


async def post(url: str, headers: Mapping[str, str], body: bytes, seconds: float) -> Reply:
    # Importing httpx and making a client take long, and the loop may have calls to answer.
    await asyncio.to_thread(importlib.import_module, "httpx")
    import httpx

    try:
        request = httpx.Request("POST", url, headers=headers, content=body)
        client = await asyncio.to_thread(_client, request.url.host)
        async with (
            asyncio.timeout(seconds),
            client,
            aclosing(await client.send(request, stream=True)) as response,
        ):
            return Reply(response.status_code, response.headers, await _read(response))
    except TimeoutError:
        raise NoReply(f"did not answer within {seconds:g} s", "timeout") from None
    except httpx.ConnectError as error:
        if "SSL" in str(error):
            raise NoReply("failed the TLS handshake (see SSL_CERT_FILE)", "tls") from None
        raise NoReply("cannot be reached", "unreachable") from None
    except (httpx.NetworkError, httpx.RemoteProtocolError):
        raise NoReply("dropped the connection", "dropped") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OSError, ImportError) as error:
        raise NoReply(f"could not be asked ({type(error).__name__})", "failed") from None


def _client(host: str) -> "httpx.AsyncClient":
    import httpx

    # A proxy from the environment would take a loopback request off this machine.
    return httpx.AsyncClient(timeout=None, verify=_certificates(), trust_env=not is_loopback(host))


@functools.cache
def _certificates() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


async def _read(response: "httpx.Response") -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise NoReply("answered with more than 1 MiB", "too_large")
    return bytes(body)
