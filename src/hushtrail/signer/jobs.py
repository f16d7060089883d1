"""Record a large report in a worker: a copy of its run goes there, and comes back with its writes.

A worker keeps nothing between jobs, so any worker can take any job, or take one again.
"""

import functools
import pickle
from concurrent.futures import Future
from typing import Any, NamedTuple

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.policy import Policy
from hushtrail.protocol import steps, wire
from hushtrail.protocol.requests import Report, Verdict
from hushtrail.signer import constraints, recall, recording
from hushtrail.signer.run import OpenRun
from hushtrail.workers import WORTH_A_START, NoWorker, Workers

OUTDATED = "outdated"  # the code of the error that has a job done again

_VALUE_BYTES = 32  # what a value costs apart from its text
_NEED_THE_STORE = (steps.Finding, steps.End)


class Done(NamedTuple):
    run: OpenRun
    verdict: Verdict | None
    left: list[steps.AnyStep]  # for the signer's own thread


class Job:
    def __init__(self, run: OpenRun, context: recording.Context) -> None:
        self.run = run
        self.context = context
        recall.forgotten(run)  # read now what recording would read from the store
        self._basis = _basis(run)
        self._copy = pickle.dumps(run, pickle.HIGHEST_PROTOCOL)

    def submit(
        self, workers: Workers, report: Report, agents: tuple[Descriptor, ...]
    ) -> Future[Done]:
        policy = self.run.policy.snapshot, agents
        return workers.submit(_record, self._copy, policy, report, self.context)

    def is_outdated(self) -> bool:
        """Reports wait their turn, but an erasure, an approval or a gap does not."""
        return _basis(self.run) != self._basis


def _basis(run: OpenRun) -> object:
    return run.next_seq, run.keys, run.policy_error, run.policy_files, dict(constraints.names(run))


def size_of(report: Report) -> int:
    """About how many bytes it has, counted no further than matters."""
    if isinstance(report, wire.PackedReport):
        return len(report.body)
    size = len(report.learn)
    pending: list[Any] = [*report.steps]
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


_policy = functools.lru_cache(8)(Policy.from_snapshot)


def _record(
    copy: bytes,
    policy: tuple[bytes, tuple[Descriptor, ...]],
    report: Report,
    context: recording.Context,
) -> Done:
    run: OpenRun = pickle.loads(copy)
    run.policy, run.unwritten = _policy(*policy), []
    report, verdict = wire.unpacked(report), None
    recording.begin(run, report)
    for index, step in enumerate(report.steps):
        # What follows a call that is held may cite its request, which is yet to be made.
        if isinstance(step, _NEED_THE_STORE) or (verdict and verdict.decision == "ask"):
            return Done(run, verdict, report.steps[index:])
        try:
            verdict = recording.record(run, step, context) or verdict
        except HushtrailError:
            raise NoWorker from None  # the signer's thread meets it again, and records it
    return Done(run, verdict, [])
