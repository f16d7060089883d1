"""Choose content to show a stranger, and gather what opens its commitments."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.calls import CallJoin
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.disclosure import MAX_DISCLOSURE_BYTES, Disclosed, Disclosure
from hushtrail.evidence.events import AnyEvent, EventData, ToolCall
from hushtrail.models import APIS
from hushtrail.models.api import as_dict
from hushtrail.models.messages import arguments_in
from hushtrail.policy import split_bodies
from hushtrail.protocol import requests
from hushtrail.reports.escaping import json_line
from hushtrail.reports.pages import content_reader, run_events
from hushtrail.reports.readable import in_clear
from hushtrail.tools import file_verb, runs_command

KINDS = ("prompts", "messages", "edits", "results")

_NOT_KEPT = "the vault does not have it as it was committed to"
_SHARED_SALT = "its salt would open more, since an older version recorded it"
_MIXED = "it comes with reasoning, calls or a whole request; name its record to show all of that"


class Choice(NamedTuple):
    kinds: frozenset[str]
    records: frozenset[int]  # by run_seq

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Choice":
        words = {w.lstrip("#") for text in texts for w in text.lower().replace(",", " ").split()}
        records = {word for word in words if word.isdecimal() and len(word) < 16}
        kinds = {word.removesuffix("s") + "s" for word in words - records}
        if not words or not kinds <= set(KINDS):
            message = f"--disclose takes {', '.join(KINDS)}, or records' numbers from `show`."
            raise HushtrailError(message, "usage")
        return cls(frozenset(kinds), frozenset(map(int, records)))


@dataclass
class Gathered:
    items: list[Disclosed] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # records, by the reason

    def encoded(self) -> bytes:
        whole = msgspec.to_builtins(Disclosure("hushtrail-disclosure/1", self.items))
        text = msgspec.json.format(json_line(whole).encode()) + b"\n"
        if len(text) > MAX_DISCLOSURE_BYTES:
            problem = f"the disclosure would be over {MAX_DISCLOSURE_BYTES >> 20} MiB."
            raise HushtrailError(f"{problem} Choose fewer kinds or runs.", "too_large")
        return text


class _Wanted(NamedTuple):
    event: AnyEvent
    fields: list[str]
    source: int  # the run_seq of the record whose item has the content
    reply_only: bool = False  # an exchange that was chosen for what the model said


def gather(channel: Channel, runs: Sequence[requests.RunInfo], choice: Choice) -> Gathered:
    if choice.records and len(runs) != 1:
        raise HushtrailError("a record's number is within one run. Name only that run.", "usage")
    gathered = Gathered()
    for run in runs:
        read = content_reader(channel, run.run_id, "disclosure")
        recorded = islice(run_events(channel, run.run_id), run.records)  # as the bundle will have
        chosen = iter(_chosen(recorded, choice, gathered))
        while batch := list(islice(chosen, requests.MAX_SEQS)):
            kept = read(sorted({wanted.source for wanted in batch}))
            for wanted in batch:
                _open(channel, wanted, kept[wanted.source].get("content"), gathered)
    if not gathered.items:
        why = "; ".join(gathered.left_out) or "no record is of that kind"
        raise HushtrailError(f"nothing can be disclosed: {why}. Export without --disclose.")
    return gathered


def _chosen(run: Iterator[AnyEvent], choice: Choice, gathered: Gathered) -> list[_Wanted]:
    chosen: dict[int, _Wanted] = {}
    calls = CallJoin()
    asked_in: dict[
        str, int
    ] = {}  # an imported call's arguments may be only in the message that made it
    empty = set(choice.records)
    for event in run:
        data, seq, call = event.data, event.run_seq, calls.add(event)
        wanted = _Wanted(event, _fields_of(data)[:1], seq)
        if isinstance(data, events.ModelMessage):
            asked_in |= dict.fromkeys(data.call_ids, seq)
        elif isinstance(data, ToolCall):
            message = asked_in.pop(data.call_id, seq)
            wanted = _Wanted(event, _fields_of(data), seq if data.content else message)
        elif isinstance(data, events.PolicyDecision) and call and call.request:
            wanted = _Wanted(call.request, _fields_of(call.request.data), seq)  # it stands for that
        place = wanted.event.run_seq
        if not wanted.fields:
            continue
        if seq in choice.records or place in chosen:
            chosen[place] = wanted
            empty.discard(seq)
        elif choice.kinds & _kinds_of(data):
            is_exchange = isinstance(data, events.ModelExchange)
            if _says_more(data) or (is_exchange and "messages" not in choice.kinds):
                gathered.left_out[_MIXED] += 1
            elif is_exchange:
                chosen[place] = _Wanted(event, ["response"], seq, reply_only=True)
            else:
                chosen[place] = wanted
    if empty:
        problem = f"record {min(empty)} has no content to disclose."
        raise HushtrailError(f"{problem} `hushtrail show` numbers the records.", "usage")
    return list(chosen.values())


def _fields_of(data: EventData) -> list[str]:
    return [name for name, _ in data.contents()]


def _kinds_of(data: EventData) -> set[str]:
    match data:
        case events.UserPrompt():
            return {"prompts"}
        case events.ModelMessage() if "text" in data.parts:
            return {"messages"}
        case events.ModelExchange():
            return {"prompts", "messages"}
        case events.ToolResult():
            return {"results"}
        case ToolCall() if file_verb(data.tool, data.kind) in ("write", "edit"):
            return {"edits"}
        case ToolCall() if data.paths and runs_command(data.tool, data.kind, data.clear_fields()):
            return {"edits"}  # a patch in a heredoc
    return set()


def _says_more(data: EventData) -> bool:
    if isinstance(data, events.ModelExchange):
        return bool(data.tool_uses)
    return isinstance(data, events.ModelMessage) and data.parts != ["text"]


def _has_more_than_a_reply(data: EventData, response: Any) -> bool:
    """The record does not show this. Some APIs repeat the system prompt in each response."""
    api = APIS.get(data.api) if isinstance(data, events.ModelExchange) else None
    return not api or bool(api.reply(response).reasoning or as_dict(response).get("instructions"))


def _open(channel: Channel, wanted: _Wanted, item: Any, gathered: Gathered) -> None:
    event, known = wanted.event, _values(wanted.event.data, item)
    values = {name: known[name] for name in wanted.fields if known.get(name) is not None}
    if wanted.reply_only and values and _has_more_than_a_reply(event.data, values["response"]):
        gathered.left_out[_MIXED] += 1
        return
    digests = {name: digest_of(canonical(value)) for name, value in values.items()}
    salts = (
        channel.call(requests.SaltsFor(event.run_id, event.run_seq, digests)) if values else None
    )
    for name, salt in salts.by_field.items() if salts else ():
        gathered.items.append(
            Disclosed(event.run_id, event.run_seq, event.type, name, salt, values[name])
        )
    if salts is None or len(salts.by_field) < len(wanted.fields):
        gathered.left_out[_SHARED_SALT if salts and salts.withheld else _NOT_KEPT] += 1


def _values(data: EventData, item: Any) -> dict[str, Any]:
    """What each of the record's contents should be, by the vault's item."""
    if isinstance(data, ToolCall):
        is_message = data.late and not data.content
        values = dict(as_dict(arguments_in(item).get(data.call_id) if is_message else item))
        if isinstance(command := values.get("command"), str):
            values["command"], bodies = split_bodies(command)
            values |= {f"body {number}": body for number, body in enumerate(bodies, 1)}
    elif isinstance(data, events.ModelExchange):
        values = {**as_dict(item), "content": item}
    else:
        values = {name: item for name, _ in data.contents()}
    return values | {name: in_clear(c) for name, c in data.contents() if c.text is not None}
