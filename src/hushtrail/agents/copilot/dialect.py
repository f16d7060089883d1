"""GitHub Copilot CLI. It runs a project's Claude Code hooks as well as its own."""

import json
import re
from collections import Counter
from pathlib import Path

from hushtrail.agents.copilot import DESCRIPTOR, events
from hushtrail.agents.copilot.shield import CopilotShield
from hushtrail.agents.copilot.transcript import Transcript
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Dialect,
    Disk,
    Follower,
    HookEvent,
    Json,
    MessageText,
    TranscriptFile,
    folder_from,
    object_of,
    text_of,
    via_the_model,
    with_command,
)
from hushtrail.agents.installers import JsonHooks, Site
from hushtrail.agents.pairing import KnownCall, Pairing, fingerprint, same_call
from hushtrail.agents.recent import Recent
from hushtrail.agents.switches import set_to, settings_in
from hushtrail.protocol.steps import AnyStep, Called, Complete, Decide, Message, Note, ToolUse

_TRANSCRIPT = "events.jsonl"
_SESSION_ID = re.compile(r"[\w-]+")


def _entry(event: str, site: Site) -> Json:
    if event == "PreToolUse":
        return {"type": "command", "command": site.gate, "timeoutSec": HOLD_SECONDS}
    return {"type": "command", "command": site.command}


class _Session(Pairing):
    """Hooks name no call. The transcript adds what the model said, and what fired no hook."""

    def __init__(self) -> None:
        super().__init__()
        self._transcript = Transcript()
        self._routes: Recent[Counter[str]] = Recent()  # by payload
        self._asked_at: Recent[str] = Recent()  # by call
        self._users_calls: Recent[None] = Recent()
        self._stopped_at = self._read_to = ""  # times, which compare as text

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        steps: list[AnyStep] = []
        for line in lines:
            time = text_of(line, "timestamp") or ""
            self._read_to = max(self._read_to, time)
            if line.get("type") == "tool.user_requested":
                self._users_calls[text_of(object_of(line, "data"), "toolCallId") or ""] = None
            # What is typed while the model works fires no hook.
            steers = object_of(line, "data").get("delivery") == "steering"
            found = self._transcript.read(line)
            steps += (step for step in found if steers or self._is_news(step, time))
        return steps

    def _is_news(self, step: AnyStep, time: str) -> bool:
        if isinstance(step, Called):
            return step.call.call_id in self._users_calls
        if isinstance(step, Complete) and step.call_id in self._users_calls:
            return True
        if isinstance(step, Complete) and step.outcome == "rejected" and step.call:
            # The line may be read only after the model has asked for the same again.
            asked = [c for c in self.running.values() if self._asked_at.get(c.call_id, "") <= time]
            if call := same_call(asked, step.call):
                del self.running[call.call_id]
                step.call_id, step.call, step.second_hand = call.call_id, None, True
            return call is not None
        return isinstance(step, Message) or (isinstance(step, Note) and step.type == "turn.end")

    def awaits_lines(self, hook_event: HookEvent) -> bool:
        """It writes its lines in batches, and the last answer has no hook of its own."""
        return hook_event.event == "SessionEnd" and self._read_to < self._stopped_at

    def settle(self, hook_event: HookEvent) -> None:
        """One payload by two routes is one event. A denial by the first stands."""
        routes = self._routes.setdefault(fingerprint(hook_event.payload), Counter())
        if routes[hook_event.route] < max(routes.values(), default=0):
            hook_event.steps.clear()
        routes[hook_event.route] += 1
        time = text_of(hook_event.payload, "timestamp") or ""
        if hook_event.event == "Stop":
            self._stopped_at = time  # the calls stay: the line of a refusal may be yet to come
        else:
            super().settle(hook_event)
        for step in hook_event.steps:
            if isinstance(step, Decide):
                self._asked_at[step.call.call_id] = time

    def call_of(self, use: ToolUse) -> KnownCall | None:
        """The newest, since an earlier one may have been refused."""
        return same_call(list(self.running.values())[::-1], use) or super().call_of(use)


class Copilot(Dialect):
    descriptor = DESCRIPTOR
    shield = CopilotShield()
    installer = JsonHooks(events.HOOKED, _entry, required={"version": 1})
    pre_tool_events = ("PreToolUse",)
    notice_events = ("SessionStart", "PostToolUse")
    bridge_form = "argument"  # its rules go by the start of a command
    compaction_line = re.compile(rb'"type": ?"session.compaction_complete"')

    def __init__(self) -> None:
        super().__init__()
        self._sessions: Recent[str] = Recent(4096)  # by subagent, which knows only its parent
        self._transcripts: Recent[str] = Recent(4096)  # by session: few payloads name one

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(events.normalised(payload))

    async def relate(self, hook_event: HookEvent, disk: Disk) -> None:
        payload = events.normalised(hook_event.payload)
        if parent := text_of(payload, "parent_agent_id"):
            hook_event.session = self._sessions.get(parent, parent)
            self._sessions[text_of(payload, "agent_id") or ""] = hook_event.session
        session = hook_event.session or ""
        if path := text_of(payload, "transcript_path") or self._transcripts.get(session):
            self._transcripts[session] = path
            hook_event.transcripts.append(TranscriptFile(path))
        elif _SESSION_ID.fullmatch(session):
            usual = f"{disk.home}/.copilot/session-state/{session}/{_TRANSCRIPT}"
            hook_event.transcripts.append(TranscriptFile(usual, is_guess=True))

    def claims(self, payload: Json) -> bool:
        """Claude Code's payloads have no time, and Gemini CLI's name another kind of file."""
        payload = events.normalised(payload)
        return (
            "timestamp" in payload
            and payload.get("hook_event_name") in events.HOOKED
            and str(payload.get("transcript_path", _TRANSCRIPT)).endswith(_TRANSCRIPT)
        )

    def follower(self) -> Follower:
        return _Session()

    def denial(self, reason: str) -> str:
        return json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason})

    def notice(self, message: str) -> str:
        return json.dumps({"additionalContext": via_the_model(message)})

    def rewrite(self, payload: Json, command: str) -> str:
        return json.dumps({"modifiedArgs": with_command(payload, command)})

    def message_text(self, message: Message) -> MessageText:
        data = message.value
        return MessageText(text_of(data, "content") or "", text_of(data, "messageId"))

    def switched_off(self, site: Site) -> str | None:
        names = ("settings.local.json", "settings.json")
        shared = [
            Path.cwd() / part / name for part in (".github/copilot", ".claude") for name in names
        ]
        layers = settings_in([*shared, self.user_folder() / "settings.json"])
        own = settings_in([site.path])
        return set_to(True, "disableAllHooks", layers) or set_to(True, "disableAllHooks", own)

    def user_folder(self) -> Path:
        return folder_from("COPILOT_HOME", ".copilot")

    def is_installed(self) -> bool:
        return self.user_folder().is_dir()  # other programs are called copilot too

    def settings_path(self, project: Path | None) -> Path | None:
        # A project's hooks are in .github, which is shared and also runs in GitHub's cloud.
        return None if project else self.user_folder() / "hooks" / "hushtrail.json"


DIALECT = Copilot()
