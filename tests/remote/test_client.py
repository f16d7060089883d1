"""`Client` and the commands, against a signer on HTTPS."""

import asyncio
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509

import hushtrail
from bench import workload
from hushtrail.client import https
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from tests.remote.company import Authority
from tests.support.session import DENIED


def record(agent="bot", result="fine"):
    with hushtrail.Client() as client, client.run(agent) as run:
        assert run.decide("c1", "Bash", {"command": "ls"}).decision == "allow"
        run.complete("c1", result=result, ok=True)
    return run.id


def refusal(request=None):
    with Channel() as channel, pytest.raises(HushtrailError) as raised:
        channel.call(request or requests.Status())
    return raised.value


def test_a_run_is_recorded_read_exported_and_verified(box, running, use):
    use(running.access(running.token("exporter")) | {"HTTPS_PROXY": "http://127.0.0.1:1"})
    run_id = record()
    assert [run["run_id"] for run in box.json("runs")] == [run_id]
    (box.project / "keys").write_text(box.cli("key").stdout)
    box.cli("export", "last", "-o", "run.trail")
    box.cli("verify", "run.trail", "--key", "keys")
    (status,) = box.json("status")
    assert (status["pid"], status["address"]) == (None, running.address)
    assert running.address in box.cli("up").stdout
    assert not box.home.store.exists()


def test_the_async_client_is_decided_for_too(box, running, use):
    async def decide():
        async with hushtrail.AsyncClient() as client, client.run("bot") as run:
            commands = (DENIED, f"rm -r {box.home.root}", "ls")
            asked = (run.decide(text, "Bash", {"command": text}) for text in commands)
            return [verdict.decision for verdict in await asyncio.gather(*asked)]

    use(running.access(running.token("async")))
    assert asyncio.run(decide()) == ["deny", "deny", "allow"]


def test_tenants_see_nothing_of_each_other(box, running, use):
    use(running.access(running.token("same-name", "north")))
    run_id = record(result="the north's result")
    wanted = requests.ContentGet(run_id, [3], "a test")
    assert refusal(wanted).code == "forbidden"
    use(running.access(running.token("same-name", "south", "content_read", "runs_read")))
    assert [run for run in box.json("runs") if run["origin"] != "signer"] == []
    for request in (wanted, requests.ReadRun(run_id), requests.Report(run_id, [])):
        assert refusal(request).code == "not_found"
    use(running.access(running.token("reviewer", "north", "content_read")))
    with Channel() as channel:
        assert "the north's result" in str(channel.call(wanted))


@pytest.mark.parametrize("wish", [requests.Stop(), requests.Reveal(0), requests.RotateKey()])
def test_no_grant_makes_a_remote_caller_the_keys_owner(running, use, wish):
    grants = ("content_read", "content_erase", "runs_read", "approve")
    use(running.access(running.token("root", "default", *grants)))
    assert refusal(wish).code == "forbidden"
    assert running.ask("GET", "/healthz")[0] == 200


def test_a_revocation_counts_on_an_open_connection(running, use):
    made = running.json("signer", "token", "create", "leaver", "--tenant", "acme")[0]
    use(running.access(made["token"]))
    with Channel() as channel:
        channel.call(requests.Status())
        running.cli("signer", "token", "revoke", made["id"])
        with pytest.raises(HushtrailError, match="revoked") as raised:
            channel.call(requests.Status())
    assert raised.value.code == "unauthorized" and made["token"] not in str(raised.value)


def test_a_certificate_gives_an_identity_a_tenant_and_grants(box, running, use):
    def show(name, *names):
        use(running.access() | {"HUSHTRAIL_SIGNER_CERT": str(running.ca.issue(name, *names))})

    show("one", x509.DNSName("One.Build.test"))
    run_id = record()
    show("two.build.test")
    assert refusal(requests.ReadRun(run_id)).code == "not_found"
    show("auditor")
    assert {run["run_id"]: run["tenant"] for run in box.json("runs")}[run_id] == "acme"
    show("stranger")
    assert "tls.clients" in str(refusal())
    forged = Authority(box.folder, "another-ca").issue("auditor")
    use({"HUSHTRAIL_SIGNER_CERT": str(forged)})
    assert "client certificate" in str(refusal())


def test_a_certificate_expires_on_an_open_connection(running, use):
    use(running.access() | {"HUSHTRAIL_SIGNER_CERT": str(running.ca.issue("auditor", seconds=2))})
    with Channel() as channel:
        channel.call(requests.Status())
        time.sleep(2.1)
        with pytest.raises(HushtrailError, match="expired"):
            channel.call(requests.Status())


def test_an_untrusted_signer_is_sent_nothing(box, running, use):
    before, access = running.calls(), running.access(running.token())
    use(access | {"HUSHTRAIL_SIGNER_CA": str(Authority(box.folder, "another-ca").path)})
    assert "HUSHTRAIL_SIGNER_CA" in str(refusal())
    use(access | {"HUSHTRAIL_SIGNER": f"https://localhost:{running.port}"})
    assert "mismatch" in str(refusal())
    assert running.calls() == before


def test_a_redirect_is_not_followed_nor_an_echo_repeated(use):
    class Mover(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307, self.headers["Authorization"])
            self.send_header("Location", "/moved")
            self.end_headers()
            self.wfile.write(self.headers["Authorization"].encode())

    asked, token = [], os.urandom(16).hex()
    with HTTPServer(("127.0.0.1", 0), Mover) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        use({"HUSHTRAIL_SIGNER": address, "HUSHTRAIL_SIGNER_TOKEN": token})
        message = str(refusal())
        server.shutdown()
    assert asked == ["/v1/call"] and "HTTP 307" in message and token not in message


def test_a_request_whose_answer_is_lost_in_a_restart_is_recorded_once(company, use, monkeypatch):
    def lose_the_answer(connection, body, seconds):
        monkeypatch.setattr(https.Connection, "post", post)
        post(connection, body, seconds)
        company.kill()
        company.launch()
        raise https.Unavailable("closed the connection")

    post = https.Connection.post
    use(company.start().access(company.token()))
    with hushtrail.Client() as client, client.run("bot") as run:
        monkeypatch.setattr(https.Connection, "post", lose_the_answer)
        run.prompt("once")
    assert len(company.events(of="user.prompt")) == 1


def test_an_import_waits_for_the_tenants_limit(box, company, use):
    company.set_up("limits: {events_per_s: 150, burst: 1}")
    use(company.start().access(company.token()))
    workload.write_transcript(box.project / "past.jsonl", 0.25)  # more than one batch
    box.cli("import", "--agent", "claude-code", "past.jsonl")
    (run,) = box.json("runs")
    assert run["ended"] and run["records"] > 256
    assert any('status="429"' in name for name in company.metrics())
