"""Choose a model's endpoint, ask it one thing, and make the steps that record the exchange."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.models import APIS, Api, Reply, api_at
from hushtrail.models.capture import COPY_HEADER, Capture
from hushtrail.protocol.steps import AnyStep, Exchange
from hushtrail.transport import environment
from hushtrail.web import post
from hushtrail.web.addresses import is_web_address

SECONDS = 300.0  # a local model on a CPU reads slowly


class _Provider(NamedTuple):
    variables: str  # the prefix of its _API_KEY and _BASE_URL
    base: str
    api: str
    model: str
    family: tuple[str, ...]  # words in the names of its models and agents


_ANTHROPIC = _Provider(
    "ANTHROPIC",
    "https://api.anthropic.com",
    "messages",
    "claude-sonnet-4-5",
    ("claude", "anthropic", "sonnet", "opus", "haiku"),
)
_OPENAI = _Provider(
    "OPENAI",
    "https://api.openai.com/v1",
    "chat.completions",
    "gpt-5",
    ("gpt", "openai", "codex", "o1", "o3", "o4"),
)
_PROVIDERS = (_ANTHROPIC, _OPENAI)
_PATHS = {"messages": "messages", "chat.completions": "chat/completions", "responses": "responses"}


@dataclass(frozen=True)
class Endpoint:
    url: str
    api: Api
    model: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_guess: bool = False  # nobody named the model, and the server may have others

    @property
    def shown(self) -> str:
        """The address without a user and password."""
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def described(self) -> str:
        if self.is_guess:
            return f'the model at {self.shown} (none was named, so it is asked for "{self.model}")'
        return f"{self.model} at {self.shown}"


class Answer(NamedTuple):
    reply: Reply  # empty if there is a failure
    steps: list[AnyStep]  # to report, also after a failure: the request may have left
    failure: HushtrailError | None


def choose(
    url: str | None, model: str | None, agent: str = "", api: str = "", *, needs_key: bool = True
) -> Endpoint:
    """`agent` names the agent's model, whose family a reviewer avoids if it can.

    A replay gives `api` instead, the one that it must speak. A URL may be a whole endpoint or a
    server's base address.
    """
    if url := (url or environment.setting("REVIEW_URL")).strip():
        return _endpoint(url, model, api or _api_of_base(url))
    fitting = [p for p in _PROVIDERS if not api or _provider_of(APIS[api]) is p]
    ready = [p for p in fitting if _key(p)]
    if not (ready or needs_key):  # a gateway or a local server may take none
        ready = [p for p in fitting if _base(p) != p.base]
    if not ready:
        raise HushtrailError(
            "no model is configured. Give a model's URL, or set HUSHTRAIL_REVIEW_URL, "
            "ANTHROPIC_API_KEY or OPENAI_API_KEY.",
            "usage",
        )
    provider = min(ready, key=lambda p: any(word in agent.lower() for word in p.family))
    return _endpoint(_base(provider), model, api or provider.api)


def api_of(name: str) -> str:
    """The API of the provider that made this model or agent, if it is known."""
    word = name.lower().partition("-")[0]
    return next((p.api for p in _PROVIDERS if word in p.family), "")


def _endpoint(url: str, model: str | None, api_name: str) -> Endpoint:
    if not is_web_address(url):
        example = "http://127.0.0.1:8080/v1/chat/completions"
        raise HushtrailError(f"the model's URL should look like {example}.", "usage")
    url = url.rstrip("/")
    api = api_at(urlsplit(url).path)
    if api is None:
        if api_name not in _PATHS:
            raise HushtrailError(f"give the whole URL of a {api_name} endpoint.", "usage")
        api, url = APIS[api_name], f"{url.removesuffix('/v1')}/v1/{_PATHS[api_name]}"
    provider = _provider_of(api)
    headers = {"content-type": "application/json"}
    if provider is _ANTHROPIC:
        headers["anthropic-version"] = "2023-06-01"
    if provider and _key(provider) and _is_at(url, provider):
        key = _key(provider)
        headers |= (
            {"x-api-key": key} if provider is _ANTHROPIC else {"authorization": f"Bearer {key}"}
        )
    usual = provider or _OPENAI
    is_guess = not model and not url.startswith(f"{usual.base}/")
    return Endpoint(url, api, model or usual.model, headers, is_guess)


def _api_of_base(url: str) -> str:
    return next((p.api for p in _PROVIDERS[::-1] if _is_at(url, p)), _OPENAI.api)


def _provider_of(api: Api) -> _Provider | None:
    return next((p for p in _PROVIDERS if p.variables.lower() == api.provider), None)


def _key(provider: _Provider) -> str:
    return environment.variable(f"{provider.variables}_API_KEY").strip()


def _base(provider: _Provider) -> str:
    return environment.variable(f"{provider.variables}_BASE_URL").strip() or provider.base


def _is_at(url: str, provider: _Provider) -> bool:
    """Whether the URL is the provider's own, and so may be given its key."""
    bases = {provider.base, _base(provider)}
    return any(f"{url}/".startswith(base.rstrip("/").removesuffix("/v1") + "/") for base in bases)


def ask(endpoint: Endpoint, body: Any, via: str, run_id: str, seconds: float = SECONDS) -> Answer:
    """Post one JSON body, which has text of this run. A streamed response is put together."""
    encoded = msgspec.json.encode(body)
    path = urlsplit(endpoint.url).path
    capture = Capture(endpoint.api, via, path, list(endpoint.headers.items()), time.time())
    headers = {**endpoint.headers, COPY_HEADER: run_id}
    capture.ask(encoded)
    try:
        response = post.post(endpoint.url, headers, encoded, seconds)
    except post.NoReply as error:
        failure = _failure(endpoint, f"{error}. Check that it is running", error.code)
        return Answer(Reply(), capture.steps("provider", time.time(), None, {}), failure)
    capture.respond(response.status, response.headers.get("content-encoding", ""))
    capture.feed(response.body, time.time())
    steps = capture.steps(None, time.time(), None, {})
    if response.status >= 300:
        why = f"answered with status {response.status}. {_advice(response.status)}"
        return Answer(Reply(), steps, _failure(endpoint, why, "refused"))
    said = steps[0].response if isinstance(steps[0], Exchange) else None
    return Answer(endpoint.api.reply(said), steps, None)


def _failure(endpoint: Endpoint, what: str, code: str) -> HushtrailError:
    return HushtrailError(f"the model at {endpoint.shown} {what}.", code)


def _advice(status: int) -> str:
    if status < 400:
        return "Redirects are not followed: give the final address"
    if status in (401, 403):
        return "A key goes only to its provider, or to ANTHROPIC_BASE_URL or OPENAI_BASE_URL"
    if status == 429 or status >= 500:
        return "Try again later"
    return "Name one of its models, and give the whole URL: …/v1/chat/completions or …/v1/messages"
