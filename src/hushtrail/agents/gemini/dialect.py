"""How to understand Gemini CLI, answer it and hook into it."""

import json
import os
import sys
from pathlib import Path

from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    WHILE_HELD,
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
    with_command,
)
from hushtrail.agents.gemini import DESCRIPTOR
from hushtrail.agents.gemini.chat import Chat
from hushtrail.agents.gemini.shield import GeminiShield
from hushtrail.agents.gemini.tools import result_of, tool_use
from hushtrail.agents.installers import JsonHooks, Site, group, our_hooks
from hushtrail.agents.switches import set_to, settings_in, variable_that_is_on
from hushtrail.agents.unhooked import may_inline_dotenv
from hushtrail.protocol.steps import AnyStep, Decide, End, Message, Note, Prompt, ToolUse
from hushtrail.transport.environment import HOOK_VARIABLES


def _tool_use(payload: Json) -> ToolUse:
    return tool_use("", text_of(payload, "tool_name") or "", payload.get("tool_input", {}))


def _prompt(payload: Json) -> list[AnyStep]:
    text = payload.get("prompt")
    return [Prompt(text, may_inline_dotenv(text))]


def _after_tool(payload: Json) -> list[AnyStep]:
    use = _tool_use(payload)
    return [result_of(use.tool, payload.get("tool_response")).of(use)]


# Not PreCompress, which fires before almost every request, compaction or not.
_EVENTS: Events = {
    "SessionStart": lambda payload: [],
    "BeforeAgent": _prompt,
    # Its own "ask" would end a headless run, and a payload does not say whether this is one.
    "BeforeTool": lambda payload: [Decide(_tool_use(payload), patience_s=HOLD_SECONDS)],
    "AfterTool": _after_tool,
    "AfterAgent": lambda payload: [Note("turn.end", {"status": "completed"})],
    "SessionEnd": lambda payload: [End(text_of(payload, "reason") or "ended")],
}


# It strips a hook's environment in GitHub Actions, but fills in the variables that settings name.
_ENV = {name: f"${{{name}:-}}" for name in HOOK_VARIABLES}
_DISTRUSTED = "Start Gemini CLI here, and trust this folder with /permissions."
_SYSTEM = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)


def _entry(event: str, site: Site) -> Json:
    if event == "BeforeTool":
        return group(site.gate, HOLD_SECONDS * 1000, env=_ENV, name=WHILE_HELD)
    return group(site.command, env=_ENV)


class Gemini(Dialect):
    descriptor = DESCRIPTOR
    shield = GeminiShield()
    installer = JsonHooks(_EVENTS, _entry)
    pre_tool_events = ("BeforeTool",)
    notice_events = tuple(_EVENTS)
    go_ahead, reads_stderr = "{}", True  # it has no switch for a hook that fails
    bridge_form = "export"  # its rules match the start of each command
    consent = "Trust each folder when Gemini CLI asks. In any other, it runs no hooks."

    def parse_event(self, payload: Json) -> HookEvent:
        hook_event = understand(payload, _EVENTS)
        hook_event.resumed = (
            hook_event.event == "SessionStart" and payload.get("source") == "resume"
        )
        path = text_of(payload, "transcript_path")
        if path and not hook_event.resumed:  # a resume names a file that is about to be deleted
            hook_event.transcripts.append(TranscriptFile(path))
        return hook_event

    def follower(self) -> Follower:
        return Chat()

    def denial(self, reason: str) -> str:
        return json.dumps({"decision": "deny", "reason": reason})

    def rewrite(self, payload: Json, command: str) -> str:
        output = {"hookEventName": "BeforeTool", "tool_input": with_command(payload, command)}
        return json.dumps({"hookSpecificOutput": output})

    def message_text(self, message: Message) -> MessageText:
        return MessageText(text_in(message.value["content"]), text_of(message.value, "id"))

    def notice(self, message: str) -> str:
        return json.dumps({"systemMessage": message})

    def obstacle(self, site: Site) -> str | None:
        """It asks about a folder that it has no rule for, but not about one that is distrusted."""
        is_off = set_to(False, "security.folderTrust.enabled", self._layers())
        if is_off or variable_that_is_on("GEMINI_CLI_TRUST_WORKSPACE"):
            return None
        named = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        path = Path(named or self.user_folder() / "trustedFolders.json")
        rules = settings_in([path]).get(path, {})
        for name in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(name) if rules[name] == "TRUST_PARENT" else name
            if Path.cwd().is_relative_to(os.path.realpath(folder)):
                return _DISTRUSTED if rules[name] == "DO_NOT_TRUST" else None
        return None

    def _layers(self) -> dict[Path, Json]:
        """Its settings files, the strongest first."""
        system = Path(
            os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM / "settings.json"
        )
        defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        last = Path(defaults or system.parent / "system-defaults.json")
        return settings_in([system, *map(self.settings_path, (Path.cwd(), None)), last])

    def switched_off(self, site: Site) -> str | None:
        layers = self._layers()
        names = [place.hook.get("name") or place.hook["command"] for place in our_hooks(site)]
        for path, settings in layers.items():
            disabled = object_of(settings, "hooksConfig").get("disabled")
            if isinstance(disabled, list) and any(name in disabled for name in names):
                return f"our entry under `hooksConfig.disabled` in {path}"
        return set_to(False, "hooksConfig.enabled", layers)

    def user_folder(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "") / ".gemini"

    def settings_path(self, project: Path | None) -> Path:
        return (project / ".gemini" if project else self.user_folder()) / "settings.json"


DIALECT = Gemini()
