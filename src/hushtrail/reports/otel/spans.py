"""Turn a run's records into spans, holding only its agents and its open calls."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.structs import asdict

from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.decoder import event_from
from hushtrail.evidence.events import (
    AnyEvent,
    ModelExchange,
    RunFinal,
    RunStart,
    SubagentStart,
    SubagentStop,
    ToolCall,
    ToolResult,
)
from hushtrail.evidence.times import seconds_of
from hushtrail.reports.otel.otlp import CLIENT, Attributes, Span

_NS_PER_MS = 1_000_000
_LAST_NS = 2**63 - 1
_FAILURES = ("failed", "denied", "rejected", "interrupted")
_PROVIDERS = {"google": "gcp.gemini"}
_USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
    "cache_read_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_write.input_tokens",
}


class _Record(NamedTuple):
    hash: str
    event: AnyEvent
    attributes: Attributes


def spans_of(records: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """One run's spans, encoded. Each record becomes a span, or an event of one."""
    trace = None
    for signed in records:
        record = _Record(signed["hash"], event_from(signed["event"]), _attributes(signed))
        if trace is None:
            trace = _Trace(record)
        else:
            yield from (span.encode(trace.id) for span in trace.add(record))
    if trace:
        yield from (span.encode(trace.id) for span in trace.rest())


