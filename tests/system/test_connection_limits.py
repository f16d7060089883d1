"""One user's idle connections and stalled frames cost the others nothing."""

import os

import pytest

from hushtrail.daemon.connection_limits import MAX_CONNECTIONS_EACH, ConnectionLimits, Slot
from hushtrail.transport.link import MAX_FRAME
from tests.system.machine import PYTHON, SOCKET, call

HOLD = """
import socket, sys
from hushtrail.transport import link
held = []
for _ in range({count}):
    held.append(connection := socket.socket(socket.AF_UNIX))
    connection.connect({socket!r})
    try:
        connection.sendall({sent})
    except ConnectionError:
        pass
print(flush=True)
sys.stdin.read()
"""
GREETING = "link.frame(link.pack(link.CLIENT_GREETING))"
STALLED = f"{GREETING} + link.MAX_FRAME.to_bytes(4) + bytes(1000)"


@pytest.mark.parametrize(("sent", "kept"), [("b''", 256), (GREETING, 256), (STALLED, 4)])
def test_everyone_is_still_served(machine, sent, kept):
    files = f"/proc/{machine.signer.pid}/fd"
    before = len(os.listdir(files))
    holder = machine.start("bob", PYTHON, "-c", HOLD.format(count=900, socket=SOCKET, sent=sent))
    assert holder.stdout.readline() == b"\n"
    assert machine.hook("alice", call("crowded")) == machine.hook("bob", call("crowded")) == "allow"
    assert len(os.listdir(files)) <= before + kept + 4
    holder.kill()


def seated(limits, uid, dropped, *, busy=False):
    slot = Slot(uid, lambda: dropped.append(slot))
    limits.enter(slot)
    if busy:
        slot.waiting_since = None
    return slot


def test_a_connection_that_is_being_served_is_never_dropped():
    limits, dropped = ConnectionLimits(1000), []
    slots = [seated(limits, 1, dropped, busy=True) for _ in range(MAX_CONNECTIONS_EACH + 1)]
    assert dropped == slots[-1:]
    for slot in slots[:5]:
        limits.expect(slot, MAX_FRAME)
    assert dropped == [slots[-1], slots[4]]


def test_when_all_slots_are_taken_the_user_with_the_most_gives_one_up():
    limits, dropped = ConnectionLimits(4), []
    slots = [seated(limits, uid, dropped) for uid in (1, 2, 2, 2, 3)]
    assert dropped == [slots[1]]
