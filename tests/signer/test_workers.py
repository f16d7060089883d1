"""Large reports, which workers record."""

import asyncio
import os
import signal
import sys
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from hushtrail import workers
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests, steps, wire
from hushtrail.signer import jobs, service
from tests.support.local import password, secret, types
from tests.support.sandbox import children_of, eventually, has_ended

FILLER = "an ordinary line\n" * (workers.WORTH_A_START // 16)
ASKS = "extends: default\nrules: [{id: mine, decision: ask, tool: Deploy}]\n"


class Gate:
    """The real workers, shared by these tests. It can keep their results back."""

    def __init__(self, pool):
        self.pool, self.is_open, self.jobs, self.kept = pool, True, [], []

    def should_take(self, size):
        return size >= workers.WORTH_A_START

    def submit(self, *job):
        self.jobs.append(done := self.pool.submit(*job))
        if self.is_open:
            return done
        self.kept.append((done, late := Future()))
        return late

    def open(self):
        self.is_open = True
        for done, late in self.kept:
            late.set_result(done.result())

    def close(self):
        pass


@pytest.fixture(scope="module")
def pool():
    pool = workers.Workers(2)
    yield pool
    pool.close()


@pytest.fixture
def gate(local, pool, monkeypatch):
    gate = Gate(pool)
    monkeypatch.setattr(service, "Workers", lambda _: gate)
    local.restart()
    yield gate
    assert gate.jobs
    for job in gate.jobs:
        job.result()  # none fell back on the signer's own thread


def large(run, text=""):
    return requests.Report(run.id, [steps.Observe(f"{text}\n{FILLER}", "web", True)])


def command(run, text):
    return requests.Report(run.id, [steps.Decide(steps.ToolUse("c9", "Bash", {"command": text}))])


def send(local, request, ticket=None):
    """Send a request as a client does, and let the signer do all that it can for now."""
    ticket = ticket or wire.Ticket(os.urandom(16))
    ticket, request = wire.decode_request(wire.encode_request(ticket, request))
    task = local.loop.create_task(local.signer.call(local.caller, request, ticket))
    for _ in range(5):
        local.loop.run_until_complete(asyncio.sleep(0))
    return task


def test_a_worker_records_what_the_signers_thread_would(local, gate):
    def record(filler):
        run, named, custom = (
            local.run(ASKS + "scrub: {patterns: {acme: 'acme-[0-9]+'}}"),
            password(),
            "acme-4711",
        )
        call = steps.ToolUse("c1", "Write", {"file_path": "a.py", "content": filler + custom})
        reported = [
            steps.Prompt("Do not change setup.py"),
            steps.Decide(call),
            steps.Complete("c1", "ok", f"DB_PASSWORD={named}\n{filler}"),
            steps.Message(f"It is {named}"),
            steps.Exchange("p", "api", "test", {"q": named}, {"a": "b"}),
            steps.Decide(steps.ToolUse("c2", "Bash", {"command": "rm setup.py"})),
            steps.End(),
        ]
        verdict = local.call(requests.Report(run.id, reported, str(local.box.project)))
        assert verdict.decision == "ask" and verdict.approval_id
        written = local.everything(run.id)
        assert named not in written and custom not in written
        assert local.verify(run.id).exit_code == 0
        return [
            (e["type"], e["data"].get("redaction", {}).get("rules")) for e in local.events(run.id)
        ]

    assert record(FILLER) == record("")


def test_the_shield_too_has_a_worker_read_a_large_result(local, gate):
    run, named = local.run(), password()
    passage = requests.Passage(f"DB_PASSWORD={named}\n{FILLER}")
    [shielded] = local.call(requests.Withhold(run.id, [passage]))
    [(marker_id, written)] = shielded.written
    assert written == named and named not in shielded.value
    local.call(requests.Report(run.id, [steps.Withheld("result", [marker_id])]))
    assert local.events(run.id, "secret.withheld") and named not in local.everything(run.id)


def test_a_large_call_can_be_held_and_approved(local, gate):
    run = local.run(ASKS)
    verdict = run.decide("c1", "Deploy", {"notes": FILLER})
    local.call(requests.AnswerApproval(verdict.approval_id, approve=True))
    assert run.wait(verdict).decision == "allow"
    run.close()
    assert local.verify(run.id).exit_code == 0


def test_other_runs_go_on_and_its_own_waits_and_knows_the_secret(local, gate):
    run, other, named = local.run(), local.run(), password()
    gate.is_open = False
    first = send(local, large(run, f"DB_PASSWORD={named}"))
    second = send(local, command(run, f"login {named}"))
    assert other.decide("c1", "Bash", {"command": "hushtrail uninstall"}).decision == "deny"
    assert not (first.done() or second.done())
    gate.open()
    local.loop.run_until_complete(second)
    assert types(local.events(run.id))[1:] == ["input.observed", "tool.call", "policy.decision"]
    assert named not in local.everything(run.id)


def test_a_retry_beside_its_original_is_recorded_once(local, gate):
    run = local.run()
    gate.is_open = False
    sent = [send(local, large(run), wire.Ticket(b"id", retry)) for retry in (False, True)]
    gate.open()
    local.loop.run_until_complete(asyncio.gather(*sent))
    assert len(local.events(run.id, "input.observed")) == len(gate.jobs) == 1


def test_content_that_was_at_a_worker_during_an_erasure_is_not_kept(local, gate):
    run = local.run()
    gate.is_open = False
    sent = send(local, large(run))
    local.erase(run.id)
    gate.open()
    local.loop.run_until_complete(sent)
    record = local.records(run.id)[1]
    assert len(gate.jobs) == 2 and local.reveal(record)
    assert local.do(lambda dispatcher: dispatcher.storage.store.item(record["seq"])) is None


def test_a_resumed_session_first_gets_what_is_at_a_worker(local, gate):
    run = SimpleNamespace(id=local.call(requests.Start("test", session="s")).run_id)
    gate.is_open = False
    sent = [send(local, large(run)), send(local, requests.Start("test", session="s", resumed=True))]
    gate.open()
    local.loop.run_until_complete(asyncio.gather(*sent))
    assert types(local.events(run.id))[1:] == ["input.observed", "run.final"]


def test_a_killed_worker_loses_nothing(local, gate):
    run, token = local.run(), secret()
    sent = send(local, large(run, token))
    for pid in eventually(lambda: gate.pool.pids):
        os.kill(pid, signal.SIGKILL)
    local.loop.run_until_complete(sent)
    run.close()
    assert len(local.events(run.id, "input.observed")) == 1
    assert token not in local.everything(run.id) and local.verify(run.id).exit_code == 0


@pytest.mark.parametrize("failure", [workers.NoWorker(), HushtrailError("", jobs.OUTDATED)])
def test_a_report_that_is_done_again_is_paid_for_once(local, gate, failure):
    local.restart("limits: {events_per_s: 0.001, burst: 3}")
    run = local.run()
    gate.is_open = False
    sent = send(local, large(run))
    gate.is_open = True
    gate.kept.pop()[1].set_exception(failure)
    local.loop.run_until_complete(sent)
    local.call(command(run, "ls"))
    with pytest.raises(HushtrailError, match="over its limit"):
        local.call(large(run))


def test_without_workers_the_signer_does_the_work_itself(local, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    run, token = local.run(), secret()
    local.call(large(run, token))
    assert local.events(run.id, "input.observed") and token not in local.everything(run.id)


def test_middling_content_starts_a_worker_only_when_much_of_it_comes():
    pool = workers.Workers(1)
    assert [pool.should_take(200_000) for _ in range(3)] == [False, False, True]
    assert not pool.should_take(1000) and not pool.pids


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_start_late_and_end_with_a_killed_signer(box):
    token, call = secret(), {"tool_name": "Bash", "tool_use_id": "c1", "tool_input": {}}
    box.cli("setup", "--agent", "claude-code")
    box.hook(box.claude("UserPromptSubmit", prompt="hello"))
    pid = box.json("status")[0]["pid"]
    assert not children_of(pid)
    box.hook(box.claude("PostToolUse", **call, tool_response={"stdout": f"{token}\n{FILLER}"}))
    assert box.events(of="tool.result")[0]["redaction"]["count"] == 1
    started = children_of(pid)
    assert started and token.encode() not in box.written()
    box.kill_signer()
    eventually(lambda: all(map(has_ended, started)))
