"""The signer: answer each request once, here or through a worker, and in order within its run."""

import asyncio
import functools
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config
from hushtrail.home.layout import Home
from hushtrail.protocol import requests, wire
from hushtrail.protocol.requests import Answer, Request
from hushtrail.signer import jobs
from hushtrail.signer.access import Caller
from hushtrail.signer.commits import Commits, Done
from hushtrail.signer.dispatch import Dispatcher, Handler
from hushtrail.signer.faults import describe_fault
from hushtrail.transport.launch import SIGNER_LOCK
from hushtrail.workers import CORES, NoWorker, Workers

T = TypeVar("T")

_DATABASE_RESTART_SECONDS = 8  # less than a hook waits
_RECONNECT_SECONDS = 0.2
_LONGEST_WAIT = 1.0  # also how late a timeout can be noticed
_MAX_WORKERS = CORES + 6  # an import takes one for each core, and live runs must not wait for it

# Not ContentGet: its answer must not be stored, and a second read is a second access.
_RECORDED_ONCE = (
    requests.Report,
    requests.HandBack,
    requests.Start,
    requests.ReportStray,
    requests.ReportGap,
    requests.HandOver,
    requests.ContentErase,
    requests.RotateKey,
    requests.AcknowledgeLoss,
    requests.AwaitApproval,
)
_WITH_CONTENT = (requests.Report, requests.Withhold)
_ABOUT_A_SESSION = (requests.Start, requests.Find, requests.SessionPast)


class Signer:
    """One thread orders, signs and stores. It also does the whole of a small report.

    A large one is first recorded in a worker.
    """

    def __init__(
        self,
        home: Home,
        config: Config,
        version: str,
        agents: tuple[Descriptor, ...],
        on_incident: Callable[[dict[str, Any]], None] = lambda _: None,
    ) -> None:
        open_dispatcher = functools.partial(Dispatcher, home, config, version, agents)
        self._commits = Commits(open_dispatcher, home.run / SIGNER_LOCK, on_incident)
        self.do = self._commits.do
        self._approval_answered = asyncio.Event()
        self._agents = agents
        self.workers = Workers(_MAX_WORKERS)
        # For each run that has a report at a worker, or one that waits behind it.
        self._turns: WeakValueDictionary[tuple[Caller, str], asyncio.Lock] = WeakValueDictionary()

    async def call(
        self, caller: Caller, request: Request[Answer], ticket: wire.Ticket | None = None
    ) -> Answer:
        """Answer a request. A ticket makes it safe to send again."""
        if isinstance(request, requests.Consult):
            return cast(Answer, self._consult(caller, request))
        ticket = ticket or wire.Ticket(os.urandom(16))
        if isinstance(request, _WITH_CONTENT):
            return cast(Answer, await self._in_turn(caller, request, ticket))
        work = functools.partial(_answer, caller, request, ticket)
        if self._turns and isinstance(request, _ABOUT_A_SESSION) and request.session:
            await self._wait_for_session(caller, request.session)
        answered = self._approval_answered
        answer: Answer = await self._outlasting_a_restart(work, ticket)
        if isinstance(request, requests.AnswerApproval):
            self._approval_answered.set()
            self._approval_answered = asyncio.Event()
        elif isinstance(request, requests.AwaitApproval) and _is_still_held(answer):
            with suppress(TimeoutError):
                await asyncio.wait_for(answered.wait(), min(_LONGEST_WAIT, request.seconds))
            answer = await self.do(work)
        return answer

    def is_busy_with(self, caller: Caller, run_id: str) -> bool:
        return bool(self._turns) and (caller, run_id) in self._turns

    def begin(
        self, caller: Caller, report: requests.Report, ticket: wire.Ticket, done: Done
    ) -> None:
        """`call` without a task, for a small report to a run that it is not busy with."""
        self._commits.begin(functools.partial(_answer, caller, report, ticket), done)

    async def _in_turn(
        self, caller: Caller, request: requests.Report | requests.Withhold, ticket: wire.Ticket
    ) -> object:
        work = functools.partial(_answer, caller, request, ticket)
        is_large = self.workers.should_take(jobs.size_of(request))
        if not is_large and not self.is_busy_with(caller, request.run_id):
            return await self._outlasting_a_restart(work, ticket)
        async with self._turns.setdefault((caller, request.run_id), asyncio.Lock()):
            while is_large:
                try:
                    return await self._by_worker(caller, request, ticket)
                except NoWorker:
                    break
                except HushtrailError as error:
                    if error.code != jobs.OUTDATED:
                        raise
            return await self._outlasting_a_restart(work, ticket)

    async def _by_worker(
        self, caller: Caller, request: requests.Report | requests.Withhold, ticket: wire.Ticket
    ) -> object:
        """Nothing is written until the worker is done, so one that dies leaves nothing undone."""

        def hand_out(dispatcher: Dispatcher) -> jobs.Job[Any] | bytes:
            earlier = _earlier_answer(dispatcher, caller, ticket)
            return earlier or dispatcher.recorder.job_for(caller, request)

        job = await self._outlasting_a_restart(hand_out, ticket)
        if isinstance(job, bytes):
            return _same_answer(request, job)
        done = await asyncio.wrap_future(job.submit(self.workers, self._agents))

        def take_back(dispatcher: Dispatcher) -> object:
            return _answer(
                caller, request, ticket, dispatcher, lambda *_: job.finish(dispatcher.runs, *done)
            )

        return await self._outlasting_a_restart(take_back, ticket)

    async def _wait_for_session(self, caller: Caller, session: str) -> None:
        """What was sent to a run must be in it before its marks are read or it is ended."""
        runs = self._commits.latest.runs
        session_id = runs.session_id(caller, session)
        for (_, run_id), turn in list(self._turns.items()):
            if (run := runs.loaded(run_id)) and run.state.start.session == session_id:
                async with turn:
                    pass

    async def end_what_is_overdue(self) -> None:
        self.workers.end_idle()
        busy = {run_id for _, run_id in self._turns}
        await self.do(lambda dispatcher: dispatcher.end_what_is_overdue(busy))

    def _consult(self, caller: Caller, request: requests.Consult) -> requests.Verdict | None:
        try:
            return self._commits.latest.refusals.consult(caller, request)
        except Exception as error:
            raise describe_fault(error) from None

    async def _outlasting_a_restart(
        self, work: Callable[[Dispatcher], T], ticket: wire.Ticket
    ) -> T:
        """A commit to a server that went away may or may not have happened; the ticket tells."""
        deadline = time.monotonic() + _DATABASE_RESTART_SECONDS
        while True:
            try:
                return await self.do(work)
            except HushtrailError as error:
                if not is_passing(error) or time.monotonic() > deadline:
                    raise
            ticket.retry = True
            await asyncio.sleep(_RECONNECT_SECONDS)

    def close(self) -> None:
        self._commits.close()
        self.workers.close()


