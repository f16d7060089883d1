"""Processes that run plain functions, for work that would hold up this one.

They are started when needed and never forked. All goes through pipes, so nothing reaches disk, and
a worker ends when its pipe closes, however this process ended.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from hushtrail.errors import HushtrailError

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
WORTH_A_START = 512 * 1024  # bytes of content that can take as long as a worker needs to start

_WORTH_THE_TRIP = 64 * 1024
_KEPT_BYTES_PER_SECOND = 128 * 1024
_IDLE_SECONDS = 30
_ATTEMPTS = 2
_INSTALLED_AT = str(os.stat(__file__).st_mtime_ns)  # after an upgrade a worker would be other code
_RESULT, _ERROR, _FAILURE, _PROGRESS = range(4)


class NoWorker(Exception):
    """No worker could do the job. The caller must do it itself."""


class Workers:
    def __init__(self, limit: int) -> None:
        # A thread for each job, because pickle lets other threads run while it waits for a pipe.
        self._threads = ThreadPoolExecutor(limit)
        self._lock = threading.Lock()
        self._all: set[_Worker] = set()
        self._idle: list[_Worker] = []  # the longest idle first
        self._is_closed = False
        self._load, self._load_at = 0.0, time.monotonic()

    def should_take(self, size: int) -> bool:
        """Content of a middling size starts a worker only if much of it comes in a short time."""
        if size < _WORTH_THE_TRIP:
            return False
        now = time.monotonic()
        drained = (now - self._load_at) * _KEPT_BYTES_PER_SECOND
        self._load, self._load_at = min(max(0, self._load - drained) + size, WORTH_A_START), now
        return bool(self._idle) or self._load == WORTH_A_START

    @property
    def is_busy(self) -> bool:
        return len(self._all) > len(self._idle)

    @property
    def pids(self) -> list[int]:
        with self._lock:
            return [worker.process.pid for worker in self._all]

    def submit(
        self, job: Callable[..., T], *args: object, progress: Callable[[int], None] | None = None
    ) -> Future[T]:
        """Run a job that is safe to run twice. With `progress`, its last argument leads there."""
        return self._threads.submit(self._run, (job, args, progress is not None), progress)

    def _run(self, job: object, progress: Callable[[int], None] | None) -> Any:
        for attempt in range(_ATTEMPTS):
            worker = self._take(is_fresh=attempt > 0)
            try:
                kind, value = worker.run(job, progress)
            except Exception:  # it was killed, or pickle cannot carry the job
                self._end(worker)
                continue
            with self._lock:
                self._idle.append(worker)
            if kind == _RESULT:
                return value
            raise HushtrailError(*value) if kind == _ERROR else NoWorker
        raise NoWorker

    def _take(self, *, is_fresh: bool) -> "_Worker":
        with self._lock:
            if self._is_closed:
                raise HushtrailError("it is stopping.", "stopping")
            if self._idle and not is_fresh:
                return self._idle.pop()
            try:
                self._all.add(worker := _Worker())
            except OSError:
                raise NoWorker from None
            return worker

    def _end(self, worker: "_Worker") -> None:
        with self._lock:
            self._all.discard(worker)
        worker.end()

    def end_idle(self) -> None:
        """Give back the memory of those that have had no job for a while."""
        with self._lock:
            old = [each for each in self._idle if time.monotonic() - each.used_at > _IDLE_SECONDS]
            self._idle = [each for each in self._idle if each not in old]
        for worker in old:
            self._threads.submit(self._end, worker)

    def close(self) -> None:
        with self._lock:
            self._is_closed, workers = True, list(self._all)
        for worker in workers:
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in workers:
            self._end(worker)


def start_module(
    name: str, stdin: int, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Run one of this installation's modules, which first asks `is_same_installation`."""
    isolation = "-I" if sys.flags.isolated else "-P"
    return subprocess.Popen(
        [sys.executable, isolation, "-m", name, _INSTALLED_AT],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,  # a traceback could quote content
        start_new_session=True,  # Ctrl-C is for the process that started it
    )


def collect_seldom() -> None:
    """For a process that nobody waits on: steps make many objects, and hardly a cycle."""
    gc.freeze()
    gc.set_threshold(50_000)


def is_same_installation() -> bool:
    return sys.argv[1:] == [_INSTALLED_AT]


class _Worker:
    def __init__(self) -> None:
        self.process = start_module(__name__, subprocess.PIPE, subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self._jobs, self._answers = self.process.stdin, self.process.stdout
        self.used_at = time.monotonic()

    def run(self, job: object, progress: Callable[[int], None] | None) -> tuple[int, Any]:
        _send(self._jobs, job)
        while True:
            kind, value = pickle.load(self._answers)
            if kind != _PROGRESS or progress is None:
                self.used_at = time.monotonic()
                return kind, value
            progress(value)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._jobs, self._answers):
            with suppress(OSError):
                pipe.close()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _listen(jobs: SimpleQueue[Any]) -> None:
    """On a thread of its own, so that a busy worker too ends with its pipe."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _work(answers: IO[bytes], job: Callable[..., object], args: Any, has_progress: bool) -> None:
    def answer(kind: int, value: object) -> None:
        _send(answers, (kind, value))

    try:
        result = job(*args, partial(answer, _PROGRESS)) if has_progress else job(*args)
    except HushtrailError as error:
        answer(_ERROR, (str(error), error.code))
    except Exception:
        answer(_FAILURE, None)
    else:
        answer(_RESULT, result)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    collect_seldom()
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=[jobs], daemon=True).start()
    try:
        while True:
            _work(answers, *jobs.get())
    finally:
        os._exit(1)


if __name__ == "__main__" and is_same_installation():
    _serve()
