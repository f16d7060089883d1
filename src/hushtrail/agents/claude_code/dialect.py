"""How to understand Claude Code, answer it and hook into it."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from hushtrail.agents.claude_code import DESCRIPTOR, events, permissions
from hushtrail.agents.claude_code.shield import ClaudeCodeShield
from hushtrail.agents.claude_code.transcript import Transcript
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Dialect,
    Follower,
    HookEvent,
    Json,
    MessageText,
    TranscriptFile,
    folder_from,
    object_of,
    text_in,
    text_of,
    usage_in,
    with_command,
)
from hushtrail.agents.installers import JsonHooks, Site, group
from hushtrail.agents.recent import Recent
from hushtrail.agents.switches import set_to, settings_in, variable_that_is_on
from hushtrail.agents.unhooked import Expansion, ReadFile, insert_calls, is_unhooked
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Complete,
    End,
    Message,
    Observe,
    ToolUse,
)
from hushtrail.trace.bridge import Form
from hushtrail.trace.commands import Shell

_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_TIMEOUTS = {"SessionEnd": 15}  # the end would get 1.5
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_MANAGED = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def _entry(event: str, site: Site) -> Json:
    if event == "PreToolUse":
        return group(site.gate, HOLD_SECONDS, "*", onFailure=site.is_closed and "block")
    return group(site.command, _TIMEOUTS.get(event), "*" if event in _TOOL_EVENTS else None)


class _Lines(Follower):
    def __init__(self) -> None:
        self._calls: Recent[None] = Recent()  # those whose lines have been read
        self._readers: Recent[Transcript] = Recent(64)  # by subagent
        self._started: Recent[None] = Recent()  # the calls that were let run, and have no result
        self._expansions: list[tuple[AnyStep, Expansion]] = []

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        key = file.agent_id or ""
        reader = self._readers[key] = self._readers.get(key) or Transcript(
            file.agent_id,
            user_folder=file.path.rpartition("/projects/")[0],
            expansions=self._expansions,
        )
        for line in lines:
            if line.get("type") == "call-started":
                self._started[text_of(line, "toolUseId") or ""] = None
        self._readers.move_to_end(key)
        own = (line for line in lines if line.get("type") != "progress")  # subagents have hooks
        steps: list[AnyStep] = []
        for step in [*(step for line in own for step in reader.read(line)), *reader.finish()]:
            if isinstance(step, Message):
                self._calls.update(dict.fromkeys(call.call_id for call in step.calls))
            elif isinstance(step, Complete) and not is_unhooked(step):
                self._started.pop(step.call_id, None)
                # No hook reports back when the user presses Escape.
                step.second_hand, step.call = True, None
            elif not (
                is_unhooked(step)
                or (isinstance(step, Observe) and step.source == TRANSCRIPT_SOURCE)
            ):
                continue
            steps.append(step)
        return steps

    async def fill_in(self, steps: list[AnyStep], read: ReadFile) -> None:
        await insert_calls(self._expansions, steps, read)

    def settle(self, hook_event: HookEvent) -> None:
        if any(isinstance(step, End) for step in hook_event.steps):  # as when the terminal closes
            hook_event.steps[:0] = [
                Complete(call_id, "no_result", permission="granted", second_hand=True)
                for call_id in self._started
            ]
            self._started.clear()

    def awaits_lines(self, hook_event: HookEvent) -> bool:
        return hook_event.search is not None and hook_event.search.call.call_id not in self._calls


class ClaudeCode(Dialect):
    descriptor = DESCRIPTOR
    shield = ClaudeCodeShield()
    installer = JsonHooks(events.HOOKED, _entry)
    pre_tool_events = ("PreToolUse", "preToolUse")  # Cursor runs these hooks too, under its names
    notice_events = events.HOOKED
    turn_key = "prompt_id"
    compaction_line = re.compile(rb'"subtype": ?"compact_boundary"')

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(payload)

    def follower(self) -> Follower:
        return _Lines()

    def denial(self, reason: str) -> str:
        return _permission("deny", reason)

    def question(self, reason: str) -> str:
        return _permission("ask", reason)

    def notice(self, message: str) -> str:
        return json.dumps({"systemMessage": message})

    def rewrite(self, payload: Json, command: str) -> str:
        """With no decision, so that the user's own permission rules still apply."""
        output = {"hookEventName": "PreToolUse", "updatedInput": with_command(payload, command)}
        return json.dumps({"hookSpecificOutput": output})

    def rule_files(self, payload: Json, home: str) -> list[str]:
        return permissions.settings_files(payload, home)

    def form_under(self, rules: Sequence[Json]) -> Form:
        return "argument" if permissions.allows_any_search(rules) else "prefix"

    def shell_of(self, use: ToolUse) -> Shell | None:
        return events.SHELLS.get(use.tool)

    def message_text(self, message: Message) -> MessageText:
        reply = object_of(message.value, "message")
        usage = usage_in(object_of(reply, "usage"), _INPUT_TOKENS, "output_tokens")
        text = text_in(reply.get("content"))
        return MessageText(text, text_of(message.value, "uuid"), usage, text_of(reply, "id"))

    def switched_off(self, site: Site) -> str | None:
        drop_ins = sorted(_MANAGED.glob("managed-settings.d/*.json"), reverse=True)
        managed = settings_in([*drop_ins, _MANAGED / "managed-settings.json"])
        local = self.settings_path(Path.cwd())
        others = settings_in([local, local.with_name("settings.json"), self.settings_path(None)])
        return (
            set_to(True, "disableAllHooks", managed | others)
            or set_to(True, "allowManagedHooksOnly", managed)
            or variable_that_is_on("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
        )

    def user_folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", ".claude")

    def settings_path(self, project: Path | None) -> Path:
        # A project's settings.json is shared through git, and our command names local paths.
        if project:
            return project / ".claude" / "settings.local.json"
        return self.user_folder() / "settings.json"


def _permission(decision: str, reason: str) -> str:
    output = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return json.dumps({"hookSpecificOutput": output})


DIALECT = ClaudeCode()
