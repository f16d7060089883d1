"""Cursor. It runs the hooks in Claude Code's settings as well as its own."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from hushtrail.agents.cursor import DESCRIPTOR, events
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Dialect,
    Follower,
    HookEvent,
    Json,
    MessageText,
    text_in,
    via_the_model,
)
from hushtrail.agents.installers import JsonHooks, Site
from hushtrail.agents.pairing import Pairing, fingerprint
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import object_in
from hushtrail.protocol.steps import AnyStep, Decide, Message


def _entry(event: str, site: Site) -> Json:
    if event != "preToolUse":
        return {"command": site.command}
    switch = {"failClosed": True} if site.is_closed else {}
    return {"command": site.gate, "timeout": HOLD_SECONDS, **switch}


@dataclass
class _Event:
    times: Counter[str] = field(default_factory=Counter)  # by route
    call_id: str = ""


class _Once(Pairing):
    """An event that comes twice by one route has happened twice. By two routes, it has not."""

    def __init__(self) -> None:
        super().__init__()
        self._events: Recent[_Event] = Recent()

    def settle(self, hook_event: HookEvent) -> None:
        key = fingerprint([hook_event.event, *map(_fields, hook_event.steps)])
        event = self._events.setdefault(key, _Event())
        is_echo = event.times[hook_event.route] < max(event.times.values(), default=0)
        event.times[hook_event.route] += 1
        decisions = [step for step in hook_event.steps if isinstance(step, Decide)]
        if is_echo:  # both hooks are owed the verdict, and the signer records a repeat once
            hook_event.steps[:] = decisions
            for step in decisions:
                step.call.call_id = event.call_id
        else:
            super().settle(hook_event)
            event.call_id = decisions[0].call.call_id if decisions else ""


def _fields(step: AnyStep) -> list[object]:
    values = msgspec.structs.astuple(step)
    return [msgspec.structs.astuple(v) if isinstance(v, msgspec.Struct) else v for v in values]


class Cursor(Dialect):
    descriptor = DESCRIPTOR
    installer = JsonHooks(events.HOOKED, _entry, required={"version": 1})
    session_key = "conversation_id"
    turn_key = "generation_id"
    pre_tool_events = ("preToolUse",)
    notice_events = ("sessionStart", "postToolUse")
    go_ahead = json.dumps({"permission": "allow"})
    bridge_form = "argument"  # a rewrite needs a `permission`, or the call is blocked
    rewrites_transcript = True  # nothing that Cursor documents says otherwise

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(payload)

    def claims(self, payload: Json) -> bool:
        return "cursor_version" in payload

    def follower(self) -> Follower:
        return _Once()

    def denial(self, reason: str) -> str:
        return json.dumps({"permission": "deny", "user_message": reason, "agent_message": reason})

    def notice(self, message: str) -> str:
        return json.dumps({"additional_context": via_the_model(message)})

    def rewrite(self, payload: Json, command: str) -> str:
        arguments = object_in(payload["tool_input"]) | {"command": command}
        return json.dumps({"permission": "allow", "updated_input": arguments})

    def message_text(self, message: Message) -> MessageText:
        role = "reasoning" if "reasoning" in message.parts else "assistant"
        return MessageText(text_in(message.value), role=role)

    def user_folder(self) -> Path:
        return Path.home() / ".cursor"

    def settings_path(self, project: Path | None) -> Path:
        return (project / ".cursor" if project else self.user_folder()) / "hooks.json"


DIALECT = Cursor()
