"""The trace's part in a hook: bridge a search, and hand on the end of its turn.

A fault here costs only the trace. The hook then stays quiet, and the command runs as written.
"""

import json
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from hushtrail.agents.dialect import Dialect, HookEvent, Json, text_of
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import Decide
from hushtrail.relay.hook import Hook
from hushtrail.relay.session import Session
from hushtrail.relay.turns import Turn, Turns, search_in
from hushtrail.trace import envelope
from hushtrail.trace.bridge import POSIX_LIMIT, WINDOWS_LIMIT, Form, with_bridge
from hushtrail.trace.ids import Ids
from hushtrail.trace.text import Machine
from hushtrail.trace.turns import TurnEnd, build_turn_end

_MAX_RULE_BYTES = 1 << 20


class TurnEnds(NamedTuple):
    """The way to the router of the user who runs the hook."""

    are_wanted: Callable[[], bool]
    queue: Callable[[TurnEnd | None], object]


def await_search(dialect: Dialect, hook: Hook, hook_event: HookEvent) -> None:
    """Have a search wait for its own line in the transcript, since its history comes before."""
    with suppress(Exception):
        step = _decision(hook_event)
        if step and not envelope.is_off(hook.trace) and search_in(dialect, step.call):
            hook_event.search = step


async def bridged(
    session: Session, hook: Hook, hook_event: HookEvent, verdict: Verdict | None
) -> str:
    """The output that gives a search its trace, or nothing. Only a call let through gets one."""
    if hook_event.search and verdict and verdict.decision in ("allow", "flag"):
        with suppress(Exception):
            form = await _form(session.turns.dialect, hook, hook_event)
            return _rewrite(session, hook, hook_event, hook_event.search, form)
    return ""


def end_turns(turns: Turns, hook: Hook, hook_event: HookEvent, ends: TurnEnds | None) -> None:
    for turn in turns.take_ended():
        with suppress(Exception):
            steps = list(turn.steps.values())
            if (
                ends
                and turn.status
                and any(s.kind == "search" for s in steps)
                and ends.are_wanted()
            ):
                body = build_turn_end(
                    _ids(turns.dialect, hook_event, turn),
                    _machine(hook),
                    steps,
                    status=turn.status,
                    final_text=turn.final_text,
                    user_text=turn.prompt,
                    model=turn.model,
                    usage=turn.usage,
                )
                ends.queue(body)


async def _form(dialect: Dialect, hook: Hook, hook_event: HookEvent) -> Form:
    rules: list[Json] = []
    for path in dialect.rule_files(hook_event.payload, hook.home):
        _, data = await hook.read(path, 0, _MAX_RULE_BYTES) or (0, b"")
        with suppress(ValueError):
            rules += [found] if isinstance(found := json.loads(data), dict) else []
    return dialect.form_under(rules)


def _rewrite(session: Session, hook: Hook, hook_event: HookEvent, step: Decide, form: Form) -> str:
    dialect, call_id = session.turns.dialect, step.call.call_id
    found = search_in(dialect, step.call)
    if not found or not hook_event.session:
        return ""
    thread = session.turns.thread(step.agent_id)
    # A transcript also knows of the compactions from before a restart or a resume.
    own = [
        each for each in session.transcripts_of(hook_event) if each.file.agent_id == step.agent_id
    ]
    meta_keys = ("agent_type", *dialect.descriptor.host_meta)
    trace = envelope.build(
        _ids(dialect, hook_event, thread.turn, call_id),
        _machine(hook),
        thread.turn.history(call_id),
        compactions=max([thread.compactions, *(each.compactions for each in own)]),
        seq=thread.number_of(call_id),
        host_meta={key: value for key in meta_keys if (value := text_of(hook_event.payload, key))},
    )
    limit = WINDOWS_LIMIT if sys.platform == "win32" else POSIX_LIMIT
    command = trace and with_bridge(*found, trace, form, limit=limit)
    return dialect.rewrite(hook_event.payload, command) if command else ""


def _decision(hook_event: HookEvent) -> Decide | None:
    return next((step for step in hook_event.steps if isinstance(step, Decide)), None)


def _ids(dialect: Dialect, hook_event: HookEvent, turn: Turn, call_id: str | None = None) -> Ids:
    return Ids(dialect.descriptor, hook_event.session or "", turn.id, call_id, turn.subagent)


def _machine(hook: Hook) -> Machine:
    return Machine(socket.gethostname(), hook.account)
