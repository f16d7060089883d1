"""Follow Gemini CLI's chat recording for the model's words, and the call ids that hooks lack.

A call is in the recording before its hook fires. One that is not, while a subagent runs, is that
subagent's: it has a recording of its own, which is named only once it has finished.
"""

import os
import re

from msgspec.structs import replace

from hushtrail.agents.dialect import HookEvent, Json, TranscriptFile, has_note, objects_of, text_of
from hushtrail.agents.gemini.recording import Usage, from_model, result_in, use_in
from hushtrail.agents.pairing import KnownCall, Pairing, fingerprint, new_id, same_call, same_tool
from hushtrail.agents.recent import Recent
from hushtrail.protocol.steps import AnyStep, Complete, Decide, Message, ToolUse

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

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        # A message is appended again whenever it changes, and its last line wins.
        latest: dict[str, Json] = {}
        for number, line in enumerate(lines):
            if line.get("type") == "gemini":
                latest[text_of(line, "id") or str(number)] = line
            elif file.agent_id is None:
                self._session = text_of(line, "sessionId") or self._session
        steps: list[AnyStep] = []
        for line in latest.values():
            steps += self._usage.add(line, [*self._message(line)])
            for call in objects_of(line, "toolCalls") if file.agent_id is None else ():
                steps += self._follow(call, file)
        return steps

    def recall(self, lines: list[Json], file: TranscriptFile) -> None:
        found = list(self._found)
        self.read(lines, file)
        self._found = found  # those subagents are history too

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
        for step in hook_event.steps:
            if isinstance(step, Complete) and step.call and step.call.kind == "subagent":
                step.child_agent_id = step.call_id  # a subagent goes by the id of its call
        if has_note(hook_event, "turn.end"):
            self._unfinished.clear()
