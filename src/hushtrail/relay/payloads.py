"""Make sense of a hook's payload, whatever it is."""

from hushtrail.agents.dialect import Dialect, HookEvent, opaque
from hushtrail.agents.registry import DIALECTS
from hushtrail.protocol import steps
from hushtrail.protocol.plain import parse_json
from hushtrail.relay.hook import Hook
from hushtrail.transport.outages import peek


def parse_event(dialect: Dialect, hook: Hook) -> tuple[Dialect, HookEvent]:
    """Whose event it is, which need not be the agent that the hook names, and what it means."""
    if is_too_large(hook):
        hook_event = _guess(dialect, hook)
        hook_event.steps = steps.too_large(hook_event.event, hook.size)
        return dialect, hook_event
    try:
        payload = parse_json(hook.payload)
    except ValueError:
        payload = None
    if isinstance(payload, dict):
        dialect = next((other for other in DIALECTS.values() if other.claims(payload)), dialect)
        hook_event = dialect.parse_event(payload)
        hook_event.route, hook_event.payload = hook.agent, payload
        if hook_event.session or any(isinstance(step, steps.Decide) for step in hook_event.steps):
            return dialect, hook_event  # a call is decided on even if it names no session
    hook_event = _guess(dialect, hook)
    text = hook.payload.decode(errors="replace")
    reason = (
        "no_session" if isinstance(payload, dict) else "unparsable" if text.strip() else "empty"
    )
    note = opaque(hook_event.event, reason, text)
    note.fields |= {"agent": dialect.name, "size": hook.size}
    hook_event.steps = [note]
    return dialect, hook_event


def is_too_large(hook: Hook) -> bool:
    return hook.size > len(hook.payload)


def _guess(dialect: Dialect, hook: Hook) -> HookEvent:
    return HookEvent(peek(hook.payload, dialect.session_key), peek(hook.payload, dialect.event_key))
