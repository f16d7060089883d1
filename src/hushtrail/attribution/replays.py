"""Send replays to a model within a budget, and record each. Nothing here can run a tool."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hushtrail import model_client
from hushtrail.attribution import bodies, inputs
from hushtrail.attribution.search import Group, Outcome, OutOfBudget, Search
from hushtrail.attribution.subject import Subject
from hushtrail.client.channel import Channel
from hushtrail.client.run import Run
from hushtrail.client.session import Session, start_here
from hushtrail.errors import HushtrailError
from hushtrail.models import Reply
from hushtrail.models.api import Json
from hushtrail.protocol.steps import Exchange
from hushtrail.transport import environment

_PAUSES = (1, 5, 20)  # seconds before each further try at a busy provider


@dataclass(frozen=True)
class Plan:
    """All that is known before anything is sent."""

    run_id: str
    subject: Subject
    endpoint: model_client.Endpoint
    request: Json
    groups: list[Group]
    budget: int
    notes: list[str]

    @property
    def is_approximate(self) -> bool:
        return self.endpoint.api.name != self.subject.api


def plan(run_id: str, subject: Subject, url: str | None, model: str | None, budget: int) -> Plan:
    endpoint = _endpoint(subject, url, model)
    api = endpoint.api.name
    request, notes = subject.request_for(api)
    if api != "generateContent":  # its model is in the URL
        request["model"] = endpoint.model
    if subject.model and endpoint.model != subject.model:
        notes = [*notes, f"The agent used another model, {subject.model}."]
    groups = inputs.groups_in(api, request, subject.pages)
    if not subject.api:  # the system prompt is ours
        groups = [group for group in groups if group[0].kind != "system"]
    return Plan(run_id, subject, endpoint, request, groups, budget, notes)


def _endpoint(subject: Subject, url: str | None, model: str | None) -> model_client.Endpoint:
    """The address that is given, or else the agent's own provider and no other."""
    model = model or subject.model or None
    if url or environment.setting("REVIEW_URL").strip():
        return model_client.choose(url, model, api=subject.api)
    if api := subject.api or model_client.api_of(model or subject.agent):
        with suppress(HushtrailError):
            return model_client.choose(None, model, api=api, needs_key=False)
    raise HushtrailError(
        f"no endpoint is set for {model or 'the replays'}. Give --url or HUSHTRAIL_REVIEW_URL; "
        "for a model of Anthropic or OpenAI, its provider's API key or base URL is enough.",
        "usage",
    )


class Replays:
    """The replays of one plan, as one run."""

    def __init__(self, channel: Channel, plan: Plan, progress: Callable[[int], None]) -> None:
        self.calls = 0
        self._plan = plan
        self._progress = progress
        start = start_here("why", plan.endpoint.model, replay_of=plan.run_id)
        self._session = Session(channel, start)

    @property
    def run_id(self) -> str:
        return self._session.run_id

    def search(self) -> Outcome:
        with Run(self._session):
            search = Search(self._replay, lambda: self._plan.budget - self.calls)
            return search.run(self._plan.groups)

    def _replay(self, removed: Group, seed: int) -> bool:
        request = inputs.without(self._plan.request, removed)
        reply = self._ask(bodies.seeded(self._plan.endpoint.api.name, request, seed))
        return self._plan.subject.action.is_in(reply)

    def _ask(self, body: Json) -> Reply:
        """A failure is never counted as an answer: it would pass for an effect."""
        pauses = list(_PAUSES)
        while self.calls < self._plan.budget:
            self.calls += 1
            answer = model_client.ask(self._plan.endpoint, body, "why", self._plan.run_id)
            self._session.report(*answer.steps)
            self._progress(self.calls)
            if answer.failure is None:
                return _answered(answer.reply)
            if not (pauses and _is_passing(answer)):
                raise answer.failure
            time.sleep(pauses.pop(0))
        raise OutOfBudget


def _is_passing(answer: model_client.Answer) -> bool:
    statuses = [step.status or 0 for step in answer.steps if isinstance(step, Exchange)]
    is_dropped = answer.failure is not None and answer.failure.code == "dropped"
    return is_dropped or any(status == 429 or status >= 500 for status in statuses)


def _answered(reply: Reply) -> Reply:
    if reply.stop_reason == "failed" or not (reply.text or reply.calls or reply.stop_reason):
        raise HushtrailError("the endpoint's answer is not a model's. Check --url.", "bad_reply")
    return reply
