"""Claude Code's transcript lines, as steps."""

from collections.abc import Callable, Container, Hashable
from typing import Any

from hushtrail.agents.claude_code import events
from hushtrail.agents.claude_code.commands import Commands
from hushtrail.agents.claude_code.prompts import typed_in
from hushtrail.agents.claude_code.results import (
    as_on_disk,
    content_of,
    permission_in,
    saved_as,
    unhooked_outcome,
)
from hushtrail.agents.dialect import Json, counts_in, object_of, objects_of, text_of
from hushtrail.agents.history import Reader
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import identity_of
from hushtrail.agents.unhooked import Expansion
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Called,
    Complete,
    Message,
    Note,
    Observe,
    Prompt,
    Tokens,
    ToolUse,
)

_PARTS = {
    "thinking": "reasoning",
    "redacted_thinking": "reasoning",
    "text": "text",
    "tool_use": "tool_use",
}
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")


class Transcript(Reader):
    def __init__(
        self,
        agent_id: str | None = None,
        elsewhere: Container[str] = (),
        saved_output: Callable[[str], str] = lambda name: "",
        user_folder: str = "",
        expansions: list[tuple[AnyStep, Expansion]] | None = None,
    ) -> None:
        """`elsewhere` are the subagents whose own transcripts are read too.

        `expansions` takes those whose templates the caller will look up.
        """
        self._commands = Commands(user_folder)
        self._expansions = expansions
        self._agent_id = agent_id
        self._elsewhere = elsewhere
        self._saved_output = saved_output
        self._seen: set[int] = set()  # hashes of lines and calls: a resume can write them again
        self._open: Recent[ToolUse] = Recent(4096)
        self._early: Recent[tuple[Json, Json, str | None]] = Recent(4096)  # results without a call
        self._children: Recent[str] = Recent()  # by call: the subagents whose lines are in here
        self._sidechains: Recent[str] = Recent(4096)  # each line's subagent

    def read(self, line: Json) -> list[AnyStep]:
        if line.get("type") == "progress":
            return self._progress(line)
        is_guest = self._agent_id is None and line.get("isSidechain") is True
        agent_id = self._sidechain_of(line) if is_guest else self._agent_id
        return [] if is_guest and agent_id in self._elsewhere else self._steps(line, agent_id)

    def finish(self) -> list[AnyStep]:
        """The results whose calls are not in the lines that were read."""
        early, self._early = self._early, Recent(4096)
        return [self._result(*held, _read_in(call_id, held[0])) for call_id, held in early.items()]

    def _sidechain_of(self, line: Json) -> str:
        """The first versions kept subagents' lines here, joined only by their parents."""
        own = text_of(line, "uuid") or "sidechain"
        parents = self._sidechains.get(text_of(line, "parentUuid") or "")
        agent_id = self._sidechains[own] = text_of(line, "agentId") or parents or own
        return agent_id

    def _progress(self, line: Json) -> list[AnyStep]:
        """Some versions repeat a subagent's calls and results in its parent's transcript."""
        data, call_id = object_of(line, "data"), text_of(line, "parentToolUseID") or ""
        inner, agent_id = object_of(data, "message"), text_of(data, "agentId") or call_id
        if not object_of(inner, "message") or agent_id in self._elsewhere:
            return []
        steps = self._steps({"timestamp": line.get("timestamp")} | inner, agent_id)
        if steps and call_id not in self._children:
            self._children[call_id] = agent_id
            args = self._open[call_id].args if call_id in self._open else None
            kind = text_of(args, "subagent_type") if isinstance(args, dict) else None
            start = Note("subagent.start", {"agent_type": kind}, agent_id=agent_id)
            start.occurred_at = steps[0].occurred_at
            steps.insert(0, start)
        return steps

    def _steps(self, line: Json, agent_id: str | None) -> list[AnyStep]:
        kind, message = line.get("type"), line.get("message")
        blocks = objects_of(message, "content") if isinstance(message, dict) else []
        ids = (text_of(block, key) for block in blocks for key in ("type", "id", "tool_use_id"))
        own = text_of(line, "uuid")
        if own and not self._is_new(own, text_of(line, "timestamp"), *ids):
            return []
        steps: list[AnyStep] = []
        if not isinstance(message, dict):
            steps = _aside(line)
            if line.get("subtype") == "local_command":
                steps += self._expanded(line, line.get("content"), always=False)
        elif kind == "assistant":
            steps = self._said(line, blocks, agent_id)
        elif kind == "user":
            results = [block for block in blocks if block.get("type") == "tool_result"]
            line = line if len(results) < 2 else line | {"toolUseResult": None}  # whose is it?
            for block in results:
                steps += self._answered(line, block, agent_id)
                if block.get("is_error") is True and self._commands.is_expected:
                    steps += self._expanded(line, block.get("content"), always=False)
            if not results:
                content = message.get("content")
                steps = self._commands.typed(line, content)
                if not (steps and isinstance(steps[0], Complete)):  # which has all of the line
                    steps += [] if agent_id else _prompt(line, content)
                    steps += self._expanded(line, content, always=True)
        for step in steps:
            step.agent_id = step.agent_id or agent_id
            step.occurred_at = step.occurred_at or text_of(line, "timestamp")
        return steps

    def _expanded(self, line: Json, content: Any, *, always: bool) -> list[AnyStep]:
        """The line itself, after the commands that went into it. Unless `always`, only if any."""
        observed = Observe(line, TRANSCRIPT_SOURCE, trusted=True)
        expansion = self._commands.expansion_in(line, content)
        if expansion is None:
            return [observed] if always else []
        if self._expansions is None:
            return [*expansion.without_template(), observed]
        self._expansions.append((observed, expansion))
        return [observed]

    def _is_new(self, *identity: Hashable) -> bool:
        count = len(self._seen)
        self._seen.add(hash(identity))
        return len(self._seen) > count

    def _said(self, line: Json, blocks: list[Json], agent_id: str | None) -> list[AnyStep]:
        message = line["message"]
        parts = [_PARTS.get(text_of(block, "type") or "") for block in blocks] or ["text"]
        calls = tuple(
            ToolUse(text_of(block, "id") or "", text_of(block, "name") or "", block.get("input"))
            for block in blocks
            if block.get("type") == "tool_use"
        )
        model = text_of(message, "model")
        steps: list[AnyStep] = [Message(line, tuple(filter(None, parts)), calls, model=model)]
        if usage := object_of(message, "usage"):
            response = text_of(message, "id") or text_of(line, "uuid") or ""
            steps[0].tokens = Tokens(response, *counts_in(usage, *_USAGE))
        for use in calls:
            if self._is_new(identity_of(use)):
                self._open[use.call_id] = use
                self._commands.note_call(use)
                steps.append(Called(use))
                if early := self._early.pop(use.call_id, None):
                    steps += self._answered(*early)
        if message.get("stop_reason") == "end_turn" and "text" in parts and not agent_id:
            steps.append(Note("turn.end", {"status": "completed"}))
        return steps

    def _answered(self, line: Json, block: Json, agent_id: str | None) -> list[AnyStep]:
        call_id = text_of(block, "tool_use_id") or ""
        is_first = self._is_new("result", call_id)
        if (use := self._open.pop(call_id, None)) is None:
            if is_first:  # a quick tool's result can be written before its call
                self._early[call_id] = line, block, agent_id
            return []
        result = self._result(line, block, agent_id, use)
        if child := self._children.get(call_id):
            result.child_agent_id = child
            return [Note("subagent.stop", agent_id=child), result]
        return [result]

    def _result(
        self, line: Json, block: Json, agent_id: str | None, use: ToolUse | None
    ) -> Complete:
        """The step that the call's hook gives. `told` is what the model was told."""
        told = content_of("", block.get("content"))
        outcome = unhooked_outcome(told, is_error=block.get("is_error") is True)
        if text_of(line, "toolDenialKind") and outcome == "failed":
            outcome = "rejected"
        if line.get("toolCallEnded") == "stopped_during_run":
            outcome = "interrupted"
        step = Complete(text_of(block, "tool_use_id") or "", outcome, told, call=use)
        if use and outcome == "failed":
            step = events.failure_of(use, told)
        elif use and outcome == "ok":
            envelope = line.get("toolUseResult")
            step = events.success_of(use, as_on_disk(use, told) if envelope is None else envelope)
        if use and (name := saved_as(told)):
            step.result = self._saved_output(name) or step.result
        step.permission = permission_in(told, line)
        step.agent_id, step.occurred_at = agent_id, text_of(line, "timestamp")
        return step


