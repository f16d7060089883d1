"""Record the steps that are not tool calls."""

import re
from typing import get_args

from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.events import Citation, EffectsObserved, FindingMade
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    Effects,
    Finding,
    Message,
    Note,
    NoteType,
    Observe,
    Prompt,
    WriteState,
)
from hushtrail.scrub.personal import without_personal
from hushtrail.signer import constraints
from hushtrail.signer.arguments import touches_dotenv
from hushtrail.signer.draft import MAX_CLEAR_BYTES, MAX_NAMES, Draft, identifier, whole_number
from hushtrail.signer.run import OpenRun

_PARTS = ("reasoning", "text", "tool_use")
_COUNTS = ("size", "length", "missed")
_NOTE_FIELDS = {
    name: [
        field for field in events.own_fields(events.DATA_TYPES[name]) if field != "parent_call_id"
    ]
    for name in get_args(NoteType)
}


def prompt(run: OpenRun, step: Prompt) -> None:
    draft = Draft(run, step)
    text, redacted = draft.scrub(draft.plain(step.text), dotenv=step.dotenv)
    draft.sign(events.UserPrompt(content=draft.content(text, redacted, keep=True)))
    is_persons = step.agent_id is None  # a subagent's prompt is written by a model
    if is_persons and run.state.info.origin not in ("import", "router"):  # those decide nothing
        run.provenance.take_in(step.text, run.next_seq - 1, trusted=True)
        if run.policy.constraints and isinstance(text, str):
            constraints.take_from_prompt(run, text)


def observe(run: OpenRun, step: Observe) -> None:
    draft = Draft(run, step)
    data = events.InputObserved(step.trusted)
    readable = step.source != TRANSCRIPT_SOURCE or run.policy.reasoning_capture
    dotenv = step.dotenv or touches_dotenv({"path": step.source})
    data.content = draft.body(step.value, dotenv=dotenv, readable=readable)
    # After the content, which can show a word in it to be a secret. It may be a path or a URL.
    if step.source.isidentifier() or {"path", "url"} <= run.policy.clear_fields:
        data.source = without_personal(draft.label(step.source))
    if step.source != TRANSCRIPT_SOURCE:
        run.provenance.take_in(step.value, run.next_seq, trusted=step.trusted)
    draft.sign(data)


def message(run: OpenRun, step: Message) -> None:
    draft = Draft(run, step, repeats_model=True)
    data = events.ModelMessage(
        parts=[part for part in _PARTS if part in step.parts],
        call_ids=[identifier(run, use.call_id) for use in step.calls[:MAX_NAMES]],
    )
    data.content = draft.body(
        step.value,
        dotenv=any(touches_dotenv(use.args) for use in step.calls),
        sealed=True,
        readable=run.policy.reasoning_capture,
    )
    draft.sign(data)


def write_state(run: OpenRun, step: WriteState) -> None:
    draft = Draft(run, step)
    # Under its name, as the scrub would see it in the agent's memory: "api_key" makes a secret.
    named, redacted = draft.scrub(draft.plain({step.name: step.value}))
    content = draft.content(named.popitem()[1], redacted, keep=True)
    draft.sign(events.StateWrite(draft.label(step.name), content=content))


def note(run: OpenRun, step: Note) -> None:
    if step.type == "context.compacted" and run.state.just_compacted:
        return  # agents announce one compaction through several events
    draft = Draft(run, step)
    data = events.DATA_TYPES[step.type]()
    for name in _NOTE_FIELDS[step.type]:
        value = step.fields.get(name)
        if name == "path" and "transcript_path" not in run.policy.clear_fields:
            continue
        if name in _COUNTS and isinstance(value, int):
            setattr(data, name, whole_number(value))
        elif name not in _COUNTS and isinstance(value, str):
            setattr(data, name, draft.label(value, MAX_CLEAR_BYTES))
    if isinstance(data, events.SubagentStart):
        calls = run.state.open_calls.items()
        parents = [i for i, c in calls if c.kind == "subagent" and not (c.has_child or c.denied)]
        data.parent_call_id = parents[0] if len(parents) == 1 else None
    data.opaque = isinstance(data, events.InputOpaque)
    if step.content is not None:
        # Nothing says which file an opaque payload is about, so any mention of one counts.
        dotenv = touches_dotenv({"command": str(step.content)})
        data.content = draft.body(step.content, dotenv=dotenv)
    draft.sign(data)


def error(run: OpenRun, code: str, text: str) -> None:
    note(run, Note(type="error", fields={"code": code, "message": text}))


def forgot(run: OpenRun, reason: str) -> None:
    """Say, once, that secrets shown earlier may no longer be recognised bare."""
    if not run.has_said_forgot:
        run.has_said_forgot = True
        run.append(events.ScrubForgot(reason))


_MAX_CITED = 64
_MAX_TIER = 32
_MAX_PATHS = 1000
_RULE = re.compile(r"[a-z][a-z0-9_.-]{0,63}")


def finding(run: OpenRun, step: Finding) -> None:
    """The hashes are the signer's own, so a finding cannot cite a record that does not exist."""
    store = run.storage.store
    analysed = store.runs.get(run.state.start.analyzes or "")
    if analysed is None or not _RULE.fullmatch(step.rule):
        message = "a finding needs a run that `analyzes` another, and a rule's short name."
        raise HushtrailError(message, "bad_request")
    cited = []
    for run_seq in step.cites[:_MAX_CITED]:
        record = store.run_record(analysed.number, run_seq) if 0 <= run_seq < 2**53 else None
        if record is None:
            raise HushtrailError(f"the analysed run has no record {run_seq}.", "not_found")
        cited.append(Citation(run_seq, record.hash.hex()))
    draft = Draft(run)
    rule, tier = draft.label(step.rule), draft.label(step.tier, _MAX_TIER)
    draft.sign(FindingMade(rule, step.severity, tier, cited))


def effects(run: OpenRun, step: Effects) -> None:
    draft = Draft(run, step)
    data = EffectsObserved(draft.label(step.observer), step.baseline, len(step.paths))
    data.content = draft.body(step.paths, readable=False)
    if "paths" in run.policy.clear_fields:
        paths = (draft.label(path, MAX_CLEAR_BYTES // 16) for path in step.paths[:_MAX_PATHS])
        data.paths = list(map(without_personal, paths))
    draft.sign(data)
