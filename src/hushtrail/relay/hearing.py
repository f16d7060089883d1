"""Make sense of a hook's payload, whatever it is."""

from hushtrail.agents.dialect import Dialect, Heard, opaque
from hushtrail.agents.registry import DIALECTS
from hushtrail.protocol import steps
from hushtrail.protocol.plain import parse_json
from hushtrail.relay.hook import Hook
from hushtrail.transport.outages import peek


def hear(dialect: Dialect, hook: Hook) -> tuple[Dialect, Heard]:
    """Whose event it is, which need not be the agent that the hook names, and what it means."""
    if is_too_large(hook):
        heard = _guess(dialect, hook)
        heard.steps = steps.too_large(heard.event, hook.size)
        return dialect, heard
    try:
        payload = parse_json(hook.payload)
    except ValueError:
        payload = None
    if isinstance(payload, dict):
        dialect = next((other for other in DIALECTS.values() if other.claims(payload)), dialect)
        heard = dialect.hear(payload)
        heard.route, heard.payload = hook.agent, payload
        if heard.session or any(isinstance(step, steps.Decide) for step in heard.steps):
            return dialect, heard  # a call is decided on even if it names no session
    heard = _guess(dialect, hook)
    text = hook.payload.decode(errors="replace")
    reason = (
        "no_session" if isinstance(payload, dict) else "unparsable" if text.strip() else "empty"
    )
    note = opaque(heard.event, reason, text)
    note.fields |= {"agent": dialect.name, "size": hook.size}
    heard.steps = [note]
    return dialect, heard


def is_too_large(hook: Hook) -> bool:
    return hook.size > len(hook.payload)


def _guess(dialect: Dialect, hook: Hook) -> Heard:
    return Heard(peek(hook.payload, dialect.session_key), peek(hook.payload, dialect.event_key))
