"""Follow Gemini CLI's chat recording for the model's words, and the call ids that hooks lack.

A call is in the recording before its hook fires. One that is not, while a subagent runs, is that
subagent's: it has a recording of its own, which is named only once it has finished.
"""

import os
import re

from msgspec.structs import replace

from hushtrail.agents.dialect import HookEvent, Json, TranscriptFile, has_note, objects_of, text_of
from hushtrail.agents.gemini import commands
from hushtrail.agents.gemini.transcript import Usage, from_model, result_in, use_in
from hushtrail.agents.pairing import KnownCall, Pairing, fingerprint, new_id, same_call, same_tool
from hushtrail.agents.recent import Recent
from hushtrail.agents.unhooked import Expansion, ReadFile, insert_calls
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Complete,
    Decide,
    Message,
    Observe,
    ToolUse,
)

_SOME_SUBAGENT = "subagent"  # where several run at once
_FILE_NAME = re.compile(r"[\w-]+")


class Chat(Pairing):
    recalls = True

    def __init__(self) -> None:
        super().__init__()
        self._session = ""
        self._said: Recent[str] = Recent(4096)  # each message's fingerprint
        self._unfinished: Recent[KnownCall] = Recent()
        self._hooked: Recent[None] = Recent(1024)  # the calls whose ids have been given out
        self._unnamed: Recent[str] = Recent()  # the ids of those whose hook outran their line
        self._usage = Usage()
        self._found: list[TranscriptFile] = []
        self._let_run: Recent[None] = Recent()  # the calls whose hook has let them go on
        self._cancelled: Recent[Complete] = Recent()  # of those. If one had begun, AfterTool comes
        self._cwd = ""
        self._expansions: list[tuple[AnyStep, Expansion]] = []

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        # A message is appended again whenever it changes, and its last line wins.
        latest: dict[str, Json] = {}
        for number, line in enumerate(lines):
            if line.get("type") in ("gemini", "user"):
                latest[text_of(line, "id") or str(number)] = line
            elif file.agent_id is None:
                self._session = text_of(line, "sessionId") or self._session
        steps: list[AnyStep] = []
        for line in latest.values():
            if line["type"] == "user":
                steps += self._ran(line, file)
                continue
            steps += self._usage.add(line, [*self._message(line)])
            for call in objects_of(line, "toolCalls") if file.agent_id is None else ():
                steps += self._follow(call, file)
        return steps

    def recall(self, lines: list[Json], file: TranscriptFile) -> None:
        found = list(self._found)
        self.read(lines, file)
        self._found = found  # those subagents are history too
        self._expansions.clear()

    def _ran(self, line: Json, file: TranscriptFile) -> list[AnyStep]:
        """The commands behind a message of the person's."""
        folders = [f"{self._cwd}/.gemini", file.path.rpartition("/tmp/")[0]]
        steps, expansion = commands.typed_in(line), commands.expansion_in(line, folders)
        message_id = text_of(line, "id") or ""
        if not (steps or expansion) or message_id in self._said:
            return []
        self._said[message_id] = ""
        if expansion:
            steps = [Observe(line.get("displayContent"), TRANSCRIPT_SOURCE, trusted=True)]
            self._expansions.append((steps[0], expansion))
        return steps

    async def fill_in(self, steps: list[AnyStep], read: ReadFile) -> None:
        await insert_calls(self._expansions, steps, read)

    def _message(self, line: Json) -> list[Message]:
        messages = from_model(line)
        message_id, now = text_of(line, "id") or "", fingerprint([m.value for m in messages])
        if self._said.get(message_id) == now:
            return []
        self._said[message_id] = now
        return messages

    def _follow(self, call: Json, file: TranscriptFile) -> list[Complete]:
        use = use_in(call)
        if (result := result_in(call, use)) is None:
            self._unfinished[use.call_id] = KnownCall.of(use)
            return []
        self._unfinished.pop(use.call_id, None)
        name = text_of(call, "agentId") or ""
        if _FILE_NAME.fullmatch(name) and _FILE_NAME.fullmatch(self._session):
            path = os.path.join(os.path.dirname(file.path), self._session, f"{name}.jsonl")
            self._found.append(TranscriptFile(path, use.call_id))
        call_id, is_unhooked = use.call_id, use.call_id not in self._hooked
        if is_unhooked:
            call_id = self._unnamed.pop(fingerprint([use.tool, use.args]), call_id)
            self._hooked[use.call_id] = None
        if call.get("status") == "success":
            return []
        if result.outcome == "interrupted" and call_id in self._let_run:
            self._cancelled[call_id] = replace(result, call_id=call_id, call=None, second_hand=True)
            return []
        self.running.pop(call_id, None)
        # A denied or refused call gets no AfterTool, and an invalid one no hook at all.
        late = use if is_unhooked and call_id == use.call_id else None
        return [replace(result, call_id=call_id, call=late, second_hand=True, child_agent_id=None)]

    def found_transcripts(self) -> list[TranscriptFile]:
        found, self._found = self._found, []
        return found

    def name(self, step: Decide) -> None:
        waiting = [call for call in self._unfinished.values() if call.call_id not in self._hooked]
        subagents = [call.call_id for call in self.running.values() if call.kind == "subagent"]
        call = same_call(waiting, step.call) or (
            None if subagents else same_tool(waiting, step.call)
        )
        step.call.call_id = call.call_id if call else new_id()
        self._hooked[step.call.call_id] = None
        if subagents and not call and step.call.kind != "subagent":  # they do not nest
            step.agent_id = subagents[0] if len(subagents) == 1 else _SOME_SUBAGENT
        elif not call:
            self._unnamed[fingerprint([step.call.tool, step.call.args])] = step.call.call_id

    def call_of(self, use: ToolUse) -> KnownCall | None:
        """After a restart, the recording still shows which calls are under way."""
        unhooked = [call for call in self._unfinished.values() if call.call_id not in self._hooked]
        call = same_call([*self.running.values(), *unhooked], use) or super().call_of(use)
        if call:
            self._hooked[call.call_id] = None
        return call

    def settle(self, hook_event: HookEvent) -> None:
        super().settle(hook_event)
        self._cwd = hook_event.cwd or self._cwd
        for step in hook_event.steps:
            if isinstance(step, Complete):
                self._let_run.pop(step.call_id, None)
                self._cancelled.pop(step.call_id, None)
            if isinstance(step, Complete) and step.call and step.call.kind == "subagent":
                step.child_agent_id = step.call_id  # a subagent goes by the id of its call
        if has_note(hook_event, "turn.end"):
            self._unfinished.clear()
        if hook_event.event in ("BeforeAgent", "AfterAgent", "SessionEnd"):
            hook_event.steps[:0] = self._unhooked_endings(hook_event.event == "SessionEnd")

    def _unhooked_endings(self, is_exit: bool) -> list[Complete]:
        """A cancelled call that had no AfterTool never began, unless an exit cut that hook off."""
        endings = list(self._cancelled.values())
        self._cancelled.clear()
        for ending in endings:
            self._let_run.pop(ending.call_id, None)
            self.running.pop(ending.call_id, None)
            ending.outcome = ending.outcome if is_exit else "rejected"
        return endings

    def answered(self, hook_event: HookEvent, verdict: Verdict) -> None:
        super().answered(hook_event, verdict)
        if verdict.call_id in self.running:
            self._let_run[verdict.call_id] = None
