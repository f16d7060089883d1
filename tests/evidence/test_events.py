import json
import re
from pathlib import Path

import pytest
from msgspec import inspect

from hushtrail.evidence import events
from hushtrail.evidence.canonical import encode_event
from hushtrail.evidence.decoder import decode_event, event_from

PAGE = (Path(__file__).parents[2] / "docs/events.md").read_text()
ROWS = [
    (quoted, text)
    for first, text in re.findall(r"^\| (`.*?`) \| (.*) \|$", PAGE, re.MULTILINE)
    for quoted in re.findall("`(.*?)`", first)
]
SHARED = events.EventData.__struct_fields__
ENVELOPE = {"run_id": "r", "run_seq": 1, "run_prev": "00", "time": "2026-01-01T00:00:00.000Z"}


def quoted(text):
    return set(re.findall(r"`(\w+)[`:]", text))


def nested_fields(shape):
    if isinstance(shape, inspect.StructType):
        return {name for each in shape.fields for name in (each.name, *nested_fields(each.type))}
    if isinstance(shape, inspect.UnionType):
        return set().union(*map(nested_fields, shape.types))
    return nested_fields(shape.item_type) if isinstance(shape, inspect.CollectionType) else set()


def test_the_page_has_a_row_for_each_type_and_shared_field_and_no_other():
    assert sorted(name for name, _ in ROWS) == sorted([*events.DATA_TYPES, *SHARED])


@pytest.mark.parametrize("kind", events.DATA_TYPES.values())
def test_a_row_names_its_types_fields_and_no_others(kind):
    row = dict(ROWS)[kind.TYPE]
    own = set(events.own_fields(kind))
    assert own - set(events.CLEAR_FIELDS if kind is events.ToolCall else ()) <= quoted(row)
    # Values stand in brackets, after a colon, or in a sentence of their own.
    listed = re.sub(r"\(.*?\)|(?<=`): .*|\. (?:Its|The) .*|^In a run.*?:", "", row)
    siblings = [events.DATA_TYPES[name] for name, text in ROWS if text == row]
    assert quoted(listed) <= set().union(*(nested_fields(inspect.type_info(k)) for k in siblings))


def test_the_page_lists_the_clear_fields():
    assert quoted(re.search(r"The clear fields are[^.]*", PAGE)[0]) == set(events.CLEAR_FIELDS)


@pytest.fixture(params=[decode_event, lambda text: event_from(json.loads(text))])
def read(request):
    return lambda kind, data, **more: request.param(
        json.dumps(ENVELOPE | {"type": kind, "data": data} | more).encode()
    )


def test_null_and_empty_are_written_and_what_is_absent_is_not():
    assert (
        encode_event(events.ToolResult("", "done", None))
        == b'{"call_id":"","ok":null,"outcome":"done"}'
    )
    assert json.loads(encode_event(events.RunStart(agent="a", origin="hook", model=None))) == {
        "agent": "a",
        "origin": "hook",
        "model": None,
    }
    assert json.loads(encode_event(events.ToolCall("c", "t", "other", [], limit=0, glob=""))) == {
        "call_id": "c",
        "tool": "t",
        "kind": "other",
        "inputs": [],
        "limit": 0,
        "glob": "",
    }


def test_unknown_types_and_fields_are_passed_over(read):
    final = read("run.final", {"reason": "ended", "later": [1.5]}, later=1, mistyped=["reason"])
    assert (final.data, list(final.mistyped)) == (events.RunFinal("ended"), [])
    later = read("later", {"agent_id": "a", "call_id": 1})
    assert (later.type, later.data) == ("later", events.EventData(agent_id="a"))


def test_a_mistyped_field_is_named_and_costs_no_other(read):
    data = {
        "call_id": "c",
        "outcome": "ok",
        "ok": "false",
        "exit_code": 10**30,
        "output": {"size": 3},
    }
    event = read("tool.result", data)
    assert event.data == events.ToolResult("c", "ok", None, events.Content("", 3, False))
    assert list(event.mistyped) == ["ok", "exit_code"]


@pytest.mark.parametrize("kind", events.DATA_TYPES.values())
def test_any_type_is_read_with_every_field_missing_or_mistyped(read, kind):
    blank, odd = read(kind.TYPE, {}), read(kind.TYPE, dict.fromkeys(kind.__struct_fields__, 1.5))
    assert type(blank.data) is kind and odd.data == blank.data
    assert (list(blank.mistyped), tuple(odd.mistyped)) == ([], kind.__struct_fields__)
