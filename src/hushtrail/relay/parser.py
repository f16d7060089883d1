"""Turn a hook's bytes into an event. A large payload is parsed in a worker."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from hushtrail.agents.dialect import Dialect, HookEvent, opaque
from hushtrail.agents.registry import DIALECTS
from hushtrail.errors import HushtrailError
from hushtrail.protocol import steps
from hushtrail.protocol.plain import parse_json
from hushtrail.relay.hook import Hook, HookGone
from hushtrail.transport.outages import peek
from hushtrail.workers import WORTH_A_START, NoWorker, Workers

_END_BYTES = 4096  # agents name the session before the content, or after it


class Parser:
    def __init__(self, workers: Workers | None) -> None:
        self._workers = workers
        # By session, so that no hook overtakes one whose payload is at a worker.
        self._turns: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def parse(self, hook: Hook) -> tuple[Dialect, HookEvent]:
        """Whose event it is, which need not be the agent that the hook names, and what it means."""
        if hook.agent not in DIALECTS:
            raise HushtrailError("this signer does not know that agent. Upgrade Hushtrail.")
        parsed, sent = None, (hook.agent, hook.payload, hook.size)
        workers = self._workers if len(hook.payload) >= WORTH_A_START else None
        if workers or self._turns:
            ends = hook.payload[:_END_BYTES] + hook.payload[-_END_BYTES:]
            session = peek(ends, DIALECTS[hook.agent].session_key)
            async with self._turns.setdefault(session, asyncio.Lock()):
                with suppress(NoWorker):
                    if workers:
                        parsed = await asyncio.wrap_future(workers.submit(_parse, *sent))
        agent, hook_event = parsed or _parse(*sent)
        with suppress(HookGone):
            await DIALECTS[agent].relate(hook_event, hook)
        return DIALECTS[agent], hook_event


def _parse(agent: str, raw: bytes, size: int) -> tuple[str, HookEvent]:
    dialect = DIALECTS[agent]
    if size > len(raw):
        hook_event = _guess(dialect, raw)
        hook_event.steps = steps.too_large(hook_event.event, size)
        return agent, hook_event
    try:
        payload = parse_json(raw)
    except ValueError:
        payload = None
    if isinstance(payload, dict):
        dialect = next((other for other in DIALECTS.values() if other.claims(payload)), dialect)
        hook_event = dialect.parse_event(payload)
        hook_event.route, hook_event.payload = agent, payload
        if hook_event.session or any(isinstance(step, steps.Decide) for step in hook_event.steps):
            return dialect.name, hook_event  # a call is decided on even if it names no session
    hook_event = _guess(dialect, raw)
    text = raw.decode(errors="replace")
    reason = (
        "no_session" if isinstance(payload, dict) else "unparsable" if text.strip() else "empty"
    )
    note = opaque(hook_event.event, reason, text)
    note.fields |= {"agent": dialect.name, "size": size}
    hook_event.steps = [note]
    return dialect.name, hook_event


def _guess(dialect: Dialect, raw: bytes) -> HookEvent:
    return HookEvent(peek(raw, dialect.session_key), peek(raw, dialect.event_key))
