"""The ASGI app: pass each request to the upstream, and its answer back chunk by chunk."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx
import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from hushtrail.gateway.origins import Origin
from hushtrail.gateway.recorder import Recorder
from hushtrail.gateway.restoration import ResponseGuard
from hushtrail.gateway.shield import RequestShield
from hushtrail.gateway.upstream import RawHeaders, Upstream, end_to_end
from hushtrail.models import api_at
from hushtrail.models.api import Api
from hushtrail.models.bodies import MAX_BYTES, Body
from hushtrail.models.capture import Capture
from hushtrail.models.compression import readable_encodings
from hushtrail.models.reasoning import showing_reasoning
from hushtrail.protocol.plain import plain
from hushtrail.scrub import markers

_REFUSED = (400, 422)
_KEPT_HISTORY = ("previous_response_id", "conversation", "cachedContent")  # it may have markers
_SIGNER_DOWN = "the call cannot be recorded, and fail_mode is closed. Run `hushtrail doctor`."
_TOO_LARGE = "a request over 64 MiB cannot be recorded, and fail_mode is closed. Send less."
_UNREADABLE = "the shield cannot read this request. Send one JSON object of at most 64 MiB."
_COMPRESSED = "the shield cannot read the upstream's answer. Have it honour Accept-Encoding."


class Proxy:
    def __init__(
        self,
        upstream: Upstream,
        recorder: Recorder,
        show_reasoning: bool,
        shield: RequestShield | None = None,
    ) -> None:
        self.shield = shield
        self.upstream = upstream
        self.recorder = recorder
        self.show_reasoning = show_reasoning

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _Passage(self, scope, receive, send).serve()


class _Passage:
    """One request and its answer. An answer that is left unfinished closes the connection."""

    def __init__(self, proxy: Proxy, scope: Scope, receive: Receive, send: Send) -> None:
        self._proxy = proxy
        self._request = Request(scope, receive)
        self._send = send
        query = scope["query_string"]
        self._target = (scope["raw_path"] + (b"?" + query if query else b"")).decode("latin-1")
        self._headers = end_to_end(scope["headers"])
        self._is_uploaded = asyncio.Event()
        self._capture: Capture | None = None  # until it has been handed to the recorder
        self._origins: dict[str, Origin] | None = None  # if the model has been given markers
        self._guard: ResponseGuard | None = None

    async def serve(self) -> None:
        passing, watching = asyncio.create_task(self._pass()), asyncio.create_task(self._watch())
        cut = "gateway"
        try:
            await asyncio.wait((passing, watching), return_when=asyncio.FIRST_COMPLETED)
            if not passing.done() or isinstance(passing.exception(), ClientDisconnect):
                cut = "caller"
        finally:
            passing.cancel()
            watching.cancel()
            if self._capture:
                self._proxy.recorder.record(self._capture, cut)

    async def _watch(self) -> None:
        """Return when the caller hangs up."""
        await self._is_uploaded.wait()
        await self._request.receive()

    async def _pass(self) -> None:
        if not self._target.startswith("/"):
            await self._refuse(400, "this is no forward proxy. Use it as your agent's base URL.")
            return
        if "websocket" in self._request.headers.get("upgrade", "").lower():
            # On any other status, Codex tries again and again before it falls back to HTTP.
            await self._refuse(426, "WebSockets cannot be recorded. Use HTTP.")
            return
        try:
            response = await self._ask()
        except httpx.HTTPError as error:
            await self._record("provider")
            # The error's own words could quote the URL or a header.
            why = f"{self._proxy.upstream.origin} did not answer ({type(error).__name__})."
            await self._refuse(502, f"{why} Check --upstream and the network.")
            return
        if response:
            try:
                await self._answer(response)
            finally:
                await response.aclose()

    async def _upload(self) -> AsyncIterator[bytes]:
        async for chunk in self._request.stream():
            yield chunk
        self._is_uploaded.set()

    async def _ask(self) -> httpx.Response | None:
        """The upstream's response, or None if the request was refused here."""
        upstream, method = self._proxy.upstream, self._request.method
        api = api_at(upstream.path + self._request.scope["path"]) if method == "POST" else None
        upload = self._upload()
        is_json = "json" in self._request.headers.get("content-type", "").partition(";")[0]
        # Counting tokens and compacting send the conversation too.
        shield = self._proxy.shield if api or (is_json and method == "POST") else None
        start, is_whole = await _gather(upload, MAX_BYTES if api or shield else 0)
        if shield and start:
            shielded = await asyncio.to_thread(self._shielded, shield, api, start)
            if isinstance(shielded, str):
                await self._refuse(400, shielded)
                return None
            start = shielded
        body = start if is_whole else _chained(start, upload)
        if api is None:
            return await upstream.send(method, self._target, self._headers, body)

        headers = [
            (name, _narrowed(value) if name == b"accept-encoding" else value)
            for name, value in self._headers
        ]
        named = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
        capture = Capture(api, "gateway", upstream.path + self._target, named, time.time())
        capture.ask(start)
        if not await self._proxy.recorder.admits(capture):
            await self._refuse(503, _SIGNER_DOWN)
            return None
        self._capture = capture
        if capture.excess and not self._proxy.recorder.fail_mode.is_open:
            await self._record("gateway")
            await self._refuse(413, _TOO_LARGE)
            return None
        if self._proxy.show_reasoning and (shown := showing_reasoning(api, capture.request.raw())):
            capture.ask(shown, is_decoded=True)
            response = await upstream.send(method, self._target, _for_new_body(headers), shown)
            if response.status_code not in _REFUSED:
                return response
            await response.aclose()  # not every account may ask, so the caller's own is sent
            capture.ask(start)
        return await upstream.send(method, self._target, headers, body)

    def _shielded(self, shield: RequestShield, api: Api | None, sent: bytes) -> bytes | str:
        """The body to send on, or the reason for sending none."""
        body = Body(self._request.headers.get("content-encoding", ""))
        body.feed(sent)
        request = plain(body.value(), odd := set[str]())
        if not isinstance(request, dict) or "too_deep" in odd:
            return _UNREADABLE
        is_continued = any(map(request.get, _KEPT_HISTORY))
        session = self._proxy.recorder.session_for(self._request.headers.items(), request)
        request, origins, stops = shield.over(session, request, api.turns(request) if api else [])
        if stops:
            return markers.PROMPT_STOPPED
        if request is not None:
            sent, self._headers = msgspec.json.encode(request), _for_new_body(self._headers)
        has_markers = markers.TAG.encode() in (body.raw() if request is None else sent)
        if api and (has_markers or is_continued):
            self._origins = origins
            others = (pair for pair in self._headers if pair[0] != b"accept-encoding")
            self._headers = [*others, (b"accept-encoding", b"identity")]
        return sent

    async def _answer(self, response: httpx.Response) -> None:
        """The byte that completes the answer waits for the record. All others go as they come."""
        headers = end_to_end(response.headers.raw)
        if self._origins is not None and response.is_success:
            if response.headers.get("content-encoding", "identity") != "identity":
                await self._record("gateway")
                await self._refuse(502, _COMPRESSED)
                return
            is_stream = "event-stream" in response.headers.get("content-type", "event-stream")
            self._guard, headers = ResponseGuard(self._origins, is_stream), _for_new_body(headers)
        await self._start(response.status_code, headers)
        if self._capture:
            self._capture.respond(
                response.status_code, response.headers.get("content-encoding", "")
            )
        length = response.headers.get("content-length")
        try:
            async for chunk in response.aiter_raw():
                if capture := self._capture:
                    capture.feed(chunk, time.time())
                    if capture.has_last_event or length == str(response.num_bytes_downloaded):
                        await self._write(chunk[:-1])
                        if not await self._record(None):
                            return
                        chunk = chunk[-1:]
                await self._write(chunk)
        except httpx.HTTPError:
            await self._record("provider")
            return
        if await self._record(None):
            await self._write(b"", more=False)

    async def _record(self, cut: str | None) -> bool:
        """Record the exchange, once. Return whether the caller may have the rest."""
        capture, self._capture = self._capture, None
        if capture is None:
            return True
        recorder = self._proxy.recorder
        with suppress(TimeoutError):
            return await asyncio.wait_for(
                recorder.record(capture, cut), recorder.fail_mode.patience
            )
        return True

    async def _refuse(self, status: int, why: str) -> None:
        """In a shape from which each provider's SDK shows the message."""
        error = {"type": "api_error", "code": status, "message": f"Hushtrail gateway: {why}"}
        await self._start(status, [(b"content-type", b"application/json")])
        await self._write(json.dumps({"type": "error", "error": error}).encode(), more=False)

    async def _start(self, status: int, headers: RawHeaders) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        if self._guard:
            data = self._guard.feed(data) + (b"" if more else self._guard.finish())
        await self._send({"type": "http.response.body", "body": data, "more_body": more})


async def _gather(upload: AsyncIterator[bytes], limit: int) -> tuple[bytes, bool]:
    """Read until past the limit, and say whether that was all."""
    chunks, size = [], 0
    async for chunk in upload:
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            break
    return b"".join(chunks), size <= limit


async def _chained(start: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield start
    async for chunk in rest:
        yield chunk


def _narrowed(accepted: bytes) -> bytes:
    return readable_encodings(accepted.decode("latin-1")).encode("latin-1")


def _for_new_body(headers: RawHeaders) -> RawHeaders:
    return [pair for pair in headers if pair[0] not in (b"content-length", b"content-encoding")]
