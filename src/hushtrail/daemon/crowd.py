"""Keep one user's connections from using up the signer that all users share."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field

from hushtrail.transport.link import MAX_FRAME

MAX_CONNECTIONS_EACH = 256
MAX_BYTES_EACH = 4 * MAX_FRAME


@dataclass(eq=False)
class Seat:
    """What one connection costs."""

    owner: Hashable  # a uid, a remote identity or an address
    drop: Callable[[], object]
    size: int = 0  # of its largest frame, which may still be in memory
    waiting_since: float | None = field(default_factory=time.monotonic)  # None while it is served


class Crowd:
    """Room is made by dropping connections that keep the signer waiting. Callers try again."""

    def __init__(self, max_connections: int) -> None:
        self._max_connections = max_connections
        self._seats: dict[Hashable, set[Seat]] = defaultdict(set)
        self._count = 0

    def enter(self, seat: Seat) -> None:
        """The newcomer is itself dropped if all the others are being served."""
        own = self._seats[seat.owner]
        own.add(seat)
        self._count += 1
        if len(own) > MAX_CONNECTIONS_EACH:
            self._drop(_longest_waiting(own) or seat)
        elif self._count > self._max_connections:
            self._drop(_longest_waiting(max(self._seats.values(), key=len)) or seat)

    def expect(self, seat: Seat, size: int) -> None:
        """Make room for a frame, among the same user's connections."""
        own = self._seats.get(seat.owner, set())
        if size > seat.size:
            seat.size = size
            while seat in own and sum(each.size for each in own) > MAX_BYTES_EACH:
                waiting = [s for s in own if s.waiting_since is not None and s is not seat]
                self._drop(max(waiting, key=lambda each: each.size, default=seat))

    def leave(self, seat: Seat) -> None:
        own = self._seats.get(seat.owner, set())
        if seat in own:
            own.remove(seat)
            self._count -= 1
            if not own:
                del self._seats[seat.owner]

    def _drop(self, seat: Seat) -> None:
        self.leave(seat)
        seat.drop()


def _longest_waiting(seats: Collection[Seat]) -> Seat | None:
    waiting = (seat for seat in seats if seat.waiting_since is not None)
    return min(waiting, key=lambda seat: seat.waiting_since or 0, default=None)
