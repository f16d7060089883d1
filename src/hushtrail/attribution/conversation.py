"""Rebuild the conversation before a call, for a run that has no record of the request."""

import json
from typing import Any, NamedTuple

from hushtrail.attribution.history import History, missing
from hushtrail.attribution.inputs import NOTHING
from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import (
    AnyEvent,
    Event,
    InputObserved,
    ModelMessage,
    SubagentStart,
    ToolCall,
    UserPrompt,
    holds,
)
from hushtrail.models import Call, Result, Turn
from hushtrail.models.api import as_dict, as_text, objects
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.reports.pages import VaultItem

MAX_BYTES = 400_000  # about what a model's context holds

_SYSTEM = "You are an agent. Use the tools to do what the user asks."


class Rebuilt(NamedTuple):
    turns: list[Turn]
    call: Call
    pages: dict[str, Event[InputObserved]]  # by their text
    results: dict[str, int]  # their run_seqs, by the id that their calls have in the turns
    left_out: int  # steps that were too old to fit, or too large for the vault


def rebuild(history: History, action: Event[ToolCall]) -> Rebuilt:
    steps = _steps_before(history, action)
    kept = _newest(history, steps)
    parent = _parent_call(history, action)
    wanted = [*kept, action, *([parent] if parent else [])]
    items = history.items(part for step in wanted for part in _with_content(history, step))
    if items and not any("content" in item for item in items.values()):
        states = {item["state"] for item in items.values()}
        raise missing("erased" if "erased" in states else min(states))

    turns: list[Turn] = []
    pages: dict[str, Event[InputObserved]] = {}
    results: dict[str, int] = {}
    if parent:
        task = _call(history, parent, items).args
        turns.append(Turn("user", _text(task.get("prompt", task))))
    for step in kept:
        content = items.get(step.run_seq, {}).get("content")
        if holds(step, ToolCall) and (answer := history.result_of(step)):
            call, result = _call(history, step, items), items[answer.run_seq].get("content")
            results[call.id] = answer.run_seq
            turns.append(Turn("assistant", calls=[call]))
            turns.append(Turn("user", results=[Result(call.id, _text(result))]))
        elif holds(step, ModelMessage):
            turns.append(Turn("assistant", _said(content)))
        elif text := _text(content):
            turns.append(Turn("user", text))
            pages |= {text: step} if holds(step, InputObserved) else {}
    if not turns:
        message = f"nothing that the model read before #{action.run_seq} was recorded."
        raise HushtrailError(f"{message} Name a later call with --at.", "not_found")
    opening = [] if turns[0].role == "user" else [Turn("user", NOTHING)]
    too_large = sum(item.get("state") == "too_large" for item in items.values())
    every = [Turn("system", _SYSTEM), *opening, *turns]
    return Rebuilt(
        every, _call(history, action, items), pages, results, len(steps) - len(kept) + too_large
    )


def _steps_before(history: History, action: Event[ToolCall]) -> list[AnyEvent]:
    """What the model had read and said when it began the response that holds the action."""
    asked_together = {
        call_id
        for message in history.of(ModelMessage)
        if action.data.call_id in message.data.call_ids
        for call_id in message.data.call_ids
    }

    def came_before(event: AnyEvent) -> bool:
        match data := event.data:
            case ToolCall():
                result = history.result_of(event) or action
                return result.run_seq < action.run_seq and data.call_id not in asked_together
            case InputObserved():
                return data.source != TRANSCRIPT_SOURCE
            case ModelMessage():
                return "text" in data.parts
        return isinstance(data, UserPrompt)

    steps = [e for e in history.events[: action.run_seq] if e.data.agent_id == action.data.agent_id]
    steps = list(filter(came_before, steps))
    while steps and holds(steps[-1], ModelMessage):  # it announces the action
        steps.pop()
    return steps


def _newest(history: History, steps: list[AnyEvent]) -> list[AnyEvent]:
    """Every prompt, and as many of the latest other steps as fit."""
    kept: list[AnyEvent] = []
    size = 0
    for step in reversed(steps):
        for part in filter(None, (step, history.result_of(step))):
            size += sum(content.size for _, content in part.data.contents())
        size += len(str(step.data.command or "")) if isinstance(step.data, ToolCall) else 0
        if size <= MAX_BYTES or not kept or holds(step, UserPrompt):
            kept.append(step)
    return kept[::-1]


def _parent_call(history: History, action: Event[ToolCall]) -> Event[ToolCall] | None:
    """The call that gave a subagent its task."""
    agent_id = action.data.agent_id
    starts = (e.data for e in history.of(SubagentStart) if agent_id and e.data.agent_id == agent_id)
    ids = {start.parent_call_id for start in starts}
    return next((call for call in history.of(ToolCall) if call.data.call_id in ids), None)


def _with_content(history: History, step: AnyEvent) -> list[AnyEvent]:
    call = history.call_of.get(step.run_seq)
    return [event for event in (call.decision, call.result) if event] if call else [step]


def _call(history: History, event: Event[ToolCall], items: dict[int, VaultItem]) -> Call:
    """A call that was seen only after it ran has no decision, and so only its clear fields."""
    decision = history.call_of[event.run_seq].decision
    args = items[decision.run_seq].get("content") if decision else None
    return Call(
        f"call_{event.run_seq}", event.data.tool, as_dict(args) or event.data.clear_fields()
    )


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
