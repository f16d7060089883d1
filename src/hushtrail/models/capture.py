"""Follow one exchange with a model, and make the step that records it."""

import functools
from collections.abc import Sequence
from typing import Any

from hushtrail.evidence.times import stamp
from hushtrail.models import echoes
from hushtrail.models.api import Api, Call, Reply, Turn, as_dict, objects
from hushtrail.models.bodies import Body, ResponseBody
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.protocol.steps import AnyStep, Exchange, ToolUse, too_large

Headers = Sequence[tuple[str, str]]

# Names the run whose text a request holds, so that a gateway's copy is erased with that run.
COPY_HEADER = "hushtrail-copy-of"

_REMEMBERED_CALLS = 256
# The arguments in which one agent or another names a file, or a command that may read one.
_FILE_ARGUMENTS = (
    *("command", "commands", "cmd", "input", "pattern", "glob"),
    *("path", "paths", "file", "filename", "file_path", "filePath", "absolute_path"),
)


def header(headers: Headers, name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


class Capture:
    """Times are the caller's, in seconds since the epoch. Nothing that is fed to it raises."""

    def __init__(self, api: Api, via: str, target: str, headers: Headers, started: float) -> None:
        self._api = api
        self.headers = headers
        self._via = via
        self.request = Body("")
        self._path, _, self._query = target.partition("?")
        self._started = started
        self._first_byte: float | None = None
        self._status: int | None = None
        self._response = Body("")

    def ask(self, body: bytes, *, is_decoded: bool = False) -> None:
        self.request = Body("" if is_decoded else header(self.headers, "content-encoding"))
        self.request.feed(body)

    @functools.cached_property
    def request_value(self) -> Any:
        return self.request.value()

    def respond(self, status: int, encoding: str) -> None:
        self._status = status
        self._response = ResponseBody(encoding, self._api) if status < 300 else Body(encoding)

    def feed(self, data: bytes, now: float) -> None:
        self._first_byte = self._first_byte or now
        self._response.feed(data)

    @property
    def has_last_event(self) -> bool:
        """A caller may stop reading a stream here, before the connection says that it is over."""
        body = self._response
        return bool(
            isinstance(body, ResponseBody) and body.assembly and body.assembly.has_last_event
        )

    @property
    def excess(self) -> int:
        """The size of a body that is past the limit, as far as it was read; else 0."""
        return sum(body.size for body in (self.request, self._response) if body.is_too_large)

    def steps(
        self, cut: str | None, ended: float, agent_id: str | None, asked: dict[str, ToolUse]
    ) -> list[AnyStep]:
        """`cut` names who broke the connection off, if anyone did.

        `asked` carries calls from one exchange to the next, for a request that has their results
        but leaves its history with the provider.
        """
        if self.excess:
            return too_large("exchange", self.excess)
        exchange = self._exchange(cut, ended, asked)
        exchange.agent_id = agent_id
        return [exchange]

    def _exchange(self, cut: str | None, ended: float, asked: dict[str, ToolUse]) -> Exchange:
        odd: set[str] = set()
        body, is_error = self._response, (self._status or 0) >= 300
        request = plain(self.request_value, odd)
        response = plain(body.text() if is_error else body.value(), odd)
        assembly = body.assembly if isinstance(body, ResponseBody) else None
        if assembly and assembly.has_last_event:
            cut = None
        elif assembly and not assembly.is_whole():
            cut = cut or "provider"

        reply = self._api.reply(response)
        _drop_token_lists(response)
        remove = echoes.remover(self.headers, self._query, is_error=False)
        remove_more = echoes.remover(self.headers, self._query, is_error=True)
        response = echoes.without(response, remove_more if isinstance(response, str) else remove)
        for key in as_dict(response).keys() & {"error", "unparsed"}:
            response[key] = echoes.without(response[key], remove_more)
        return Exchange(
            self._api.provider,
            self._api.name,
            self._via,
            echoes.without(request, remove),
            response,
            model=remove(plain_text(reply.model or self._api.model(self._path, request))) or None,
            status=self._status,
            stop_reason=remove(reply.stop_reason) or None,
            usage=reply.usage,
            calls=tuple(
                ToolUse(remove(call.id), remove(call.name), plain(call.args, odd))
                for call in reply.calls
            ),
            earlier_calls=_calls_behind(self._api.turns(request), reply, asked),
            streamed=assembly is not None,
            cut=cut,
            duration_ms=self._since_start(ended),
            first_byte_ms=self._since_start(self._first_byte) if self._first_byte else None,
            occurred_at=stamp(self._started),
            odd=tuple(odd),
        )

    def _since_start(self, moment: float) -> int:
        return max(0, round((moment - self._started) * 1000))


def _calls_behind(
    turns: list[Turn], reply: Reply, asked: dict[str, ToolUse]
) -> tuple[ToolUse, ...]:
    """The calls whose arguments or results an exchange holds."""
    answered = [asked.get(result.call_id) for turn in turns for result in turn.results]
    earlier = [files_named_by(call) for turn in turns for call in turn.calls]
    new = [(call.id, files_named_by(call)) for call in reply.calls]
    asked.update(new)
    for call_id in list(asked)[:-_REMEMBERED_CALLS]:
        asked.pop(call_id, None)
    return (*filter(None, answered), *earlier, *(use for _, use in new))


def files_named_by(call: Call) -> ToolUse:
    """What the signer needs in order to tell whether a call touched a .env file."""
    named = [as_dict(call.args).get(name) for name in _FILE_ARGUMENTS]
    words = [word for value in named for word in (value if isinstance(value, list) else [value])]
    return ToolUse("", "", {"paths": [plain_text(w) for w in words if isinstance(w, str)]})


def _drop_token_lists(response: Any) -> None:
    """Log probabilities spell the text out token by token, where no scrub could find a secret."""
    response = as_dict(response)
    parts = [p for item in objects(response.get("output")) for p in objects(item.get("content"))]
    for owner in (*objects(response.get("choices")), *objects(response.get("candidates")), *parts):
        for key in ("logprobs", "logprobsResult"):
            if owner.get(key):
                owner[key] = "[REDACTED:logprobs]"
