"""How to understand Codex, answer it and hook into it."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from hushtrail.agents.codex import DESCRIPTOR, events
from hushtrail.agents.codex.rollout import Rollout
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Dialect,
    Follower,
    HookEvent,
    Json,
    folder_from,
    object_of,
    objects_of,
    with_command,
)
from hushtrail.agents.installers import JsonHooks, Site, group
from hushtrail.settings.json_hooks import read_settings

# Codex trusts an entry by its hash: any change to one has every user trust it again.
_TIMEOUTS = {"PreToolUse": HOLD_SECONDS, "SessionEnd": 3}  # the most that the end can get


class Codex(Dialect):
    descriptor = DESCRIPTOR
    installer = JsonHooks(events.HOOKED, lambda event, line: group(line, _TIMEOUTS.get(event)))
    pre_tool_events = ("PreToolUse",)
    pins_command = True
    compaction_line = re.compile(rb'"type": ?"compacted"')
    bridge_form = "argument"  # its rules do not look into a command that has an assignment
    consent = "Start Codex, type /hooks and trust Hushtrail's. Until then it skips them silently."

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(payload)

    def follower(self) -> Follower:
        return Rollout()

    def denial(self, reason: str) -> str:
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return json.dumps({"hookSpecificOutput": output})

    def rewrite(self, payload: Json, command: str) -> str:
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "allow",  # which does not lift its sandbox
            "updatedInput": with_command(payload, command),
        }
        return json.dumps({"hookSpecificOutput": output})

    def notice(self, message: str) -> str:
        return json.dumps({"systemMessage": message})

    def user_folder(self) -> Path:
        return folder_from("CODEX_HOME", ".codex")

    def settings_path(self, project: Path | None) -> Path:
        return (project / ".codex" if project else self.user_folder()) / "hooks.json"

    def obstacle(self, site: Site) -> str | None:
        """Sees whether the pre-tool hook was ever trusted. Only Codex can check the hash."""
        with suppress(OSError, ValueError):
            config = tomllib.loads((self.user_folder() / "config.toml").read_text("utf-8-sig"))
            state = object_of(object_of(config, "hooks"), "state")
            for group_number, hook_number in _places_of_ours(site):
                for file in (site.path, os.path.realpath(site.path)):
                    trust = object_of(state, f"{file}:pre_tool_use:{group_number}:{hook_number}")
                    if "trusted_hash" in trust and trust.get("enabled") is not False:
                        return None
        return self.consent


def _places_of_ours(site: Site) -> list[tuple[int, int]]:
    hooks = object_of(read_settings(site.path), "hooks")
    return [
        (group_number, hook_number)
        for group_number, entry in enumerate(objects_of(hooks, "PreToolUse"))
        for hook_number, hook in enumerate(objects_of(entry, "hooks"))
        if site.is_ours(str(hook.get("command")))
    ]


DIALECT = Codex()
