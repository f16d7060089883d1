"""Pi. It has no command hooks, so plugin.js runs ours and makes these payloads."""

import json
import re
from fnmatch import fnmatch
from pathlib import Path

from hushtrail.agents.dialect import (
    Dialect,
    Events,
    Follower,
    HookEvent,
    Json,
    MessageText,
    TranscriptFile,
    folder_from,
    object_of,
    text_in,
    text_of,
    understand,
    usage_in,
)
from hushtrail.agents.installers import Plugin, Site
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.pi import DESCRIPTOR
from hushtrail.agents.pi.messages import message_of, result_of, tool_use, user_command
from hushtrail.agents.pi.shield import PiShield
from hushtrail.agents.switches import settings_in
from hushtrail.agents.tools import Result
from hushtrail.protocol.steps import AnyStep, Decide, End, Message, Note, Prompt, ToolUse


def _tool_use(payload: Json) -> ToolUse:
    event = object_of(payload, "event")
    call_id, name = text_of(event, "toolCallId"), text_of(event, "toolName")
    return tool_use(call_id, name, event.get("input", {}))


def _after_tool(payload: Json) -> list[AnyStep]:
    use, event = _tool_use(payload), object_of(payload, "event")
    return [result_of(use, event).of(use)]


def _refused(payload: Json) -> list[AnyStep]:
    step = Result(None, outcome="rejected").of(_tool_use(payload))
    step.permission = "refused"
    return [step]


def _user_command(payload: Json) -> list[AnyStep]:
    event = object_of(payload, "event")
    call, result = user_command(text_of(event, "id") or "", event)
    return [result if event.get("role") else call]


def _reason(payload: Json) -> str | None:
    return text_of(object_of(payload, "event"), "reason")


_EVENTS: Events = {
    "session_start": lambda payload: [],
    "input": lambda payload: [Prompt(object_of(payload, "event").get("text"))],
    "message_end": lambda payload: [message_of(object_of(object_of(payload, "event"), "message"))],
    "user_bash": _user_command,
    "tool_call": lambda p: [Decide(_tool_use(p), can_prompt=p.get("can_prompt") is True)],
    "tool_result": _after_tool,
    "tool_refused": _refused,
    "session_compact": lambda payload: [Note("context.compacted", {"trigger": _reason(payload)})],
    "agent_end": lambda payload: [Note("turn.end")],
    "session_shutdown": lambda payload: [End(_reason(payload) or "ended")],
}


class Pi(Dialect):
    descriptor = DESCRIPTOR
    shield = PiShield()
    installer = Plugin(__package__)
    pre_tool_events = ("tool_call",)
    notice_events = tuple(_EVENTS)
    compaction_line = re.compile(rb'"type": ?"compaction"')
    windows_shell = "posix"

    def parse_event(self, payload: Json) -> HookEvent:
        hook_event = understand(payload, _EVENTS)
        hook_event.resumed = hook_event.event == "session_start" and _reason(payload) == "resume"
        path = text_of(payload, "transcript_path")
        if (
            path and not hook_event.resumed
        ):  # loading a session may bring its file up to a new format
            hook_event.transcripts.append(TranscriptFile(path))
        return hook_event

    def follower(self) -> Follower:
        return Pairing()

    def denial(self, reason: str) -> str:
        return json.dumps({"decision": "deny", "reason": reason})

    def question(self, reason: str) -> str:
        return json.dumps({"decision": "ask", "reason": reason})  # the plugin blocks on all but yes

    def notice(self, message: str) -> str:
        return json.dumps({"notice": message})

    def rewrite(self, payload: Json, command: str) -> str:
        return json.dumps({"command": command})

    def message_text(self, message: Message) -> MessageText:
        counts = object_of(message.value, "usage")
        usage = usage_in(counts, ("input", "cacheRead", "cacheWrite"), "output")
        return MessageText(text_in(message.value["content"]), usage=usage)

    def switched_off(self, site: Site) -> str | None:
        """`pi config` writes -PATH, and people write !PATTERN. +PATH outranks the pattern."""
        path = site.path.parents[1] / "settings.json"
        given = settings_in([path]).get(path, {}).get("extensions")
        names = (str(site.path), f"extensions/{site.path.name}", site.path.name)
        signs = {
            entry[:1]
            for entry in map(str, given if isinstance(given, list) else ())
            if any(fnmatch(name, entry[1:].removeprefix("./")) for name in names)
        }
        is_off = "-" in signs or ("!" in signs and "+" not in signs)
        return f"an exclusion under `extensions` in {path}" if is_off else None

    def user_folder(self) -> Path:
        return folder_from("PI_CODING_AGENT_DIR", ".pi/agent")

    def is_installed(self) -> bool:
        return self.user_folder().is_dir()  # other programs are called pi too

    def settings_path(self, project: Path | None) -> Path:
        folder = project / ".pi" if project else self.user_folder()
        return folder / "extensions" / "hushtrail.ts"


DIALECT = Pi()
