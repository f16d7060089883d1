"""Do work on the store, commit it in groups, and give each result once it is durable."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hushtrail.db.database import StorageError
from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import Incident
from hushtrail.signer.dispatch import Dispatcher
from hushtrail.signer.faults import describe_fault

T = TypeVar("T")
Work = Callable[[Dispatcher], T]
Done = Callable[[Any, HushtrailError | None], None]  # given the result, or else the fault
_Group = list[tuple[Done, object, HushtrailError | None]]

_CROWD = 2  # requests in one group


class Commits:
    """All work of one turn of the loop shares an fsync, as does all that comes during one."""

    def __init__(
        self,
        open_dispatcher: Callable[[], Dispatcher],
        lock_file: Path,
        on_incident: Callable[[dict[str, Any]], None],
    ) -> None:
        self._open_dispatcher = open_dispatcher
        self._lock_file = lock_file
        self._lock = _inode(lock_file)
        self._on_incident = on_incident
        self._dispatcher: Dispatcher | None = open_dispatcher()
        self._failed: Dispatcher | None = None
        self._waiting: _Group = []
        self._committing: _Group = []
        self._is_at_scribe = False
        self._incidents: list[tuple[str, Incident]] = []  # among what is being committed

    @property
    def latest(self) -> Dispatcher:
        """A dispatcher that has lost its store still has the policies and the open runs."""
        dispatcher = self._dispatcher or self._failed
        assert dispatcher
        return dispatcher

    async def do(self, work: Work[T]) -> T:
        """Run work, and return once all that it wrote or saw is durable."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.begin(work, partial(_settle, future))
        return await future

    def begin(self, work: Work[Any], done: Done) -> None:
        """`do` without a task, whose turns are a large part of what a small report costs."""
        result = fault = None
        try:
            if self._dispatcher and not self._waiting and self._dispatcher.is_displaced():
                self._abandon(HushtrailError("the signer's files were replaced.", "storage_away"))
            result = work(self._dispatcher or self._reopen())
        except Exception as error:
            fault = describe_fault(error)
            if isinstance(error, StorageError | OSError):
                self._abandon(fault)
        if self._waiting or self._committing:
            self._waiting.append((done, result, fault))
        elif self._dispatcher and self._dispatcher.storage.store.dirty:
            self._waiting.append((done, result, fault))
            asyncio.get_running_loop().call_soon(self._commit)
        else:
            done(result, fault)

    def _reopen(self) -> Dispatcher:
        if _inode(self._lock_file) != self._lock:  # a home made anew may have another signer
            raise HushtrailError("the signer's home was deleted. Try again.", "storage")
        self._dispatcher = self._open_dispatcher()
        if self._failed:
            self._dispatcher.runs.take_over(self._failed.runs)
            self._failed = None
        return self._dispatcher

    def _commit(self) -> None:
        """Where several wait, more are likely to come, so the scribe makes the commit."""
        if len(self._waiting) >= _CROWD:
            self._hand_over()
        if self._waiting and not self._committing and (dispatcher := self._dispatcher):
            self._take_group(dispatcher, is_at_scribe=False)
            self._conclude(dispatcher, dispatcher.storage.ledger.commit)

    def _hand_over(self) -> None:
        if self._waiting and not self._committing and (dispatcher := self._dispatcher):
            ledger = dispatcher.storage.ledger
            try:
                if ledger.hand_over(partial(self._conclude, dispatcher, ledger.backlog.settle)):
                    self._take_group(dispatcher, is_at_scribe=True)
            except Exception as error:  # nothing of it has been committed
                self._abandon(describe_fault(error))

    def _take_group(self, dispatcher: Dispatcher, *, is_at_scribe: bool) -> None:
        self._committing, self._waiting, self._is_at_scribe = self._waiting, [], is_at_scribe
        self._incidents = dispatcher.storage.new_incidents.copy()
        dispatcher.storage.new_incidents.clear()

    def _conclude(self, dispatcher: Dispatcher, commit: Callable[[], None]) -> None:
        if dispatcher is not self._dispatcher:
            return
        try:
            commit()
            dispatcher.erasure.give_back_space()
            self._announce()
        except Exception as error:  # whatever it is, those who wait must hear
            self._abandon(describe_fault(error))
            return
        committed, self._committing, self._is_at_scribe = self._committing, [], False
        self._hand_over()  # before the answers, so that the scribe does not idle
        _tell(committed)
        self._commit()

    def _announce(self) -> None:
        incidents, self._incidents = self._incidents, []
        for run_id, incident in incidents:
            self._on_incident({"run_id": run_id, **msgspec.to_builtins(incident)})

    def _abandon(self, failure: HushtrailError) -> None:
        """After a failed write only the disk knows the log, so everything is read from it anew."""
        self._failed = self._dispatcher or self._failed
        self.close()
        committing, self._committing = self._committing, []
        waiting, self._waiting = self._waiting, []
        was_at_scribe, self._is_at_scribe = self._is_at_scribe, False
        # The scribe may have made its commit, which only a retry can tell.
        unknown = HushtrailError(str(failure), "storage_away")
        _tell(committing, unknown if was_at_scribe else failure)
        _tell(waiting, failure)
        if was_at_scribe:
            self._announce()  # twice is better than never

    def close(self) -> None:
        dispatcher, self._dispatcher = self._dispatcher, None
        if dispatcher:
            dispatcher.close()


def _tell(group: _Group, failure: HushtrailError | None = None) -> None:
    for done, result, fault in group:
        with suppress(Exception):  # the others must still hear
            done(result, failure or fault)


def _settle(future: asyncio.Future[T], result: T, fault: HushtrailError | None) -> None:
    if future.done():  # its caller has gone
        return
    if fault:
        future.set_exception(fault)
    else:
        future.set_result(result)


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None
