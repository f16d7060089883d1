"""Take each held call to a model once. Whatever goes wrong leaves the call to a person."""

import secrets
import time
from collections.abc import Collection, Iterator
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from hushtrail import model_client
from hushtrail.analysis.reviewer.opinion import Opinion, opinion_in, question
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import seconds_of
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.scrub import scrub

MAX_CHARACTERS = 24_000

_MAX_TOKENS = 4096  # a model's reasoning counts too
_MAX_REASON = 300
_PROVIDERS = ("api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com")
# A note is signed in clear and told to the agent, and the model's own words could quote content.
_NOTE = "Answered by the reviewer, a model."


class Review(msgspec.Struct):
    id: str
    run_id: str
    tool: str
    outcome: Literal["approved", "denied", "left"]
    reason: str


def gateway(url: str | None, model: str | None) -> model_client.Endpoint:
    advice = "Run `hushtrail gateway serve`, and give its address with --url."
    endpoint = model_client.choose(url, model, needs_key=False)
    if urlsplit(endpoint.url).hostname in _PROVIDERS:
        message = "the reviewer asks only through a gateway, which records what it sends."
        raise HushtrailError(f"{message} {advice}", "usage")
    return endpoint


class Reviewer:
    def __init__(
        self,
        channel: Channel,
        endpoint: model_client.Endpoint,
        tenants: Collection[str],
        seconds: float,
    ) -> None:
        self._channel = channel
        self._endpoint = endpoint
        self._tenants = tenants
        self._seconds = seconds
        self._seen: set[str] = set()  # asking again until the model agrees would undo its doubt

    def review_new(self) -> Iterator[Review]:
        """List anew for each call, since the last answer may have spent the budget."""
        while True:
            held = self._channel.call(requests.ListApprovals())
            self._seen &= {call.id for call in held}
            call = next((call for call in held if call.id not in self._seen), None)
            if call is None:
                return
            self._seen.add(call.id)
            yield self._review(call)

    def _review(self, call: requests.Held) -> Review:
        review = Review(call.id, call.run_id, call.tool, "left", "")
        try:
            self._require_in_bounds(call)
            opinion = self._ask(call)
            review.reason = scrub(plain_text(opinion.reason)).text[:_MAX_REASON]
            if opinion.decision == "unsure" or not opinion.certain:
                raise HushtrailError(f"the model is unsure: {review.reason}")
            approve = opinion.decision == "approve"
            self._channel.call(requests.AnswerApproval(call.id, approve, note=_NOTE))
            review.outcome = "approved" if approve else "denied"
        except HushtrailError as error:
            review.reason = str(error)
        return review

    def _require_in_bounds(self, call: requests.Held) -> None:
        if call.view != "approval_review":
            raise HushtrailError(
                "the policy does not let this identity answer it as an agent. Run the reviewer as "
                "an identity of its own, named under `approvals.agents`."
            )
        if call.tenant not in self._tenants:
            raise HushtrailError(f"its tenant, {call.tenant}, is not listed with --tenant.")
        if (call.budget_left or 0) <= 0:
            raise HushtrailError("the budget for this run is spent.")
        if call.arguments is None:
            raise HushtrailError("its arguments have been erased.")

    def _ask(self, call: requests.Held) -> Opinion:
        check, endpoint = secrets.token_hex(4), self._endpoint
        system, message = question(call, check)
        if len(message) > MAX_CHARACTERS:  # never cut: the part left out could be the harm
            raise HushtrailError(f"it is longer than {MAX_CHARACTERS:,} characters.")
        seconds = min(self._seconds, seconds_of(call.expires_at) - time.time())
        if seconds <= 0:
            raise HushtrailError("its time has run out.")
        _, body = endpoint.api.question(endpoint.model, system, message, _MAX_TOKENS)
        answer = model_client.ask(endpoint, body, "reviewer", call.run_id, seconds)
        if answer.failure:
            raise answer.failure
        if opinion := opinion_in(answer.reply, check):
            return opinion
        raise HushtrailError("the model's answer is not in the form that was asked for.")
