"""Join the relay, which sees a turn end, to the search's sender. Neither may import the other."""

from pathlib import Path

from hushtrail.daemon.connection import own_uid
from hushtrail.home.layout import Home
from hushtrail.relay.hook import Hook
from hushtrail.relay.tracing import TurnEnds
from hushtrail.search.turn_queue import queue_turn_end, wants_turn_end


def turn_ends(hook: Hook, uid: int) -> TurnEnds | None:
    """None for another user's hook: their router and its key are in a home that is not ours."""
    if uid != own_uid() or not hook.hushtrail_home:
        return None
    home = Home(Path(hook.hushtrail_home))
    return TurnEnds(
        lambda: wants_turn_end(home, hook.trace),
        lambda turn: queue_turn_end(home, turn, hook.trace),
    )