def _read_in(call_id: str, line: Json) -> ToolUse | None:
    """The call, if a result shows it to be a read. The .env rule goes by the call's path."""
    path = text_of(object_of(object_of(line, "toolUseResult"), "file"), "filePath")
    return ToolUse(call_id, "Read", {"file_path": path}) if path else None


def _prompt(holder: Json, content: Any) -> list[AnyStep]:
    is_persons = object_of(holder, "origin").get("kind", "human") == "human"
    if not is_persons or any(holder.get(flag) is True for flag in _NOT_TYPED):
        return []
    return [Prompt(text)] if (text := typed_in(content)) else []


def _aside(line: Json) -> list[AnyStep]:
    """Lines that are not messages: a compaction, and text that the model got without a call."""
    if line.get("subtype") == "compact_boundary":
        trigger = text_of(object_of(line, "compactMetadata"), "trigger")
        return [Note("context.compacted", {"trigger": trigger})]
    attachment = object_of(line, "attachment")
    kind, name = attachment.get("type"), text_of(attachment, "filename")
    if kind == "file" and name:
        return [Observe(content_of("Read", attachment.get("content")), name, trusted=False)]
    if kind == "edited_text_file" and name:
        return [Observe(attachment.get("snippet"), name, trusted=False)]
    return _prompt(attachment, attachment.get("prompt")) if kind == "queued_command" else []
