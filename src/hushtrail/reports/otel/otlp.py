"""OTLP/JSON, in which ids are hex, enums are numbers, and 64-bit integers are strings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

Attributes = dict[str, Any]

INTERNAL, CLIENT = 1, 3
_STATUS_ERROR = 2

_OPENING = (
    b'{"resourceSpans":[{"resource":{"attributes":['
    b'{"key":"service.name","value":{"stringValue":"hushtrail"}}]},'
    b'"scopeSpans":[{"scope":{"name":"hushtrail"},"spans":[\n'
)
_CLOSING = b"\n]}]}]}\n"


@dataclass
class Span:
    """Times are in nanoseconds. An attribute whose value is None is left out."""

    id: str
    parent: str | None
    name: str
    start: int
    end: int
    attributes: Attributes
    kind: int = INTERNAL
    events: list[dict[str, Any]] = field(default_factory=list)

    def reach(self, start: int, end: int) -> None:
        self.start, self.end = min(self.start, start), max(self.end, end)

    def add_event(self, name: str, time: int, attributes: Attributes) -> None:
        event = {"timeUnixNano": str(time), "name": name, "attributes": _pairs(attributes)}
        self.events.append(event)
        self.reach(time, time)

    def encode(self, trace_id: str) -> bytes:
        fields = {
            "traceId": trace_id,
            "spanId": self.id,
            "parentSpanId": self.parent,
            "name": self.name,
            "kind": self.kind,
            "startTimeUnixNano": str(self.start),
            "endTimeUnixNano": str(self.end),
            "attributes": _pairs(self.attributes),
            "events": self.events,
            "status": self.attributes.get("error.type") and {"code": _STATUS_ERROR},
        }
        return msgspec.json.encode({name: value for name, value in fields.items() if value})


def document(spans: Iterable[bytes]) -> Iterator[bytes]:
    """The pieces of one ExportTraceServiceRequest that holds these encoded spans."""
    yield _OPENING
    for number, span in enumerate(spans):
        yield b",\n" + span if number else span
    yield _CLOSING


def _pairs(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": _value(v)} for key, v in values.items() if v is not None]


def _value(value: object) -> dict[str, Any]:
    match value:
        case str():
            return {"stringValue": value}
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case list():
            return {"arrayValue": {"values": [_value(item) for item in value]}}
        case dict():
            return {"kvlistValue": {"values": _pairs(value)}}
    return {}  # null, since events hold no floats
