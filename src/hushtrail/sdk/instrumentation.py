"""`hushtrail.instrument()`.

The official SDKs all send through httpx or httpx2. Watching `send` gives the bytes that the gateway
would see, for every method and helper of theirs, and for clients that exist already.
"""

import asyncio
import functools
import importlib
import importlib.util
import threading
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from hushtrail.sdk import ambient
from hushtrail.sdk.tap import Tap, api_of

_lock = threading.Lock()
_patches: dict[tuple[type, str], tuple[Any, Any]] = {}  # the original method, and ours
_is_on = threading.Event()


def instrument() -> None:
    """Record this process's calls through `anthropic`, `openai` and `google-genai`.

    They go to the current run or, outside one, to a run that ends with the process.
    """
    with _lock:
        for name in ("httpx", "httpx2"):
            if importlib.util.find_spec(name):
                httpx = importlib.import_module(name)
                _patch(httpx.Client, "send", functools.partial(_watching, httpx))
                _patch(httpx.AsyncClient, "send", functools.partial(_watching_async, httpx))
        if importlib.util.find_spec("aiohttp"):
            with suppress(ImportError, AttributeError):
                genai = importlib.import_module("google.genai._api_client")
                _patch(genai.BaseApiClient, "_use_aiohttp", _preferring_httpx)
        _is_on.set()
    ambient.end_on_sigterm()


def uninstrument() -> None:
    """Undo `instrument()`, and end the run that it started."""
    with _lock:
        _is_on.clear()
        for (owner, name), (original, ours) in list(_patches.items()):
            if vars(owner)[name] is ours:  # if another library has wrapped ours, it stays, idle
                setattr(owner, name, original)
                del _patches[owner, name]
    ambient.end_own_run()


def _patch(owner: type, name: str, wrap: Callable[[Any], Any]) -> None:
    if (owner, name) not in _patches:
        original = getattr(owner, name)
        ours = functools.wraps(original)(wrap(original))
        _patches[owner, name] = original, ours
        setattr(owner, name, ours)


def _tap(request: Any) -> Tap | None:
    api = api_of(request) if _is_on.is_set() else None
    if api is None:
        return None
    try:
        return Tap(api, request)
    except Exception as error:
        session = ambient.session()
        session.note_miss(error)
        if session.fail_mode.is_open:
            return None
        raise ambient.unrecorded() from None


def _watching(httpx: ModuleType, original: Any) -> Any:
    def send(client: Any, request: Any, *, stream: bool = False, **options: Any) -> Any:
        tap = _tap(request)
        if tap is None:
            return original(client, request, stream=stream, **options)
        tap.begin()
        response = None
        try:
            response = original(client, request, stream=True, **options)
            if tap.respond(httpx, response):
                tap.finish()
            elif not stream:
                response.read()
        except BaseException as error:
            tap.break_off(error)
            if response is not None:
                response.close()
            raise
        return response

    return send


def _watching_async(httpx: ModuleType, original: Any) -> Any:
    async def send(client: Any, request: Any, *, stream: bool = False, **options: Any) -> Any:
        tap = _tap(request)
        if tap is None:
            return await original(client, request, stream=stream, **options)
        if tap.session.fail_mode.is_open:
            tap.begin()
        else:
            await asyncio.to_thread(tap.begin)
        response = None
        try:
            response = await original(client, request, stream=True, **options)
            if tap.respond(httpx, response):
                await tap.finish_async()
            elif not stream:
                await response.aread()
        except BaseException as error:
            tap.break_off(error)
            if response is not None:
                await response.aclose()
            raise
        return response

    return send


def _preferring_httpx(original: Any) -> Any:
    """google-genai takes aiohttp if that is installed, but has an httpx client ready too."""

    def use_aiohttp(client: Any) -> bool:
        is_set_up = hasattr(client, "_async_client_session_request_args")
        options = client._http_options
        is_chosen = options.aiohttp_client or options.async_client_args
        can_switch = is_set_up and client._async_httpx_client and not is_chosen
        return bool(original(client)) and not (_is_on.is_set() and can_switch)

    return use_aiohttp