class _Trace:
    """Ids come from the records' hashes, so every export of a run gives the same ones."""

    def __init__(self, first: _Record) -> None:
        data = first.event.data
        start = data if isinstance(data, RunStart) else RunStart(agent="", origin="")
        self.id = first.hash[:32]
        self._is_imported = start.origin == "import"
        self._time = _nanoseconds(first.event.happened_at)
        self._root = self._span(first, None, "invoke_agent", start.agent)
        self._root.attributes |= {
            "gen_ai.agent.name": start.agent or None,
            "gen_ai.conversation.id": start.session or first.event.run_id,
            "gen_ai.request.model": start.model or None,
            "enduser.id": start.principal,
        }
        self._subagents: dict[str, Span] = {}
        self._parent_agents: dict[str, str | None] = {}  # by span id
        self._join = CallJoin(self._complete)
        self._calls: dict[JoinedCall, Span] = {}
        self._finished: list[Span] = []

    def add(self, record: _Record) -> list[Span]:
        """Return the spans that this record finishes."""
        event, data = record.event, record.event.data
        if data.occurred_at or not self._is_imported:  # else it is the time of the import
            self._time = _nanoseconds(event.happened_at)
        agent = self._subagent(data.agent_id) if data.agent_id else self._root
        is_subagents = isinstance(data, SubagentStart | SubagentStop) and agent is not self._root
        finished = self._finished = []
        call = self._join.add(event)
        if call and isinstance(data, ToolCall):
            self._calls[call] = self._tool_span(record, data, agent)
        elif call and call.request:
            self._add_to_call(self._calls[call], record)
        elif isinstance(data, ModelExchange):
            finished.append(self._model_span(record, data, agent))
        elif is_subagents or isinstance(data, RunFinal):
            self._add_to_agent(agent, record)
        else:  # as events of the agent's span, these would all have to wait in memory
            finished.append(self._span(record, agent, event.type, None))
        self._cover(agent, self._time)
        return finished

    def rest(self) -> list[Span]:
        self._finished = []
        self._join.finish()
        return [*self._finished, *self._subagents.values(), self._root]

    def _complete(self, call: JoinedCall) -> None:
        if span := self._calls.pop(call, None):
            span.attributes |= {
                "hushtrail.decision": call.verdict or None,
                "hushtrail.outcome": call.outcome or None,
                "error.type": call.outcome if call.outcome in _FAILURES else None,
            }
            self._finished.append(span)

    def _span(
        self, record: _Record, parent: Span | None, operation: str, target: str | None
    ) -> Span:
        attributes = {"gen_ai.operation.name": operation, **record.attributes}
        name = f"{operation} {target}" if target else operation
        parent_id = parent.id if parent else None
        return Span(record.hash[32:48], parent_id, name, self._time, self._time, attributes)

    def _cover(self, agent: Span, time: int) -> None:
        agent.reach(time, time)
        self._root.reach(time, time)

    def _subagent(self, agent_id: str) -> Span:
        if agent_id not in self._subagents:
            span_id = sha256(f"{self.id}/{agent_id}".encode()).hexdigest()[:16]
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": agent_id}
            self._subagents[agent_id] = Span(
                span_id, self._root.id, "invoke_agent", self._time, self._time, attributes
            )
        return self._subagents[agent_id]

    def _add_to_agent(self, agent: Span, record: _Record) -> None:
        data = record.event.data
        agent.add_event(record.event.type, self._time, record.attributes)
        if isinstance(data, SubagentStart | SubagentStop) and data.agent_type:
            agent.name = f"invoke_agent {data.agent_type}"
            agent.attributes["gen_ai.agent.name"] = data.agent_type
        if isinstance(data, SubagentStart) and data.parent_call_id:
            call = self._join.get(data.parent_call_id)
            if call and call.request:
                self._hang_under(self._calls[call], agent)
        if isinstance(data, RunFinal) and data.reason == "failed":
            agent.attributes["error.type"] = "failed"

    def _hang_under(self, call: Span, subagent: Span) -> None:
        """Agents name their children as they like, and a trace must stay a tree."""
        above = call.parent
        while above and above != subagent.id:
            above = self._parent_agents.get(above)
        if not above:
            subagent.parent, self._parent_agents[subagent.id] = call.id, call.parent

    def _tool_span(self, record: _Record, call: ToolCall, agent: Span) -> Span:
        span = self._span(record, agent, "execute_tool", call.tool)
        span.attributes |= {"gen_ai.tool.name": call.tool, "gen_ai.tool.call.id": call.call_id}
        return span

    def _add_to_call(self, call: Span, record: _Record) -> None:
        data = record.event.data
        call.add_event(record.event.type, self._time, record.attributes)
        if isinstance(data, ToolResult) and data.child_agent_id:
            self._hang_under(call, self._subagent(data.child_agent_id))

    def _model_span(self, record: _Record, data: ModelExchange, agent: Span) -> Span:
        provider = _PROVIDERS.get(data.provider, data.provider)
        operation = "generate_content" if provider == "gcp.gemini" else "chat"
        span = self._span(record, agent, operation, data.model)
        span.kind = CLIENT
        lasted = max(0, data.duration_ms or 0) * _NS_PER_MS
        if data.occurred_at:  # when the request was made
            span.end = min(span.start + lasted, _LAST_NS)
        else:
            span.start = max(0, span.end - lasted)
        self._cover(agent, span.start)
        self._cover(agent, span.end)
        status = data.status or 0
        span.attributes |= {
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": data.model,
            "gen_ai.request.stream": data.streamed,
            "gen_ai.response.finish_reasons": [data.stop_reason] if data.stop_reason else None,
            **_usage(data),
            "error.type": str(status) if status >= 400 else "cut" if data.cut else None,
        }
        agent.attributes.setdefault("gen_ai.provider.name", provider)
        return span


def _usage(exchange: ModelExchange) -> Attributes:
    """The conventions count cached tokens as input, unlike Anthropic.

    They count reasoning as output, unlike Gemini.
    """
    usage, counts = exchange.usage, asdict(exchange.usage)
    if exchange.provider == "anthropic" and usage.input_tokens is not None:
        counts["input_tokens"] += (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
    if exchange.provider == "google" and usage.reasoning_tokens:
        counts["output_tokens"] = (usage.output_tokens or 0) + usage.reasoning_tokens
    return {name: counts[ours] for ours, name in _USAGE.items()}


def _attributes(signed: dict[str, Any]) -> Attributes:
    """The record's data as it was signed, and its place in the ledger, under our own prefix."""
    event = signed["event"]
    place = {
        **{name: signed[name] for name in ("seq", "hash")},
        **{name: event[name] for name in ("type", "run_id", "run_seq", "time")},
    }
    return dict(_flattened("hushtrail", {**event["data"], "record": place}))


def _flattened(prefix: str, fields: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}", value


def _nanoseconds(time: str) -> int:
    return min(max(0, round(seconds_of(time) * 1000) * _NS_PER_MS), _LAST_NS)
