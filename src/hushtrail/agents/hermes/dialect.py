"""How to understand Hermes, answer it and hook into it."""

import json
from pathlib import Path

from hushtrail.agents import unhooked
from hushtrail.agents.dialect import (
    Dialect,
    Disk,
    Follower,
    HookEvent,
    Json,
    MessageText,
    folder_from,
    object_of,
    text_in,
    text_of,
    via_the_model,
    with_command,
)
from hushtrail.agents.hermes import DESCRIPTOR, events
from hushtrail.agents.hermes.config import (
    YamlHooks,
    is_accepted,
    runs_unhooked_commands,
    screen_without_hooks,
)
from hushtrail.agents.hermes.directories import Directories
from hushtrail.agents.installers import Site
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.recent import Recent
from hushtrail.agents.switches import variable_that_is_on
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import End, Message, Observe, Prompt


class _Calls(Pairing):
    def answered(self, hook_event: HookEvent, verdict: Verdict) -> None:
        if verdict.decision not in (
            "deny",
            "ask",
        ):  # a call that is stopped has a hook after it too
            super().answered(hook_event, verdict)


class Hermes(Dialect):
    descriptor = DESCRIPTOR
    installer = YamlHooks(events.HOOKED, {"pre_tool_call": events.PRE_TOOL_SECONDS})
    pre_tool_events = ("pre_tool_call",)
    notice_events = ("pre_llm_call",)
    pins_command = True
    heeds_exit_code = False
    windows_shell = "posix"
    consent = "Start Hermes in a terminal and accept each of Hushtrail's hooks, or it skips them."

    def __init__(self) -> None:
        super().__init__()
        self._sessions: Recent[str] = Recent(4096)  # by task
        self._ended: Recent[None] = Recent()
        self._looked_at: Recent[None] = Recent()  # the sessions whose settings have been read
        self._directories = Directories()

    def parse_event(self, payload: Json) -> HookEvent:
        return events.parse_event(payload)

    async def relate(self, hook_event: HookEvent, disk: Disk) -> None:
        extra = object_of(hook_event.payload, "extra")
        if task := text_of(extra, "task_id"):
            named = text_of(hook_event.payload, "session_id")
            hook_event.session = named or self._sessions.get(task, task)
            self._sessions[task] = hook_event.session
        self._keep_ended(hook_event)
        self._directories.follow(hook_event, disk.home)
        is_prompt = any(isinstance(step, Prompt) for step in hook_event.steps)
        if is_prompt and (session := hook_event.session or "") not in self._looked_at:
            self._looked_at[session] = None
            _, config = await disk.read(f"{disk.home}/.hermes/config.yaml", 0, 2**20) or (0, b"")
            if runs_unhooked_commands(config):
                hook_event.steps.append(unhooked.gap(None, None))

    def _keep_ended(self, hook_event: HookEvent) -> None:
        """Hermes prompts itself for a review even as it exits. That alone is no new run."""
        session, kinds = hook_event.session or "", [type(step) for step in hook_event.steps]
        if session in self._ended and kinds == [Observe]:
            hook_event.steps[:] = [End()]
        self._ended.pop(session, None)
        if hook_event.event == "on_session_finalize":
            self._ended[session] = None
            self._looked_at.pop(session, None)

    def follower(self) -> Follower:
        return _Calls()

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
        return variable_that_is_on("HERMES_SAFE_MODE", "HERMES_TUI") or screen_without_hooks(site)

    def obstacle(self, site: Site) -> str | None:
        return None if is_accepted(site) else self.consent


DIALECT = Hermes()
