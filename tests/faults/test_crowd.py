"""Callers and a signer that stall, and many callers at once."""

import os
import signal
from contextlib import ExitStack, closing

from hushtrail.client import control
from hushtrail.protocol import requests, steps, wire
from hushtrail.transport import link
from tests.faults.support import check_accounted_for, complaint_of, play, start_call
from tests.support.lengths import IS_LONG, long_only

HOOKS = 200 if IS_LONG else 24


def test_hooks_that_all_come_at_once_share_one_signer_and_one_run(alone):
    hooks = {f"c{number}": start_call(alone, f"c{number}") for number in range(HOOKS)}
    complaints = {call_id: complaint_of(hook) for call_id, hook in hooks.items()}
    check_accounted_for(alone, complaints)
    assert not any(complaints.values())
    assert len(alone.run_ids()) == 1


def test_a_client_that_stalls_mid_message_holds_up_nobody_and_records_nothing(alone):
    run_id = alone.reader.call(requests.Start("slow")).run_id
    request = requests.Report(run_id, [steps.Prompt("once")])
    greeting = link.frame(link.pack(link.CLIENT_GREETING))
    message = greeting + link.frame(wire.encode_request(wire.Ticket(b"1"), request))
    with ExitStack() as opened:
        for cut in range(len(message)):
            stalled = opened.enter_context(closing(link.connect(str(alone.box.home.root), "", 30)))
            stalled.socket.sendall(message[:cut])
        complaints = play(alone, "meanwhile")
        assert complaints == {"meanwhile": ""}
        assert alone.reader.events(run_id, "user.prompt") == []
        stalled.socket.sendall(message[-1:])  # the last one wakes up; the others hang up
        assert stalled.receive() == b""
        wire.decode_answer(request, stalled.receive())
    alone.reader.call(requests.Report(run_id, [steps.End()]))
    assert len(alone.reader.events(run_id, "user.prompt")) == 1
    check_accounted_for(alone, complaints)


@long_only
def test_a_signer_that_hangs_is_given_up_on(alone):
    complaints = play(alone, "before")
    pid = control.status(alone.box.home).pid
    os.kill(pid, signal.SIGSTOP)
    try:
        complaints |= play(alone, "during")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "did not answer" in complaints["during"]
    check_accounted_for(alone, complaints | play(alone, "after"))
