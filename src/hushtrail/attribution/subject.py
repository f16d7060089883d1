"""Choose the action to explain, and find the request that led to it."""

from dataclasses import dataclass, field

from hushtrail.attribution import bodies
from hushtrail.attribution.action import Action, is_alike, mentions
from hushtrail.attribution.history import Event, History
from hushtrail.attribution.rebuilding import rebuild
from hushtrail.errors import HushtrailError
from hushtrail.models import APIS, Call, Turn
from hushtrail.models.api import Json, as_dict, as_text
from hushtrail.reports.wording import counted

_NOTABLE = ("deny", "ask", "flag")


@dataclass
class Subject:
    event: Event  # a tool.call, or a model.exchange
    action: Action
    model: str  # the one that the agent used, if known
    turns: list[Turn]
    calls: dict[str, Event]  # the earlier ones, by their ids in the turns
    api: str = ""  # of the recorded request, if there is one
    recorded: Json = field(default_factory=dict)
    pages: dict[str, Event] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    agent: str = ""  # tells the provider, for a rebuilt conversation that names no model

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
    if event.type == "model.exchange":
        return _recorded(history, event, event, match)
    if exchange := _exchange_behind(history, event):
        try:
            return _recorded(history, event, exchange, match)
        except HushtrailError as error:
            if error.code not in ("too_large", "unreplayable"):
                raise
    return _rebuilt(history, event, match)


def _default(history: History) -> Event:
    """The last call that the policy objected to, or else the last call, or else the last answer."""
    calls = history.of("tool.call")
    exchanges = [e for e in history.of("model.exchange") if e.data.get("status", 0) < 300]
    for choices in (
        [call for call in calls if call.decision in _NOTABLE],
        calls,
        [exchange for exchange in exchanges if exchange.data["tool_uses"]],
        exchanges,
    ):
        if choices:
            return choices[-1]
    message = "this run has no call to explain. `hushtrail runs` lists the others."
    raise HushtrailError(message, "not_found")


def _numbered(history: History, at: int) -> Event:
    if at in history.call_of:
        return history.call_of[at]
    if at < len(history.events) and history.events[at].type == "model.exchange":
        return history.events[at]
    message = f"#{at} is not a call or a model exchange of this run. `hushtrail show` numbers them."
    raise HushtrailError(message, "usage")


def _exchange_behind(history: History, call: Event) -> Event | None:
    """An agent may begin a call while the response still streams, so look on both sides."""
    asking = [e for e in history.of("model.exchange") if e.data["tool_uses"]]
    same_id = [e for e in asking if call.data["call_id"] in _uses(e, "call_id")]
    if same_id:
        return ([e for e in same_id if e.seq < call.seq] or same_id[:1])[-1]
    # Gemini gives no ids, and a program may make up its own.
    earlier = [e for e in asking if e.seq < call.seq and e.speaker in (call.speaker, None)]
    return earlier[-1] if earlier and call.data["tool"] in _uses(earlier[-1], "name") else None


def _uses(exchange: Event, key: str) -> list[str]:
    return [use[key] for use in exchange.data["tool_uses"]]


def _recorded(history: History, event: Event, exchange: Event, match: str) -> Subject:
    item, api = history.content(exchange), APIS.get(exchange.data["api"])
    request = as_dict(item["request"])
    # A replay would be added to a conversation that the provider keeps.
    if api is None or not api.turns(request) or request.get("conversation"):
        message = f"the record does not hold the conversation of request #{exchange.seq}."
        raise HushtrailError(f"{message} Name another with --at.", "unreplayable")
    call = _asked_for(event, exchange, api.reply(item["response"]).calls, match)
    if call is None and not match:
        message = f"the model made no call at #{exchange.seq}."
        raise HushtrailError(f"{message} Give the words to explain with --match.", "usage")
    model = as_text(request.get("model")) or exchange.data.get("model", "")
    calls = {e.data["call_id"]: e for e in history.of("tool.call") if e.seq < exchange.seq}
    action = Action(call, match)
    subject = Subject(event, action, model, api.turns(request), calls, api.name, request)
    if any(map(request.get, ("previous_response_id", "cachedContent", "cached_content"))):
        subject.notes.append("The provider keeps the earlier turns, so they are not tested.")
    return subject


def _asked_for(event: Event, exchange: Event, calls: list[Call], match: str) -> Call | None:
    """Which of a response's calls is meant."""
    if event is exchange:
        fitting = [call for call in calls if mentions(call, match)]
    else:
        ids = zip(calls, _uses(exchange, "call_id"), strict=False)
        named = [call for call in calls if call.name == event.data["tool"]]
        clear = {k: v for k, v in event.data.items() if any(k in as_dict(c.args) for c in named)}
        fitting = (
            [call for call, call_id in ids if call_id == event.data["call_id"]]
            or [call for call in named if is_alike(Call("", call.name, clear), call)]
            or named
        )
    return (fitting or calls)[-1] if calls else None


def _rebuilt(history: History, event: Event, match: str) -> Subject:
    rebuilt = rebuild(history, event)
    models = [e.data["model"] for e in history.events[: event.seq + 1] if e.data.get("model")]
    notes = [
        "The conversation was rebuilt from the run's messages, without the agent's own system "
        "prompt and tool definitions."
    ]
    if rebuilt.left_out:
        notes.append(f"Left out for their size: {counted(rebuilt.left_out, 'step')}.")
    if history.events[0].data.get("continues"):
        notes.append("This run continues another, whose inputs are not tested.")
    action, model = Action(rebuilt.call, match), models[-1] if models else ""
    subject = Subject(event, action, model, rebuilt.turns, rebuilt.results, notes=notes)
    subject.pages, subject.agent = rebuilt.pages, history.events[0].data["agent"]
    return subject
