"""Claude Code's hook payloads, as steps."""

import os
import re
from typing import Any

from hushtrail.agents.claude_code.prompts import typed_in
from hushtrail.agents.claude_code.results import content_of, permission_in, unhooked_outcome
from hushtrail.agents.dialect import (
    HOLD_SECONDS,
    Events,
    HookEvent,
    Json,
    TranscriptFile,
    number_of,
    text_of,
    understand,
)
from hushtrail.agents.tools import unbridged
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Complete,
    Decide,
    End,
    Note,
    Observe,
    Prompt,
    ToolUse,
)
from hushtrail.trace.commands import Shell
from hushtrail.transport.link import FAILED_OUTPUT

SHELLS: dict[str, Shell] = {"Bash": "posix", "PowerShell": "powershell"}

_EXIT_CODE = re.compile(r"Exit code (\d{1,9})\b")


def parse_event(payload: Json) -> HookEvent:
    hook_event = understand(payload, _EVENTS_AND_TRAP)
    hook_event.resumed = hook_event.event == "SessionStart" and payload.get("source") == "resume"
    agent_id = text_of(payload, "agent_id")
    if path := text_of(payload, "transcript_path"):
        hook_event.transcripts.append(TranscriptFile(path))
        if agent_id:
            beside = os.path.join(
                path.removesuffix(".jsonl"), "subagents", f"agent-{agent_id}.jsonl"
            )
            own = text_of(payload, "agent_transcript_path") or beside
            hook_event.transcripts.append(TranscriptFile(own, agent_id))
    return hook_event


def _tool_use(payload: Json) -> ToolUse:
    call_id = text_of(payload, "tool_use_id") or f"unnamed-{os.urandom(8).hex()}"
    tool, args = text_of(payload, "tool_name") or "", payload.get("tool_input", {})
    return ToolUse(call_id, tool, unbridged(args) if tool in SHELLS else args)


def _session_start(payload: Json) -> list[AnyStep]:
    return [Note("context.compacted")] if payload.get("source") == "compact" else []


def _prompted(payload: Json) -> list[AnyStep]:
    """The hook also fires for notices, such as that a background task has ended."""
    text = payload.get("prompt")
    is_notice = isinstance(text, str) and text.strip() and not typed_in(text)
    return [Observe(text, TRANSCRIPT_SOURCE, trusted=True) if is_notice else Prompt(text)]


def success_of(use: ToolUse, response: Any) -> Complete:
    details = response if isinstance(response, dict) else {}
    step = Complete(use.call_id, "ok", content_of(use.tool, response), call=use)
    if details.get("interrupted") is True:
        step.outcome = "interrupted"
    elif True in (details.get("isError"), details.get("is_error")):
        step.outcome = "failed"
    step.background = bool(text_of(details, "backgroundTaskId"))
    step.child_agent_id = text_of(details, "agentId") if use.tool in ("Agent", "Task") else None
    return step


def failure_of(use: ToolUse, error: Any) -> Complete:
    code = _EXIT_CODE.match(error) if isinstance(error, str) else None
    return Complete(use.call_id, "failed", error, int(code[1]) if code else None, call=use)


def _after_tool(payload: Json) -> list[AnyStep]:
    step = success_of(_tool_use(payload), payload.get("tool_response"))
    step.duration_ms = number_of(payload, "duration_ms")
    return [step]


def _after_failure(payload: Json) -> list[AnyStep]:
    step = failure_of(_tool_use(payload), payload.get("error"))
    if payload.get("is_interrupt") is True:
        step.outcome = "interrupted"
    step.duration_ms = number_of(payload, "duration_ms")
    return [step]


def _after_batch(payload: Json) -> list[AnyStep]:
    """The only hook for a call that was refused, or that failed Claude Code's own validation."""
    calls = payload.get("tool_calls")
    steps: list[AnyStep] = []
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and text_of(call, "tool_use_id"):
            use = _tool_use(call)
            said = content_of(use.tool, call.get("tool_response"))
            outcome = unhooked_outcome(said, is_error=None)
            step = Complete(use.call_id, outcome, said, call=use, second_hand=True)
            step.permission = permission_in(said)
            steps.append(step)
    return steps


def _refused(payload: Json) -> list[AnyStep]:
    use = _tool_use(payload)
    step = Complete(use.call_id, "rejected", payload.get("reason"), call=use, second_hand=True)
    step.permission = "unasked"  # the hook is for auto mode's refusals
    return [step]


def _compacted(payload: Json) -> list[AnyStep]:
    return [Note("context.compacted", {"trigger": text_of(payload, "trigger")})]


_EVENTS: Events = {
    "SessionStart": _session_start,
    "UserPromptSubmit": _prompted,
    "PreToolUse": lambda payload: [
        Decide(_tool_use(payload), can_prompt=True, patience_s=HOLD_SECONDS)
    ],
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _after_failure,
    "PostToolBatch": _after_batch,
    "PermissionDenied": _refused,
    "SubagentStart": lambda p: [Note("subagent.start", {"agent_type": text_of(p, "agent_type")})],
    "SubagentStop": lambda p: [Note("subagent.stop", {"agent_type": text_of(p, "agent_type")})],
    "PreCompact": _compacted,
    "PostCompact": _compacted,
    "Stop": lambda payload: [Note("turn.end", {"status": "completed"})],
    "StopFailure": lambda payload: [Note("turn.end", {"status": "failed"})],
    "SessionEnd": lambda payload: [End(text_of(payload, "reason") or "ended")],
}

HOOKED = tuple(_EVENTS)
_EVENTS_AND_TRAP: Events = {**_EVENTS, FAILED_OUTPUT: lambda payload: []}  # see shield.py
