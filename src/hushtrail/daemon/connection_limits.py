"""Keep one user's connections from using up the signer that all users share."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field

from hushtrail.transport.link import MAX_FRAME

MAX_CONNECTIONS_EACH = 256
MAX_BYTES_EACH = 4 * MAX_FRAME


@dataclass(eq=False)
class Slot:
    """What one connection costs."""

    owner: Hashable  # a uid, a remote identity or an address
    drop: Callable[[], object]
    size: int = 0  # of its largest frame, which may still be in memory
    waiting_since: float | None = field(default_factory=time.monotonic)  # None while it is served


class ConnectionLimits:
    """Room is made by dropping connections that keep the signer waiting. Callers try again."""

    def __init__(self, max_connections: int) -> None:
        self._max_connections = max_connections
        self._slots: dict[Hashable, set[Slot]] = defaultdict(set)
        self._count = 0

    def enter(self, slot: Slot) -> None:
        """The newcomer is itself dropped if all the others are being served."""
        own = self._slots[slot.owner]
        own.add(slot)
        self._count += 1
        if len(own) > MAX_CONNECTIONS_EACH:
            self._drop(_longest_waiting(own) or slot)
        elif self._count > self._max_connections:
            self._drop(_longest_waiting(max(self._slots.values(), key=len)) or slot)

    def expect(self, slot: Slot, size: int) -> None:
        """Make room for a frame, among the same user's connections."""
        own = self._slots.get(slot.owner, set())
        if size > slot.size:
            slot.size = size
            while slot in own and sum(each.size for each in own) > MAX_BYTES_EACH:
                waiting = [s for s in own if s.waiting_since is not None and s is not slot]
                self._drop(max(waiting, key=lambda each: each.size, default=slot))

    def leave(self, slot: Slot) -> None:
        own = self._slots.get(slot.owner, set())
        if slot in own:
            own.remove(slot)
            self._count -= 1
            if not own:
                del self._slots[slot.owner]

    def _drop(self, slot: Slot) -> None:
        self.leave(slot)
        slot.drop()


def _longest_waiting(slots: Collection[Slot]) -> Slot | None:
    waiting = (slot for slot in slots if slot.waiting_since is not None)
    return min(waiting, key=lambda slot: slot.waiting_since or 0, default=None)
