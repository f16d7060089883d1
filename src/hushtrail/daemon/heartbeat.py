"""Keep a hook from giving up while workers are at its event, or at what its run sent before."""

import asyncio

from hushtrail.relay.hook import Hook
from hushtrail.workers import Workers

_SECONDS = 3
_BEATS = 14  # so that the hook gives up, and notes the gap, before an agent gives up on the hook


class Heartbeat:
    def __init__(self, hook: Hook, workers: Workers) -> None:
        self._hook = hook
        self._workers = workers

    def __enter__(self) -> None:
        self._wait(_BEATS)

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    def _wait(self, beats: int) -> None:
        self._timer = asyncio.get_running_loop().call_later(_SECONDS, self._beat, beats - 1)

    def _beat(self, left: int) -> None:
        if self._workers.is_busy:
            self._hook.say_busy()
        if left:
            self._wait(left)
