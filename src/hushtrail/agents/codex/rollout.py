"""Follow Codex's rollouts for what its hooks leave out: the model's words, and how calls ended."""

import re

from hushtrail.agents.codex.calls import POLLS
from hushtrail.agents.codex.code_mode import Script
from hushtrail.agents.codex.tools import HOSTED, result_of
from hushtrail.agents.codex.transcript import Transcript
from hushtrail.agents.dialect import HookEvent, Json, TranscriptFile, has_note, object_of, text_of
from hushtrail.agents.pairing import Pairing
from hushtrail.agents.recent import Recent
from hushtrail.agents.unhooked import gap
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import AnyStep, Called, Complete, Decide, End, Message, Note, ToolUse
from hushtrail.tools import USER_SHELL

_CHARS = re.compile(r"""\bchars["']?\s*+:\s*+(?!(["'`])(?:\\u0003|\\x03)?\1)""")  # not only Ctrl-C


class Rollout(Pairing):
    recalls = True

    def __init__(self) -> None:
        super().__init__()
        self._readers: Recent[Transcript] = Recent(64)  # by subagent
        self._workdirs: Recent[str] = Recent()  # by call id
        self._workdirs_in_code: dict[str, str | None] = {}  # by command, in the latest code
        self._endings: Recent[Complete] = Recent(64)  # that no hook has reported yet
        self._unanswered: Recent[str | None] = Recent()  # each call's subagent
        self._inputs: Recent[None] = Recent()  # the open calls that type into a running command
        self._denied: Recent[None] = Recent()
        self._latest: Recent[None] = Recent()  # the main agent's, since the model's last call
        self._has_endings = True  # older versions write none, and are not waited for twice

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        key = file.agent_id or ""
        if key not in self._readers:
            self._readers[key] = Transcript(is_subagent=bool(key), on_ending=self._note_ending)
        self._readers.move_to_end(key)
        reader = self._readers[key]
        steps: list[AnyStep] = []
        for line in lines:
            for step in filter(self._has_no_hook, reader.read(line)):
                steps.append(step)
                for use in step.calls if isinstance(step, Message) else ():
                    self._note_workdirs(use)
                    steps += _inputs_in_code(use, step.occurred_at)
                    if not key and use.tool not in POLLS:
                        self._latest.clear()
            if not key and _is_aborted_output(line):
                steps += self._interrupted(text_of(line, "timestamp"))
        return steps

    def _has_no_hook(self, step: AnyStep) -> bool:
        if isinstance(step, Called) and _is_input(step.call):
            self._inputs[step.call.call_id] = None
            return True
        if isinstance(step, Complete) and step.call_id in self._inputs:
            del self._inputs[step.call_id]
            return True
        if isinstance(step, Called | Complete):
            return step.call is not None and step.call.tool in (*HOSTED, USER_SHELL)
        is_abort = isinstance(step, Note) and step.fields.get("status") == "interrupted"
        return is_abort or isinstance(step, Message) or step.tokens is not None

    def _interrupted(self, time: str | None) -> list[Complete]:
        """Escape brings no hook after the call, and a script's output does not name its calls."""
        cut = [call_id for call_id in self._latest if call_id in self._unanswered]
        self._latest.clear()
        endings = [self._endings.pop(i, Complete(i, "interrupted")) for i in cut]
        for ending in endings:
            ending.second_hand, ending.occurred_at = True, time
            del self._unanswered[ending.call_id]
        return endings

    def _note_workdirs(self, use: ToolUse) -> None:
        args = use.args if isinstance(use.args, dict) else {}
        if workdir := text_of(args, "workdir"):
            self._workdirs[use.call_id] = workdir
        if code := text_of(args, "code"):
            self._workdirs_in_code = {c["cmd"]: c.get("workdir") for c in Script(code).commands}

    def _note_ending(self, ending: Complete, precedes_hook: bool) -> None:
        self._endings[ending.call_id] = ending
        self._has_endings |= precedes_hook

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
                if step.agent_id is None:
                    self._latest[step.call.call_id] = None
                self._add_workdir(step.call)
            elif isinstance(step, Complete):
                self._add_ending(step)
        if has_note(hook_event, "turn.end") or any(
            isinstance(step, End) for step in hook_event.steps
        ):
            hook_event.steps[:0] = self._unhooked_endings()

    def answered(self, hook_event: HookEvent, verdict: Verdict) -> None:
        super().answered(hook_event, verdict)
        if verdict.decision == "deny":
            self._denied[verdict.call_id] = None
            self._latest.pop(verdict.call_id, None)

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
        ended = [call_id for call_id in own if call_id in self._endings or call_id in self._denied]
        endings = [self._endings.pop(call_id, Complete(call_id, "rejected")) for call_id in ended]
        for ending in endings:
            ending.second_hand = True
            del self._unanswered[ending.call_id]
        return endings


def _is_command_result(step: Complete) -> bool:
    return step.call is not None and step.call.tool == "Bash"


def _is_aborted_output(line: Json) -> bool:
    output = text_of(object_of(line, "payload"), "output")
    return output is not None and result_of(output[:200]).outcome == "interrupted"


def _is_input(use: ToolUse) -> bool:
    """Without `chars` it only polls."""
    return use.tool == "write_stdin" and isinstance(use.args, dict) and bool(use.args.get("chars"))


def _inputs_in_code(use: ToolUse, time: str | None) -> list[AnyStep]:
    """A script's text does not show whether, or how often, such a call was made."""
    code = text_of(use.args, "code") if isinstance(use.args, dict) else None
    return [gap(None, time)] if code and "write_stdin" in code and _CHARS.search(code) else []
