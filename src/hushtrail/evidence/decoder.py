"""Read an event into its type, whatever a later version or a stranger put in it.

Unknown fields are skipped, and missing ones are blank. A field of the wrong type is read as
missing, and named in `mistyped`. Hashes are over a record's own bytes, never over these.
"""

import functools
from typing import Any

import msgspec
from msgspec import inspect

from hushtrail.evidence.events import DATA_TYPES, AnyEvent, Count, Event, EventData

_BLANKS = {inspect.StrType: "", inspect.IntType: 0, inspect.BoolType: False, inspect.ListType: []}


class _Envelope(msgspec.Struct, gc=False):
    type: str
    run_id: str
    run_seq: Count
    run_prev: str
    time: str
    data: msgspec.Raw


class _Line(msgspec.Struct, gc=False):
    event: msgspec.Raw


@functools.cache
def _decoder(kind: type) -> Any:
    return msgspec.json.Decoder(kind).decode


def decode_event(text: bytes | msgspec.Raw) -> AnyEvent:
    """Raises ValueError only if the text is not JSON."""
    try:
        event = _decoder(_Envelope)(text)
        data = _decoder(DATA_TYPES.get(event.type, EventData))(event.data)
    except msgspec.ValidationError:
        return event_from(msgspec.json.decode(text))
    return Event(event.type, event.run_id, event.run_seq, event.run_prev, event.time, data)


def decode_line(line: bytes) -> AnyEvent:
    """The event in a record's line. Raises ValueError if it has none."""
    return decode_event(_decoder(_Line)(line).event)


def event_from(value: Any) -> AnyEvent:
    """The same, from JSON that is parsed already."""
    fields = value if isinstance(value, dict) else {}
    kind: Any = DATA_TYPES.get(str(fields.get("type")), EventData)
    try:
        event: AnyEvent = msgspec.convert(fields, _event_type(kind))
        if not event.mistyped:  # which is the reader's to say
            return event
    except ValueError:
        pass
    mistyped: list[str] = []
    envelope = _sound_fields(fields | {"data": {}, "mistyped": []}, _event_type(kind), mistyped)
    data = fields.get("data", {})
    mistyped += [] if isinstance(data, dict) else ["data"]
    sound = _sound_fields(data if isinstance(data, dict) else {}, kind, mistyped)
    envelope.update(data=kind(**sound), mistyped=mistyped)
    return Event(**envelope)


@functools.cache
def _event_type(kind: Any) -> Any:
    return Event[kind]


def _sound_fields(values: dict[str, Any], kind: Any, mistyped: list[str]) -> dict[str, Any]:
    sound = {}
    for field, shape in _fields_of(kind):
        if field.name in values:
            try:
                sound[field.name] = msgspec.convert(_filled(values[field.name], shape), field.type)
                continue
            except ValueError:
                mistyped.append(field.name)
        if field.required:
            sound[field.name] = msgspec.convert(_blank(shape), field.type)
    return sound


@functools.cache
def _fields_of(kind: Any) -> list[tuple[Any, inspect.Type]]:
    return [(each, inspect.type_info(each.type)) for each in msgspec.structs.fields(kind)]


def _filled(value: Any, shape: inspect.Type) -> Any:
    """The value, with a blank for each field that an object in it must have and lacks."""
    if isinstance(shape, inspect.UnionType):
        return functools.reduce(_filled, shape.types, value)
    if isinstance(shape, inspect.CollectionType) and isinstance(value, list):
        return [_filled(item, shape.item_type) for item in value]
    if isinstance(shape, inspect.StructType) and isinstance(value, dict):
        return {
            each.name: _filled(value[each.name], each.type)
            if each.name in value
            else _blank(each.type)
            for each in shape.fields
            if each.required or each.name in value
        }
    return value


def _blank(shape: inspect.Type) -> Any:
    if isinstance(shape, inspect.StructType):
        return _filled({}, shape)
    return _BLANKS.get(type(shape))
