"""How to understand Hermes, answer it and hook into it."""

import json
from pathlib import Path

from hushtrail.agents.dialect import (
    Dialect,
    Follower,
    HookEvent,
    Json,
    MessageText,
    folder_from,
    text_in,
    via_the_model,
    with_command,
)
from hushtrail.agents.hermes import DESCRIPTOR, events
from hushtrail.agents.hermes.config import YamlHooks, is_accepted
from hushtrail.agents.installers import Site
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.switches import variable_that_is_on
from hushtrail.protocol.steps import Message


class Hermes(Dialect):
    descriptor = DESCRIPTOR
    installer = YamlHooks(events.HOOKED, {"pre_tool_call": events.PRE_TOOL_SECONDS})
    pre_tool_events = ("pre_tool_call",)
    notice_events = ("pre_llm_call",)
    pins_command = True
    windows_shell = "posix"
    consent = "Start Hermes in a terminal and accept each of Hushtrail's hooks, or it skips them."

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(payload)

    def follower(self) -> Follower:
        return Pairing()

    def denial(self, reason: str) -> str:
        return json.dumps({"decision": "block", "reason": reason})

    def notice(self, message: str) -> str:
        return json.dumps({"context": via_the_model(message)})

    def rewrite(self, payload: Json, command: str) -> str:
        return json.dumps({"decision": "modify", "tool_input": with_command(payload, command)})

    def message_text(self, message: Message) -> MessageText:
        return MessageText(
            text_in(message.value)
        )  # the turn's answer; it never goes into a history

    def user_folder(self) -> Path:
        return folder_from("HERMES_HOME", ".hermes")

    def is_installed(self) -> bool:
        return self.user_folder().is_dir()  # other programs are called hermes too

    def settings_path(self, project: Path | None) -> Path | None:
        return None if project else self.user_folder() / "config.yaml"

    def switched_off(self, site: Site) -> str | None:
        return variable_that_is_on("HERMES_SAFE_MODE")

    def obstacle(self, site: Site) -> str | None:
        return None if is_accepted(site) else self.consent


DIALECT = Hermes()
