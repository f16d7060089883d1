"""One user's idle connections and stalled frames cost the others nothing."""

import os

import pytest

from hushtrail.daemon.crowd import MAX_CONNECTIONS_EACH, Crowd, Seat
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


def seated(crowd, uid, dropped, *, busy=False):
    seat = Seat(uid, lambda: dropped.append(seat))
    crowd.enter(seat)
    if busy:
        seat.waiting_since = None
    return seat


def test_a_connection_that_is_being_served_is_never_dropped():
    crowd, dropped = Crowd(1000), []
    seats = [seated(crowd, 1, dropped, busy=True) for _ in range(MAX_CONNECTIONS_EACH + 1)]
    assert dropped == seats[-1:]
    for seat in seats[:5]:
        crowd.expect(seat, MAX_FRAME)
    assert dropped == [seats[-1], seats[4]]


def test_when_all_seats_are_taken_the_user_with_the_most_gives_one_up():
    crowd, dropped = Crowd(4), []
    seats = [seated(crowd, uid, dropped) for uid in (1, 2, 2, 2, 3)]
    assert dropped == [seats[1]]
