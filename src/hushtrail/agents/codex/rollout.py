"""Follow Codex's rollouts for what its hooks leave out: the model's words, and how calls ended."""

from hushtrail.agents.codex.code_mode import scrubbable, unescaped, workdirs_in
from hushtrail.agents.codex.tools import result_of, tool_use
from hushtrail.agents.dialect import (
    HookEvent,
    Json,
    TranscriptFile,
    has_note,
    number_of,
    object_of,
    text_of,
)
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import AnyStep, Complete, Decide, End, Message, Outcome, ToolUse

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "failed": "failed", "declined": "rejected"}


class Rollout(Pairing):
    recalls = True

    def __init__(self) -> None:
        super().__init__()
        self._model: str | None = None
        self._said: Recent[None] = Recent(4096)  # a forked subagent's rollout repeats its parent's
        self._workdirs: Recent[str] = Recent()  # by call id
        self._workdirs_in_code: dict[str, str] = {}  # by command, in the latest code
        self._endings: Recent[Complete] = Recent(64)  # that no hook has reported yet
        self._unanswered: Recent[str | None] = Recent()  # each call's subagent
        self._has_endings = True  # older versions write none, and are not waited for twice

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        steps: list[AnyStep] = []
        for line in lines:
            payload = object_of(line, "payload")
            if line.get("type") == "turn_context":
                self._model = text_of(payload, "model")
            elif payload.get("type") == "item_completed":
                self._note_ending(object_of(payload, "item"))
            elif payload.get("type") in _OUTPUTS:
                self._note_output(payload)
            elif line.get("type") == "response_item" and (message := self._message(payload)):
                message.occurred_at = text_of(line, "timestamp")
                steps.append(message)
        return steps

    def _message(self, item: Json) -> Message | None:
        if item.get("type") == "reasoning":
            message = Message(item, ("reasoning",))
        elif item.get("type") == "message" and item.get("role") == "assistant":
            message = Message(item, ("text",))
        elif item.get("type") in _CALLS:
            message = Message(scrubbable(item), ("tool_use",), (self._call(item),))
        else:
            return None
        if item_id := text_of(item, "id"):
            if item_id in self._said:
                return None
            self._said[item_id] = None
        message.model = self._model
        return message

    def _call(self, item: Json) -> ToolUse:
        call_id, name = text_of(item, "call_id") or "", text_of(item, "name") or ""
        use = tool_use(call_id, name, item.get("arguments", item.get("input", item.get("action"))))
        args = use.args if isinstance(use.args, dict) else {}
        if workdir := text_of(args, "workdir"):
            self._workdirs[call_id] = workdir
        if code := text_of(args, "code"):
            self._workdirs_in_code = workdirs_in(code)
            use.args = {"command": unescaped(code)}  # so that a .env file in it is noticed
        return use

    def _note_ending(self, item: Json) -> None:
        call_id, status = text_of(item, "id"), text_of(item, "status")
        if call_id and item.get("type") == "SubAgentActivity" and item.get("kind") == "started":
            child = text_of(item, "agent_thread_id")
            self._endings[call_id] = Complete(call_id, "ok", child_agent_id=child)
        elif call_id and status in _OUTCOMES:
            code = number_of(item, "exit_code")
            outcome = "failed" if code and status == "completed" else _OUTCOMES[status]
            text = item.get("aggregated_output") or item.get("stderr") or item.get("stdout") or ""
            self._endings[call_id] = Complete(call_id, outcome, text, code)
            self._has_endings = True

    def _note_output(self, item: Json) -> None:
        call_id = text_of(item, "call_id") or ""
        result = result_of(item.get("output"))
        if result.exit_code is not None and call_id not in self._endings:
            self._endings[call_id] = Complete(
                call_id, result.outcome, result.text, result.exit_code
            )

    def awaits_lines(self, hook_event: HookEvent) -> bool:
        return self._has_endings and any(
            _is_command_result(step) and step.call_id not in self._endings
            for step in hook_event.steps
            if isinstance(step, Complete)
        )

    def settle(self, hook_event: HookEvent) -> None:
        super().settle(hook_event)
        for step in hook_event.steps:
            if isinstance(step, Decide):
                self._unanswered[step.call.call_id] = step.agent_id
                self._add_workdir(step.call)
            elif isinstance(step, Complete):
                self._add_ending(step)
        if has_note(hook_event, "turn.end") or any(
            isinstance(step, End) for step in hook_event.steps
        ):
            hook_event.steps[:0] = self._unhooked_endings()

    def _add_workdir(self, use: ToolUse) -> None:
        """Its hook is given only the command."""
        if use.kind == "shell" and isinstance(use.args, dict) and "workdir" not in use.args:
            in_code = self._workdirs_in_code.get(text_of(use.args, "command") or "")
            if workdir := self._workdirs.get(use.call_id) or in_code:
                use.args["workdir"] = workdir

    def _add_ending(self, step: Complete) -> None:
        self._unanswered.pop(step.call_id, None)
        ending = self._endings.pop(step.call_id, None)
        if ending is None:
            self._has_endings &= not _is_command_result(step)
        elif step.outcome == "done":
            step.outcome, step.exit_code = ending.outcome, ending.exit_code
            step.child_agent_id = ending.child_agent_id

    def _unhooked_endings(self) -> list[Complete]:
        """Of the main agent's calls that got no post-tool hook. A subagent's may yet get one."""
        own = [call_id for call_id, agent_id in self._unanswered.items() if agent_id is None]
        endings = [self._endings.pop(call_id) for call_id in own if call_id in self._endings]
        for ending in endings:
            ending.second_hand = True
            del self._unanswered[ending.call_id]
        return endings


def _is_command_result(step: Complete) -> bool:
    return step.call is not None and step.call.tool == "Bash"
