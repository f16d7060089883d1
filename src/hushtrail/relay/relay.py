"""Serve hooks: find each event's run, report it, and answer in the agent's dialect."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hushtrail.agents.dialect import Dialect, HookEvent
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import Complete, Decide, End, Note, Prompt
from hushtrail.relay import shield, tracing
from hushtrail.relay.gaps import sign_gaps
from hushtrail.relay.holds import hold
from hushtrail.relay.hook import Hook, HookGone, SignerCall, is_too_large
from hushtrail.relay.parser import Parser
from hushtrail.relay.session import Session
from hushtrail.transport.outages import session_hash
from hushtrail.workers import Workers

_MAX_SESSIONS = 512
_LONGEST_PAUSE = 0.05
_TOO_LARGE = "Hushtrail denied this call: it is too large to record, and fail_mode is closed."
_UNCHECKED = "Hushtrail did not record or check this event: it is over 64 MiB."
_NO_ONE_TO_CONSULT = ("unreachable", "stale")  # a stale report is made again


class Relay:
    def __init__(self, home: str, fail_mode: str, workers: Workers | None = None) -> None:
        self._parser = Parser(workers)
        self._home = home
        self.fail_mode = fail_mode
        self._sessions: dict[str, Session] = {}  # by run, the least recently used first
        self._opening = asyncio.Lock()
        self._agents_waiting = 0
        self._quiet = asyncio.Event()

    async def serve(
        self, hook: Hook, call: SignerCall, ends: tracing.TurnEnds | None = None
    ) -> None:
        """Raises if the event could not be recorded; the hook has then not been answered."""
        dialect, hook_event = await self._parser.parse(hook)
        for step in hook_event.steps:
            if isinstance(step, Decide):
                await hook.survey(step.call, hook_event.cwd or hook.cwd)
        try:
            await self._record(dialect, hook, call, hook_event, ends)
        except Exception as error:
            if not (isinstance(error, HushtrailError) and error.code in _NO_ONE_TO_CONSULT):
                hook.denial = await _denial(dialect, hook, call, hook_event)
            raise

    async def _record(
        self,
        dialect: Dialect,
        hook: Hook,
        call: SignerCall,
        hook_event: HookEvent,
        ends: tracing.TurnEnds | None,
    ) -> None:
        with self._agent_waiting():
            first = hook_event.steps[0] if hook_event.steps else None
            if hook_event.session is None and isinstance(first, Note):
                await call(requests.ReportStray(first), hook.ticket("stray"))
                hook.answer(self.output(dialect, hook, hook_event, None, None))
                return
            name = session_hash(dialect.name, hook_event.session or "")
            opened = await self._open(dialect, hook, call, hook_event, name)
            if opened is None:
                hook.answer("")
                return
            await sign_gaps(self._home, call, name)
            session = self._session(dialect, name, opened)
            tracing.await_search(dialect, hook, hook_event)
            with self._dropped_on_failure(opened.run_id):
                shielding = await session.shield.before(hook, call, hook_event)
                verdict = await session.report(hook, call, hook_event)
                shielding = shielding or await session.shield.after(hook, call, hook_event)
        if verdict:
            with self._dropped_on_failure(opened.run_id):
                verdict = await hold(session, hook, call, hook_event, verdict)
            session.follower.answered(hook_event, verdict)
        look = await session.observer.plan(hook, hook_event)
        stay = bool(look) or session.has_detached_work(hook_event)
        output = self.output(dialect, hook, hook_event, verdict, opened.policy_error)
        output = shield.merged(output, {} if verdict and verdict.decision == "deny" else shielding)
        hook.answer(output or await tracing.bridged(session, hook, hook_event, verdict), stay=stay)
        tracing.end_turns(session.turns, hook, hook_event, ends)
        if any(isinstance(step, End) for step in hook_event.steps):
            self._drop(opened.run_id)
        if stay:
            with suppress(HookGone, HushtrailError), self._dropped_on_failure(opened.run_id):
                if look:
                    await session.observer.observe(look, hook, call)
                if session.has_detached_work(hook_event):
                    await session.work_detached(hook, call, hook_event, self._pause)

    def followed(self, name: str) -> requests.Opened | None:
        """The run to which a session's last event went, if nothing has failed since."""
        sessions = reversed(self._sessions.values())
        return next((each.opened for each in sessions if each.name == name), None)

    async def _open(
        self, dialect: Dialect, hook: Hook, call: SignerCall, hook_event: HookEvent, name: str
    ) -> requests.Opened | None:
        """The session's run, started if need be. None if the event only ends an ended one."""
        cwd = plain_text(hook_event.cwd or hook.cwd).replace("\0", "")
        find = requests.Find(name, cwd, hook.policy)
        found = await call(find)
        if found.run and not hook_event.resumed:
            return found.run
        if (
            found.has_ended
            and hook_event.steps
            and all(isinstance(s, End) for s in hook_event.steps)
        ):
            return None
        facts = await hook.facts(cwd) | {"model": hook_event.model}
        start = requests.Start(
            dialect.name, "hook", name, hook_event.resumed, cwd, hook.policy, facts
        )
        if found.has_ended and _is_afterthought(hook_event):
            start.is_afterthought = True
            hook_event.steps.append(End())
        async with self._opening:  # parallel hooks of a new session must not start a run each
            found = await call(find)
            if found.run and not hook_event.resumed:
                return found.run
            return await call(start, hook.ticket("start"))

    def _session(self, dialect: Dialect, name: str, opened: requests.Opened) -> Session:
        session = self._sessions.pop(opened.run_id, None)
        if session and session.memory != opened.memory:  # the signer must learn its secrets again
            session.is_dropped, session = True, None
        session = self._sessions[opened.run_id] = session or Session(dialect, name, opened)
        if len(self._sessions) > _MAX_SESSIONS:
            self._drop(next(iter(self._sessions)))
        return session

    def _drop(self, run_id: str) -> None:
        if session := self._sessions.pop(run_id, None):
            session.is_dropped = True

    @contextmanager
    def _dropped_on_failure(self, run_id: str) -> Iterator[None]:
        """A session that has read lines which were not recorded must read them again."""
        try:
            yield
        except HookGone:
            raise
        except BaseException:
            self._drop(run_id)
            raise

    def output(
        self,
        dialect: Dialect,
        hook: Hook,
        hook_event: HookEvent,
        verdict: requests.Verdict | None,
        policy_error: str | None,
    ) -> str:
        if verdict and any(isinstance(step, Decide) for step in hook_event.steps):
            return dialect.reply(verdict)
        if is_too_large(hook) and self.fail_mode == "closed":
            return dialect.refusals(_TOO_LARGE).get(hook_event.event or "", "")
        if is_too_large(hook) and hook_event.event in dialect.notice_events:
            return dialect.notice(_UNCHECKED)
        if policy_error and all(isinstance(step, Prompt) for step in hook_event.steps):
            return dialect.notice(
                f"Hushtrail denies every call until this is mended: {policy_error}"
            )
        return ""

    @contextmanager
    def _agent_waiting(self) -> Iterator[None]:
        self._agents_waiting += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._agents_waiting -= 1
            if not self._agents_waiting:
                self._quiet.set()

    async def _pause(self) -> None:
        """Detached work stands back while an agent waits for an answer."""
        await asyncio.sleep(0)
        if self._agents_waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._quiet.wait(), _LONGEST_PAUSE)


async def _denial(dialect: Dialect, hook: Hook, call: SignerCall, hook_event: HookEvent) -> str:
    """A denial needs no disk."""
    name = session_hash(dialect.name, hook_event.session or "")
    cwd = plain_text(hook_event.cwd or hook.cwd).replace("\0", "")
    with suppress(HushtrailError):
        for step in hook_event.steps:
            if isinstance(step, Decide):
                consult = requests.Consult(name, step.call, cwd, hook.home, hook.policy)
                if verdict := await call(consult):
                    return dialect.reply(verdict)
    return ""


def _is_afterthought(hook_event: HookEvent) -> bool:
    """Whether an event only reports on earlier work, and so is no sign that the session goes on."""
    return bool(hook_event.steps) and all(
        isinstance(step, Complete)
        or (isinstance(step, Note) and step.type in ("subagent.stop", "turn.end"))
        for step in hook_event.steps
    )
