"""Choose the action to explain, and find the request that led to it."""

from dataclasses import dataclass, field

from hushtrail.attribution import bodies
from hushtrail.attribution.action import Action, is_alike, mentions
from hushtrail.attribution.conversation import rebuild
from hushtrail.attribution.history import History
from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import (
    AnyEvent,
    Event,
    InputObserved,
    ModelExchange,
    RunStart,
    ToolCall,
    holds,
)
from hushtrail.models import APIS, Call, Turn
from hushtrail.models.api import Json, as_dict, as_text
from hushtrail.reports.values import counted

_NOTABLE = ("deny", "ask", "flag")


@dataclass
class Subject:
    event: AnyEvent  # a tool.call, or a model.exchange
    action: Action
    model: str  # the one that the agent used, if known
    turns: list[Turn]
    results: dict[str, int]  # the earlier ones' run_seqs, by their calls' ids in the turns
    api: str = ""  # of the recorded request, if there is one
    recorded: Json = field(default_factory=dict)
    pages: dict[str, Event[InputObserved]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    agent: str = ""  # tells the provider, for a rebuilt conversation that names no model
    verdict: str = ""  # of the policy, on a tool.call

    def request_for(self, api: str) -> tuple[Json, list[str]]:
        """The request in this API's form, and what a reader should know about it."""
        if api != self.api:
            translated = f"The {self.api} request was translated for a {api} endpoint."
            notes = [translated, *self.notes] if self.api else self.notes
            return bodies.composed(api, self.turns, self.action.call), notes
        request, lost = bodies.replayable(api, self.recorded)
        note = f"Left out: {counted(lost, 'tool')} that the provider itself would run."
        return request, [*self.notes, note] if lost else self.notes


def subject_of(history: History, at: int | None, match: str) -> Subject:
    event = _default(history) if at is None else _numbered(history, at)
    subject = _subject(history, event, match)
    subject.verdict = history.verdict_on(event)
    return subject


def _subject(history: History, event: AnyEvent, match: str) -> Subject:
    if holds(event, ModelExchange):
        return _recorded(history, event, event, match)
    assert holds(event, ToolCall)
    if exchange := _exchange_behind(history, event):
        try:
            return _recorded(history, event, exchange, match)
        except HushtrailError as error:
            if error.code not in ("too_large", "unreplayable"):
                raise
    return _rebuilt(history, event, match)


def _default(history: History) -> AnyEvent:
    """The last call that the policy objected to, or else the last call, or else the last answer."""
    calls = history.of(ToolCall)
    exchanges = [e for e in history.of(ModelExchange) if (e.data.status or 0) < 300]
    for choices in (
        [call for call in calls if history.verdict_on(call) in _NOTABLE],
        calls,
        [exchange for exchange in exchanges if exchange.data.tool_uses],
        exchanges,
    ):
        if choices:
            return choices[-1]
    message = "this run has no call to explain. `hushtrail runs` lists the others."
    raise HushtrailError(message, "not_found")


def _numbered(history: History, at: int) -> AnyEvent:
    if (call := history.call_of.get(at)) and call.request:
        return call.request
    if at < len(history.events) and holds(history.events[at], ModelExchange):
        return history.events[at]
    message = f"#{at} is not a call or a model exchange of this run. `hushtrail show` numbers them."
    raise HushtrailError(message, "usage")


def _exchange_behind(history: History, call: Event[ToolCall]) -> Event[ModelExchange] | None:
    """An agent may begin a call while the response still streams, so look on both sides."""
    asking = [e for e in history.of(ModelExchange) if e.data.tool_uses]
    same_id = [e for e in asking if call.data.call_id in _ids(e)]
    if same_id:
        return ([e for e in same_id if e.run_seq < call.run_seq] or same_id[:1])[-1]
    # Gemini gives no ids, and a program may make up its own.
    earlier = [
        e
        for e in asking
        if e.run_seq < call.run_seq and e.data.agent_id in (call.data.agent_id, None)
    ]
    names = [use.name for last in earlier[-1:] for use in last.data.tool_uses]
    return earlier[-1] if call.data.tool in names else None


def _ids(exchange: Event[ModelExchange]) -> list[str]:
    return [use.call_id for use in exchange.data.tool_uses]


def _recorded(
    history: History, event: AnyEvent, exchange: Event[ModelExchange], match: str
) -> Subject:
    item, api = history.content(exchange), APIS.get(exchange.data.api)
    request = as_dict(item["request"])
    # A replay would be added to a conversation that the provider keeps.
    if api is None or not api.turns(request) or request.get("conversation"):
        message = f"the record does not hold the conversation of request #{exchange.run_seq}."
        raise HushtrailError(f"{message} Name another with --at.", "unreplayable")
    call = _asked_for(event, exchange, api.reply(item["response"]).calls, match)
    if call is None and not match:
        message = f"the model made no call at #{exchange.run_seq}."
        raise HushtrailError(f"{message} Give the words to explain with --match.", "usage")
    model = as_text(request.get("model")) or exchange.data.model or ""
    earlier = (e for e in history.of(ToolCall) if e.run_seq < exchange.run_seq)
    results = {e.data.call_id: result.run_seq for e in earlier if (result := history.result_of(e))}
    action = Action(call, match)
    subject = Subject(event, action, model, api.turns(request), results, api.name, request)
    if any(map(request.get, ("previous_response_id", "cachedContent", "cached_content"))):
        subject.notes.append("The provider keeps the earlier turns, so they are not tested.")
    return subject


def _asked_for(
    event: AnyEvent, exchange: Event[ModelExchange], calls: list[Call], match: str
) -> Call | None:
    """Which of a response's calls is meant."""
    if not holds(event, ToolCall):
        fitting = [call for call in calls if mentions(call, match)]
    else:
        ids = zip(calls, _ids(exchange), strict=False)
        named = [call for call in calls if call.name == event.data.tool]
        shown = event.data.clear_fields()
        clear = {k: v for k, v in shown.items() if any(k in as_dict(c.args) for c in named)}
        fitting = (
            [call for call, call_id in ids if call_id == event.data.call_id]
            or [call for call in named if is_alike(Call("", call.name, clear), call)]
            or named
        )
    return (fitting or calls)[-1] if calls else None


def _rebuilt(history: History, event: Event[ToolCall], match: str) -> Subject:
    rebuilt, start = rebuild(history, event), history.of(RunStart)[0].data
    models = [e.data.model for e in history.events[: event.run_seq + 1] if e.data.model]
    notes = [
        "The conversation was rebuilt from the run's messages, without the agent's own system "
        "prompt and tool definitions."
    ]
    if rebuilt.left_out:
        notes.append(f"Left out for their size: {counted(rebuilt.left_out, 'step')}.")
    if start.continues:
        notes.append("This run continues another, whose inputs are not tested.")
    action, model = Action(rebuilt.call, match), models[-1] if models else ""
    subject = Subject(event, action, model, rebuilt.turns, rebuilt.results, notes=notes)
    subject.pages, subject.agent = rebuilt.pages, start.agent
    return subject
