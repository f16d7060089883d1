"""The turn end: how a turn with a search came out. It holds no tool's input or output."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from hushtrail.trace import text
from hushtrail.trace.ids import Ids, hashed
from hushtrail.trace.text import Machine

Status = Literal["completed", "interrupted", "failed"]

MAX_STEPS = 300

# What `search` prints first: see search/results.py and cli/search.py.
_RESULTS = re.compile(r'^(?:(?:\d+|No) results? for "|\{.*?"request_id":)', re.MULTILINE)
_NO_SEARCH = re.compile(
    r'^(?:hushtrail: (?!warning: )|jevlin: |Usage: |POST |\{"method":"POST")', re.MULTILINE
)


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Step(Struct, frozen=True, omit_defaults=True):
    """Of kind "assistant" (text), "tool" (name, ms, ok) or "search" (call_id, ms, ok)."""

    kind: str
    text: str = ""
    chars: int = 0
    truncated: bool = False
    name: str = ""
    call_id: str = ""
    ms: int | None = None
    ok: bool | None = None


class TurnEnd(Struct, frozen=True, omit_defaults=True):
    session_id: str
    turn_id: str
    parent_session_id: str = ""
    harness: str = ""
    status: str = ""
    final_text: str = ""
    final_chars: int = 0
    truncated: bool = False
    user_text: str = ""
    user_chars: int = 0
    user_truncated: bool = False
    model: str = ""
    usage: Usage | None = None
    steps: tuple[Step, ...] = ()


def search_succeeded(output: str, ok: bool | None) -> bool:
    """Judge a search by what the post-tool hook saw of it.

    In a sandbox the search cannot leave word in the home. Nor is the exit code enough: a pipe
    hides it, and some agents do not give it.
    """
    return bool(_RESULTS.search(output)) or (ok is True and not _NO_SEARCH.search(output))


def build_turn_end(
    ids: Ids,
    machine: Machine,
    steps: Sequence[Step],
    *,
    status: Status = "completed",
    final_text: str = "",
    user_text: str = "",
    model: str = "",
    usage: Usage | None = None,
) -> TurnEnd | None:
    """The body for raw ids, texts and steps. None unless the turn has a search that succeeded."""
    if not ids.turn or not any(step.kind == "search" and step.ok for step in steps):
        return None
    if not ids.agent.traces_history:
        steps = [step for step in steps if step.kind != "assistant"]
    final, asked = text.scrubbed(final_text, machine), text.scrubbed(user_text, machine)
    return TurnEnd(
        session_id=ids.session_id,
        turn_id=ids.turn_id,
        parent_session_id=ids.parent_session_id,
        harness=ids.agent.name,
        status=status,
        final_text=text.tail(final),
        final_chars=len(final_text),
        truncated=_loses_text(final_text, final),
        user_text=text.head(asked),
        user_chars=len(user_text),
        user_truncated=_loses_text(user_text, asked),
        model=text.label(model, machine),
        usage=usage,
        steps=tuple(_prepared(step, ids, machine) for step in steps[-MAX_STEPS:]),
    )


def _prepared(step: Step, ids: Ids, machine: Machine) -> Step:
    if step.kind == "assistant":
        clean = text.scrubbed(step.text, machine)
        return Step("assistant", text.tail(clean), len(step.text), _loses_text(step.text, clean))
    if step.kind == "search":
        call_id = hashed(ids.session, step.call_id) if step.call_id else ""
        return Step("search", call_id=call_id, ms=step.ms, ok=step.ok)
    return Step("tool", name=text.label(step.name, machine), ms=step.ms, ok=step.ok)


def _loses_text(raw: str, clean: str) -> bool:
    return bool(raw and not clean) or len(clean.encode()) > text.MAX_TEXT_BYTES
