"""How to understand Codex, answer it and hook into it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from hushtrail.agents.codex import DESCRIPTOR, events
from hushtrail.agents.codex.rollout import Rollout
from hushtrail.agents.codex.shield import CodexShield
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    WHILE_HELD,
    Dialect,
    Follower,
    HookEvent,
    Json,
    folder_from,
    object_of,
    with_command,
)
from hushtrail.agents.installers import JsonHooks, Place, Site, group, our_hooks
from hushtrail.agents.switches import set_to, settings_in

_SYSTEM = Path("/etc/codex")


def _entry(event: str, site: Site) -> Json:
    """Codex trusts an entry by its hash: any change to one has every user trust it again."""
    if event == "PreToolUse":
        on_failure = site.is_closed and "block"
        return group(site.gate, HOLD_SECONDS, onFailure=on_failure, statusMessage=WHILE_HELD)
    return group(site.command, 3 if event == "SessionEnd" else None)  # the most that it can get


class Codex(Dialect):
    descriptor = DESCRIPTOR
    shield = CodexShield()
    installer = JsonHooks(events.HOOKED, _entry)
    pre_tool_events = ("PreToolUse",)
    notice_events = events.HOOKED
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
        states = list(self._states(site))
        is_trusted = all(
            state.get("trusted_hash") == _hash(place.hook)
            if place.event == "PreToolUse"
            else "trusted_hash" in state
            for place, state in states
        )
        return None if states and is_trusted else self.consent

    def switched_off(self, site: Site) -> str | None:
        config = self.user_folder() / "config.toml"
        for place, state in self._states(site):
            if state.get("enabled") is False:
                return f"`enabled = false` for our {place.event} hook in {config}"
        required = settings_in([_SYSTEM / "requirements.toml"])
        layers = [Path.cwd() / ".codex" / config.name, config, _SYSTEM / config.name]
        settings = required | settings_in([_SYSTEM / "managed_config.toml", *layers])
        return (
            set_to(False, "features.hooks", settings)
            or set_to(False, "features.codex_hooks", settings)
            or set_to(True, "allow_managed_hooks_only", required)
        )

    def _states(self, site: Site) -> Iterator[tuple[Place, Json]]:
        """What /hooks has stored about each of our hooks."""
        path = self.user_folder() / "config.toml"
        states = object_of(object_of(settings_in([path]).get(path, {}), "hooks"), "state")
        for place in our_hooks(site):
            event = re.sub(r"(?<=.)([A-Z])", r"_\1", place.event).lower()
            key = f":{event}:{place.group_number}:{place.hook_number}"
            by_path = object_of(states, f"{site.path}{key}")
            yield place, by_path or object_of(states, os.path.realpath(site.path) + key)


def _hash(hook: Json) -> str:
    """Codex's own, of a pre-tool hook."""
    handler = {"async": False} | hook
    matcher = {"matcher": handler.pop("matcher")} if "matcher" in handler else {}
    identity = {"event_name": "pre_tool_use", "hooks": [handler], **matcher}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


DIALECT = Codex()
