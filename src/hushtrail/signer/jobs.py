"""Handle a large request in a worker: a copy of its run goes there, and comes back with its writes.

A worker keeps nothing between jobs, so any worker can take any job, or take one again.
"""

import functools
import pickle
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.policy import Policy
from hushtrail.protocol import wire
from hushtrail.protocol.requests import Report, Withhold
from hushtrail.signer import constraints, recall
from hushtrail.signer.run import OpenRun
from hushtrail.signer.runs import Runs
from hushtrail.workers import WORTH_A_START, Workers

T = TypeVar("T")

OUTDATED = "outdated"  # the code of the error that has a job done again

_VALUE_BYTES = 32  # what a value costs apart from its text


class Job(Generic[T]):
    """A task, which changes only the run that it is given, and what then makes the answer."""

    def __init__(
        self, run: OpenRun, task: Callable[[OpenRun], T], conclude: Callable[[T], Any]
    ) -> None:
        self._run = run
        self._task = task
        self._conclude = conclude
        recall.forgotten(run)  # read now what the task would read from the store
        self._basis = _basis(run)
        self._copy = pickle.dumps(run, pickle.HIGHEST_PROTOCOL)

    def submit(self, workers: Workers, agents: tuple[Descriptor, ...]) -> Future[tuple[OpenRun, T]]:
        return workers.submit(_work, self._task, self._copy, self._run.policy.snapshot, agents)

    def finish(self, runs: Runs, copy: OpenRun, result: T) -> Any:
        """Large requests wait their turn, but an erasure, an approval or a gap does not."""
        if runs.loaded(self._run.id) is not self._run or _basis(self._run) != self._basis:
            raise HushtrailError("the run has changed meanwhile.", OUTDATED)
        self._run.take_over(copy)
        return self._conclude(result)


def _basis(run: OpenRun) -> object:
    return run.next_seq, run.keys, run.policy_error, run.policy_files, dict(constraints.names(run))


def size_of(request: Report | Withhold) -> int:
    """About how many bytes it has, counted no further than matters."""
    if isinstance(request, wire.PackedReport):
        return len(request.body)
    size = 0
    pending: list[Any] = [request]
    for value in pending:
        if type(value) is str:
            size += len(value)
        elif isinstance(value, msgspec.Struct):
            pending += filter(None, msgspec.structs.astuple(value))
        elif isinstance(value, dict | list | tuple):
            if (size := size + _VALUE_BYTES * len(value)) >= WORTH_A_START:
                break
            pending += [*value, *value.values()] if isinstance(value, dict) else value
    return size


policy_of = functools.lru_cache(8)(Policy.from_snapshot)


def _work(
    task: Callable[[OpenRun], T], copy: bytes, snapshot: bytes, agents: tuple[Descriptor, ...]
) -> tuple[OpenRun, T]:
    run: OpenRun = pickle.loads(copy)
    run.policy = policy_of(snapshot, agents)
    return run, task(run)
