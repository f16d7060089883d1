"""Turn a run's records into spans, holding only its agents and its open calls."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

from hushtrail.evidence.times import seconds_of
from hushtrail.reports.otel.otlp import CLIENT, Json, Span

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


def spans_of(records: Iterable[Json]) -> Iterator[bytes]:
    """One run's spans, encoded. Each record becomes a span, or an event of one."""
    trace = None
    for record in records:
        if trace is None:
            trace = _Trace(record)
        else:
            yield from (span.encode(trace.id) for span in trace.add(record))
    if trace:
        yield from (span.encode(trace.id) for span in trace.rest())


class _Trace:
    """Ids come from the records' hashes, so every export of a run gives the same ones."""

    def __init__(self, start: Json) -> None:
        data = start["event"]["data"]
        self.id: str = start["hash"][:32]
        self._is_imported = data.get("origin") == "import"
        self._time = _nanoseconds(data.get("occurred_at") or start["event"]["time"])
        self._root = self._span(start, None, "invoke_agent", data.get("agent"))
        self._root.attributes |= {
            "gen_ai.agent.name": data.get("agent"),
            "gen_ai.conversation.id": data.get("session") or start["event"]["run_id"],
            "gen_ai.request.model": data.get("model"),
        }
        self._subagents: dict[str, Span] = {}
        self._parent_agents: dict[str, str | None] = {}  # by span id
        self._calls: dict[str, Span] = {}

    def add(self, record: Json) -> Iterator[Span]:
        """Yield the spans that this record finishes."""
        kind, data = record["event"]["type"], record["event"]["data"]
        if "occurred_at" in data or not self._is_imported:  # else it is the time of the import
            self._time = _nanoseconds(data.get("occurred_at") or record["event"]["time"])
        agent = self._subagent(data["agent_id"]) if "agent_id" in data else self._root
        call = self._calls.get(data.get("call_id"))
        if kind == "tool.call":
            yield from [call] if call else []
            self._calls[data["call_id"]] = self._tool_span(record, agent)
        elif call:
            yield from self._add_to_call(call, record)
        elif kind == "model.exchange":
            yield self._model_span(record, agent)
        elif kind == "run.final" or (kind.startswith("subagent.") and agent is not self._root):
            self._add_to_agent(agent, record)
        else:  # as events of the agent's span, these would all have to wait in memory
            yield self._span(record, agent, kind, None)
        self._cover(agent, self._time)

    def rest(self) -> Iterator[Span]:
        yield from self._calls.values()
        yield from self._subagents.values()
        yield self._root

    def _span(self, record: Json, parent: Span | None, operation: str, target: str | None) -> Span:
        attributes = {"gen_ai.operation.name": operation, **_fields(record)}
        name = f"{operation} {target}" if target else operation
        parent_id = parent.id if parent else None
        return Span(record["hash"][32:48], parent_id, name, self._time, self._time, attributes)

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

    def _add_to_agent(self, agent: Span, record: Json) -> None:
        kind, data = record["event"]["type"], record["event"]["data"]
        agent.add_event(kind, self._time, _fields(record))
        if agent_type := data.get("agent_type"):
            agent.name = f"invoke_agent {agent_type}"
            agent.attributes["gen_ai.agent.name"] = agent_type
        if call := self._calls.get(data.get("parent_call_id")):
            self._hang_under(call, agent)
        if kind == "run.final" and data.get("reason") == "failed":
            agent.attributes["error.type"] = "failed"

    def _hang_under(self, call: Span, subagent: Span) -> None:
        """Agents name their children as they like, and a trace must stay a tree."""
        above = call.parent
        while above and above != subagent.id:
            above = self._parent_agents.get(above)
        if not above:
            subagent.parent, self._parent_agents[subagent.id] = call.id, call.parent

    def _tool_span(self, record: Json, agent: Span) -> Span:
        data = record["event"]["data"]
        span = self._span(record, agent, "execute_tool", data["tool"])
        span.attributes |= {
            "gen_ai.tool.name": data["tool"],
            "gen_ai.tool.call.id": data["call_id"],
        }
        return span

    def _add_to_call(self, call: Span, record: Json) -> Iterator[Span]:
        kind, data = record["event"]["type"], record["event"]["data"]
        call.add_event(kind, self._time, _fields(record))
        if kind == "policy.decision":
            call.attributes["hushtrail.decision"] = data["decision"]
        elif kind == "tool.result":
            outcome = call.attributes["hushtrail.outcome"] = data["outcome"]
            call.attributes["error.type"] = outcome if outcome in _FAILURES else None
            if child := data.get("child_agent_id"):
                self._hang_under(call, self._subagent(child))
            yield self._calls.pop(data["call_id"])

    def _model_span(self, record: Json, agent: Span) -> Span:
        data = record["event"]["data"]
        provider = _PROVIDERS.get(data.get("provider"), data.get("provider"))
        operation = "generate_content" if provider == "gcp.gemini" else "chat"
        span = self._span(record, agent, operation, data.get("model"))
        span.kind = CLIENT
        lasted = max(0, data.get("duration_ms", 0)) * _NS_PER_MS
        if "occurred_at" in data:  # when the request was made
            span.end = min(span.start + lasted, _LAST_NS)
        else:
            span.start = max(0, span.end - lasted)
        self._cover(agent, span.start)
        self._cover(agent, span.end)
        status, stop_reason = data.get("status", 0), data.get("stop_reason")
        span.attributes |= {
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": data.get("model"),
            "gen_ai.request.stream": data.get("streamed"),
            "gen_ai.response.finish_reasons": [stop_reason] if stop_reason else None,
            **_usage(data),
            "error.type": str(status) if status >= 400 else "cut" if data.get("cut") else None,
        }
        agent.attributes.setdefault("gen_ai.provider.name", provider)
        return span


def _usage(data: Json) -> Json:
    """The conventions count cached tokens as input, and Anthropic does not."""
    usage = dict(data.get("usage", {}))
    if data.get("provider") == "anthropic" and "input_tokens" in usage:
        usage["input_tokens"] += usage.get("cache_read_tokens", 0)
        usage["input_tokens"] += usage.get("cache_write_tokens", 0)
    return {name: usage.get(ours) for ours, name in _USAGE.items()}


def _fields(record: Json) -> Json:
    """The record's data, and its place in the ledger, under our own prefix."""
    event = record["event"]
    place = {
        **{name: record[name] for name in ("seq", "hash")},
        **{name: event[name] for name in ("type", "run_id", "run_seq", "time")},
    }
    return dict(_flattened("hushtrail", {**event["data"], "record": place}))


def _flattened(prefix: str, fields: Json) -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}", value


def _nanoseconds(time: str) -> int:
    return min(max(0, round(seconds_of(time) * 1000) * _NS_PER_MS), _LAST_NS)
