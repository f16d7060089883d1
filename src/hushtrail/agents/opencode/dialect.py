"""opencode. It has no command hooks, so plugin.js runs ours and makes these payloads."""

import json
import re
from pathlib import Path

from hushtrail.agents.dialect import (
    Dialect,
    Events,
    Follower,
    HookEvent,
    Json,
    MessageText,
    counts_in,
    folder_from,
    object_of,
    objects_of,
    text_of,
    understand,
)
from hushtrail.agents.installers import Plugin, Site
from hushtrail.agents.opencode import DESCRIPTOR, commands
from hushtrail.agents.opencode.shield import OpencodeShield
from hushtrail.agents.opencode.tools import result_of, tool_use
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.switches import variable_that_is_on
from hushtrail.agents.tools import joined, with_seals
from hushtrail.agents.unhooked import may_inline_dotenv
from hushtrail.protocol.steps import (
    AnyStep,
    Complete,
    Decide,
    End,
    Message,
    Note,
    Observe,
    Outcome,
    Prompt,
    Tokens,
    ToolUse,
)

_SEALED = ("signature", "redactedData", "reasoningEncryptedContent")
_BRIDGE = re.compile(r"\b([A-Z]+_TRACE_BRIDGE)=(\S+)")


def _tool_use(call: Json, args: object) -> ToolUse:
    return tool_use(text_of(call, "callID") or "", text_of(call, "tool") or "", args)


def _prompt(payload: Json) -> list[AnyStep]:
    text = joined(objects_of(object_of(payload, "output"), "parts"))
    dotenv = may_inline_dotenv(text)
    if text_of(payload, "agent_id"):  # a subagent's prompt is the model's, not the user's
        return [Observe(text, "parent agent", trusted=False, dotenv=dotenv)]
    return [Prompt(text, dotenv)]


def _before_tool(payload: Json) -> list[AnyStep]:
    args = object_of(payload, "output").get("args", {})
    return [Decide(_tool_use(object_of(payload, "input"), args))]


def _after_tool(payload: Json) -> list[AnyStep]:
    call, envelope = object_of(payload, "input"), object_of(payload, "output")
    use = _tool_use(call, call.get("args", {}))
    step = result_of(use.tool, envelope).of(use)
    if use.kind == "subagent":
        step.child_agent_id = text_of(object_of(envelope, "metadata"), "sessionId")
    return [step]


def _part(payload: Json) -> list[AnyStep]:
    """What the model said, or a call that threw and so gets no hook after it."""
    part = object_of(payload, "part")
    if part.get("type") == "step-finish":
        used = object_of(part, "tokens")
        read, written, thought = counts_in(used, "input", "output", "reasoning")
        cache = counts_in(object_of(used, "cache"), "read", "write")
        tokens = Tokens(text_of(part, "id") or "", read, written + thought, *cache)
        return [Note("model.usage", tokens=tokens)]
    if part.get("type") != "tool":
        kind = "reasoning" if part.get("type") == "reasoning" else "text"
        return [Message(with_seals(part, _SEALED), (kind,))]
    state = object_of(part, "state")
    if state.get("status") == "completed":  # it comes only to show that the shield was heeded
        return []
    use, error = _tool_use(part, state.get("input", {})), text_of(state, "error") or ""
    return [Complete(use.call_id, _outcome(error), error, call=use, second_hand=True)]


def _outcome(error: str) -> Outcome:
    if error.startswith(("The user rejected", "The user has specified a rule")):
        return "rejected"
    return "interrupted" if error.startswith("Tool execution aborted") else "failed"


def _idle(payload: Json) -> list[AnyStep]:
    return [Note("subagent.stop" if text_of(payload, "agent_id") else "turn.end")]


_EVENTS: Events = {
    "chat.message": _prompt,
    "tool.execute.before": _before_tool,
    "tool.execute.after": _after_tool,
    "message.part.updated": _part,
    "shell.typed": commands.typed,
    "command.execute.before": commands.expanded,
    "session.created": lambda p: [Note("subagent.start", {"agent_type": text_of(p, "agent_type")})],
    "session.idle": _idle,
    "session.compacted": lambda payload: [Note("context.compacted")],
    "end": lambda payload: [End(text_of(payload, "reason") or "ended")],
}


class Opencode(Dialect):
    descriptor = DESCRIPTOR
    shield = OpencodeShield()
    installer = Plugin(__package__)
    pre_tool_events = ("tool.execute.before",)
    notice_events = tuple(_EVENTS)
    windows_shell = "posix"  # see `rewrite`

    def parse_event(self, payload: Json) -> HookEvent:
        hook_event = understand(payload, _EVENTS)
        message = object_of(object_of(payload, "output"), "message")
        hook_event.model = text_of(object_of(message, "model"), "modelID")
        return hook_event

    def follower(self) -> Follower:
        return Pairing()

    def denial(self, reason: str) -> str:
        return json.dumps({"decision": "deny", "reason": reason})

    def notice(self, message: str) -> str:
        return json.dumps({"notice": message})

    def rewrite(self, payload: Json, command: str) -> str:
        """The plugin sets the variable itself. In the command, it would hide the search from
        the user's permission rules, which opencode applies after this hook."""
        return json.dumps({"env": dict(_BRIDGE.findall(command))})

    def message_text(self, message: Message) -> MessageText:
        text = text_of(message.value, "text") if "text" in message.parts else None
        return MessageText(text or "", text_of(message.value, "id"))

    def switched_off(self, site: Site) -> str | None:
        return variable_that_is_on("OPENCODE_PURE")

    def user_folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", ".config") / "opencode"

    def settings_path(self, project: Path | None) -> Path:
        folder = project / ".opencode" if project else self.user_folder()
        return folder / "plugins" / "hushtrail.js"


DIALECT = Opencode()
