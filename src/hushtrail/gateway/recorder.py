"""Record the gateway's exchanges on worker threads, each in the run of its session."""

import asyncio
import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from hushtrail.client.channel import Channel
from hushtrail.client.fail_mode import FailMode
from hushtrail.client.session import Session, named_policy, working_directory
from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.gateway.sessions import COPIER, AgentSession, session_of
from hushtrail.home.config import policy_path
from hushtrail.models.capture import Capture, Headers
from hushtrail.protocol import requests

_WORKERS = 4
_MAX_SESSIONS = 1024


class Recorder:
    def __init__(self, channel: Channel, agents: tuple[Descriptor, ...]) -> None:
        self._agents = agents
        self.fail_mode = FailMode(channel)
        self._channel = channel
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._sessions: dict[tuple[str, str] | None, Session] = {}  # the least recently used first
        self._lock = threading.Lock()

    async def admits(self, capture: Capture) -> bool:
        """With fail_mode closed, a call goes out only while the signer answers."""
        if self.fail_mode.is_open:
            return True
        return await asyncio.to_thread(
            lambda: self._session(session_of(self._agents, capture.headers)).admits()
        )

    def session_for(self, headers: Headers, request: Any) -> Session:
        named = session_of(self._agents, headers, request)
        return self._session(None if named and named.agent == COPIER else named)

    def record(self, capture: Capture, cut: str | None) -> "asyncio.Future[bool]":
        """The result says whether the caller may have the whole response."""
        work = self._workers.submit(self._record, capture, cut, time.time())
        return asyncio.shield(asyncio.wrap_future(work))

    def _record(self, capture: Capture, cut: str | None, ended: float) -> bool:
        named = session_of(self._agents, capture.headers, capture.request_value)
        session = self._session(named)
        if named and named.agent == COPIER:
            try:
                session.open()
            except HushtrailError:  # the copied run is another signer's, or another tenant's
                session = self._session(None)
        subagent = named.subagent if named else None
        steps = functools.partial(capture.steps, cut, ended, subagent, session.asked)
        if not session.attempt(lambda: session.report(*steps())):
            return False
        self.fail_mode.ask()  # a signer that was started again may have another
        return True

    def _session(self, named: AgentSession | None) -> Session:
        """Requests that name no session share one."""
        name = (named.agent, named.session) if named else None
        with self._lock:
            session = self._sessions.pop(name) if name in self._sessions else self._new(name)
            self._sessions[name] = session
            is_full = len(self._sessions) > _MAX_SESSIONS
            oldest = self._sessions.pop(next(iter(self._sessions))) if is_full else None
        if oldest:
            _end(oldest, "idle")
        return session

    def _new(self, name: tuple[str, str] | None) -> Session:
        policy = named_policy()
        start = requests.Start(
            name[0] if name else "gateway",
            "gateway",
            policy=policy and policy_path(policy, working_directory()),
            replay_of=name[1] if name and name[0] == COPIER else None,
        )
        return Session(self._channel, start, hooked=name, fail_mode=self.fail_mode)

    def close(self) -> None:
        self._workers.shutdown()
        for session in self._sessions.values():
            _end(session, "ended")


def _end(session: Session, reason: str) -> None:
    with suppress(HushtrailError, OSError):  # the signer ends it once it has been idle
        session.end(reason)