def is_passing(fault: HushtrailError) -> bool:
    """Whether the database is away, as it is for a moment when it restarts."""
    return fault.code in ("storage_away", "standby")


def _is_still_held(answer: object) -> bool:
    return isinstance(answer, requests.Verdict) and answer.approval_id is not None


def _answer(
    caller: Caller,
    request: Request[Any],
    ticket: wire.Ticket,
    dispatcher: Dispatcher,
    handle: Handler | None = None,
) -> Any:
    handle = handle or dispatcher.handlers[type(request)]
    if not isinstance(request, _RECORDED_ONCE):
        return handle(caller, request)
    if earlier := _earlier_answer(dispatcher, caller, ticket):
        return _same_answer(request, earlier)
    store, ledger = dispatcher.storage.store, dispatcher.storage.ledger
    size = ledger.size
    answer = handle(caller, request)
    if ledger.size > size:
        store.remember_answer(size, _request_id(caller, ticket), wire.encode_answer(answer))
    if isinstance(request, requests.RotateKey):
        ledger.finish_rotation()  # with its answer in the same commit, so that it happens once
    return answer


def _earlier_answer(dispatcher: Dispatcher, caller: Caller, ticket: wire.Ticket) -> bytes | None:
    return dispatcher.storage.store.answer(_request_id(caller, ticket)) if ticket.retry else None


def _same_answer(request: Request[Any], earlier: bytes) -> Any:
    try:
        return wire.decode_answer(request, earlier)
    except msgspec.ValidationError:
        message = "this retry has the id of another kind of request. Give each request its own id."
        raise HushtrailError(message, "bad_request") from None


def _request_id(caller: Caller, ticket: wire.Ticket) -> bytes:
    return f"{caller.tenant}\0{caller.principal}\0".encode() + ticket.id[:64]
