"""Who can reach the daemon, over a Unix socket and over loopback TCP."""

import os
import socket
import time
from contextlib import closing

import pytest

from hushtrail import Client, HushtrailError
from hushtrail.protocol import requests, steps, wire
from hushtrail.transport import link
from tests.support.programs import absent
from tests.support.session import DENIED, decision_of

NOBODY = 65534


def test_tcp_serves_hooks_and_clients_but_not_a_wrong_token(alone):
    alone.box.configure("transport: tcp")
    assert decision_of(alone.pre("c1", "Bash", {"command": DENIED})) == "deny"
    token_file = alone.box.home.run / link.TOKEN_FILE
    assert token_file.stat().st_mode & 0o777 == 0o600
    assert not (alone.box.home.run / link.SOCKET_FILE).exists()
    with socket.create_connection(("127.0.0.1", int(token_file.read_text().split()[0]))) as wrong:
        wrong.sendall(link.frame(b"0" * 64))
        assert wrong.recv(1) == b""
    alone.box.kill_signer()
    alone.end()
    assert alone.outcomes() == [("c1", "denied")]


def test_a_damaged_token_file_does_not_keep_the_signer_down(box):
    box.configure("transport: tcp")
    (box.home.run / link.TOKEN_FILE).write_bytes(b"")
    box.cli("up")


def test_another_user_is_refused_even_if_the_socket_is_opened_to_them(box):
    if os.geteuid():
        absent("only root can act as another user")
    box.cli("up")
    box.home.run.chmod(0o711)
    (box.home.run / link.SOCKET_FILE).chmod(0o666)
    os.chdir(box.home.run)
    os.seteuid(NOBODY)
    try:
        connection = link.connect("", link.SOCKET_FILE, 10)
    finally:
        os.seteuid(0)
    connection.send(link.pack(link.CLIENT_GREETING))
    assert b"only the user" in connection.receive()
    connection.close()


def test_hushtrail_signer_names_a_signer_elsewhere(box, monkeypatch):
    box.cli("up")
    monkeypatch.setenv("HUSHTRAIL_HOME", str(box.folder / "other"))
    monkeypatch.setenv("HUSHTRAIL_SIGNER", str(box.home.run / link.SOCKET_FILE))
    with Client() as client, client.run("far") as run:
        assert box.json("runs")[0]["run_id"] == run.id
    monkeypatch.setenv("HUSHTRAIL_SIGNER", str(box.folder / "absent.sock"))
    with pytest.raises(HushtrailError, match="HUSHTRAIL_SIGNER"):
        Client().run("far")
    assert not (box.folder / "other").exists()


def test_a_broken_request_gets_an_error_and_the_daemon_goes_on(box, reader):
    assert reader.call(requests.LogSize()) == 0
    connection = link.connect(str(box.home.root), "", 10)
    connection.send(link.pack(link.CLIENT_GREETING), b"not a request")
    assert connection.receive() == b"" and b"bad_request" in connection.receive()
    connection.close()
    assert reader.call(requests.LogSize()) == 0


def connected(box):
    connection = link.connect(str(box.home.root), "", 30)
    connection.send(link.pack(link.CLIENT_GREETING))
    assert connection.receive() == b""
    return connection


def deciding(run_id, number):
    call = steps.ToolUse(
        f"c{number}", "Bash", {"command": "ls " + "a" * 20_000 * (number % 3 == 2)}
    )
    return requests.Report(run_id, [steps.Decide(call)])


def test_requests_that_do_not_wait_for_answers_are_answered_in_order(box, reader):
    run_id = reader.call(requests.Start("eager")).run_id
    reports = [deciding(run_id, number) for number in range(60)]
    with closing(connected(box)) as connection:
        for number, report in enumerate(reports):
            connection.send(wire.encode_request(wire.Ticket(b"%d" % number), report))
            time.sleep(number % 5 / 5000)  # so that frames come alone, and together
        answered = [wire.decode_answer(report, connection.receive()).call_id for report in reports]
    recorded = [call["call_id"] for call in reader.events(run_id, "tool.call")]
    assert answered == recorded == [f"c{number}" for number in range(60)]


def test_a_client_that_has_no_more_to_send_still_gets_its_answer(box, reader):
    report = deciding(reader.call(requests.Start("brief")).run_id, 0)
    with closing(connected(box)) as connection:
        connection.send(wire.encode_request(wire.Ticket(b"1"), report))
        connection.socket.shutdown(socket.SHUT_WR)
        assert wire.decode_answer(report, connection.receive()).decision == "allow"
