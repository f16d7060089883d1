"""Rebuild the conversation before a call, for a run that has no record of the request."""

import json
from typing import Any, NamedTuple

from hushtrail.attribution.history import Event, History, missing
from hushtrail.attribution.inputs import NOTHING
from hushtrail.errors import HushtrailError
from hushtrail.models import Call, Result, Turn
from hushtrail.models.api import Json, as_dict, as_text, objects
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE

MAX_BYTES = 400_000  # about what a model's context holds

_SYSTEM = "You are an agent. Use the tools to do what the user asks."
_NOT_ARGUMENTS = {
    *("call_id", "tool", "kind", "inputs", "late", "dotenv", "untrusted", "redacted"),
    *("redaction", "transcript", "agent_id", "occurred_at", "odd"),
}


class Rebuilt(NamedTuple):
    turns: list[Turn]
    call: Call
    pages: dict[str, Event]  # by their text
    results: dict[str, Event]  # the calls, by the id that they have in the turns
    left_out: int  # steps that were too old to fit, or too large for the vault


def rebuild(history: History, action: Event) -> Rebuilt:
    steps = _steps_before(history, action)
    kept = _newest(steps)
    parent = _parent_call(history, action)
    wanted = [*kept, action, *([parent] if parent else [])]
    items = history.items(part for step in wanted for part in _with_content(step))
    if items and not any("content" in item for item in items.values()):
        states = {item["state"] for item in items.values()}
        raise missing("erased" if "erased" in states else min(states))

    turns: list[Turn] = []
    pages: dict[str, Event] = {}
    results: dict[str, Event] = {}
    if parent:
        task = _call(parent, items).args
        turns.append(Turn("user", _text(task.get("prompt", task))))
    for step in kept:
        content = items.get(step.seq, {}).get("content")
        if step.type == "tool.call":
            call, result = _call(step, items), items[step.sequels["tool.result"].seq].get("content")
            results[call.id] = step
            turns.append(Turn("assistant", calls=[call]))
            turns.append(Turn("user", results=[Result(call.id, _text(result))]))
        elif step.type == "model.message":
            turns.append(Turn("assistant", _said(content)))
        elif text := _text(content):
            turns.append(Turn("user", text))
            pages |= {text: step} if step.type == "input.observed" else {}
    if not turns:
        message = f"nothing that the model read before #{action.seq} was recorded."
        raise HushtrailError(f"{message} Name a later call with --at.", "not_found")
    opening = [] if turns[0].role == "user" else [Turn("user", NOTHING)]
    too_large = sum(item.get("state") == "too_large" for item in items.values())
    every = [Turn("system", _SYSTEM), *opening, *turns]
    return Rebuilt(every, _call(action, items), pages, results, len(steps) - len(kept) + too_large)


def _steps_before(history: History, action: Event) -> list[Event]:
    """What the model had read and said when it began the response that holds the action."""
    asked_together = {
        call_id
        for message in history.of("model.message")
        if action.data["call_id"] in message.data.get("call_ids", ())
        for call_id in message.data["call_ids"]
    }

    def came_before(event: Event) -> bool:
        match event.type:
            case "tool.call":
                result = event.sequels.get("tool.result", action)
                return result.seq < action.seq and event.data["call_id"] not in asked_together
            case "input.observed":
                return bool(event.data.get("source") != TRANSCRIPT_SOURCE)
            case "model.message":
                return "text" in event.data["parts"]
        return event.type == "user.prompt"

    steps = [e for e in history.events[: action.seq] if e.speaker == action.speaker]
    steps = list(filter(came_before, steps))
    while steps and steps[-1].type == "model.message":  # it announces the action
        steps.pop()
    return steps


def _newest(steps: list[Event]) -> list[Event]:
    """Every prompt, and as many of the latest other steps as fit."""
    kept: list[Event] = []
    size = 0
    for step in reversed(steps):
        result = step.sequels.get("tool.result", step).data
        contents = [result.get("output") or result.get("content"), *step.data.get("inputs", ())]
        size += sum(as_dict(each).get("size", 0) for each in contents)
        size += len(str(step.data.get("command", "")))
        if size <= MAX_BYTES or not kept or step.type == "user.prompt":
            kept.append(step)
    return kept[::-1]


def _parent_call(history: History, action: Event) -> Event | None:
    """The call that gave a subagent its task."""
    starts = (e for e in history.of("subagent.start") if e.speaker == action.speaker)
    ids = {start.data.get("parent_call_id") for start in starts} if action.speaker else set()
    return next((call for call in history.of("tool.call") if call.data["call_id"] in ids), None)


def _with_content(step: Event) -> list[Event]:
    if step.type != "tool.call":
        return [step]
    return [e for kind, e in step.sequels.items() if kind in ("policy.decision", "tool.result")]


def _call(event: Event, items: dict[int, Json]) -> Call:
    """A call that was seen only after it ran has no decision, and so only its clear fields."""
    decision = event.sequels.get("policy.decision")
    args = items[decision.seq].get("content") if decision else None
    clear = {key: value for key, value in event.data.items() if key not in _NOT_ARGUMENTS}
    return Call(f"call_{event.seq}", event.data["tool"], as_dict(args) or clear)


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=1)


def _said(message: Any) -> str:
    """The text of a message, in whichever envelope its agent keeps it."""
    if isinstance(message, list):
        return "\n".join(filter(None, map(_said, objects(message))))
    if not isinstance(message, dict):
        return as_text(message)
    if "reasoning" in as_text(message.get("type")):
        return ""
    return _said(message.get("message") or message.get("content") or message.get("text"))
