"""The process that signs and commits for a signer with many callers."""

import asyncio
import os
import shutil
import signal
import sys
from unittest.mock import Mock

import pytest

from hushtrail.db.database import StorageError
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests, steps
from hushtrail.signer import backlog, chain, scribe, scribe_link
from hushtrail.store.head import LatestHead
from hushtrail.vault.keyring import Keyring
from tests.support.load import needs_a_scribe
from tests.support.local import password, types
from tests.support.sandbox import children_of, eventually, has_ended

pytestmark = needs_a_scribe


class Crowd:
    """Runs that report in the same turn of the loop, to a signer whose scribe is ready."""

    def __init__(self, local):
        self.local, self.runs, self.said = local, [local.run() for _ in range(3)], 0
        others = children_of(os.getpid(), scribe.__name__)
        eventually(lambda: self.finish(self.send()) and self.is_at_scribe)
        [self.pid] = set(children_of(os.getpid(), scribe.__name__)) - set(others)

    def send(self, text="hello"):
        """Each run's next report, as far as the signer can take it without the scribe."""
        self.said += 1
        sent = [self.start(requests.Report(run.id, [steps.Message(text)])) for run in self.runs]
        self.turn()
        self.is_at_scribe = not any(task.done() for task in sent)
        return sent

    def send_to_a_stopped_scribe(self):
        os.kill(self.pid, signal.SIGSTOP)
        sent = self.send()
        assert self.is_at_scribe
        return sent

    def start(self, request):
        return self.local.loop.create_task(self.local.signer.call(self.local.caller, request))

    def turn(self):
        for _ in range(3):
            self.local.loop.call_soon(self.local.loop.stop)
            self.local.loop.run_forever()

    def finish(self, tasks):
        return self.local.loop.run_until_complete(asyncio.wait_for(asyncio.gather(*tasks), 30))

    def check(self):
        for run in self.runs:
            assert len(self.local.events(run.id, "model.message")) == self.said
            run.close()
        assert self.local.verify(*(run.id for run in self.runs)).exit_code == 0
        self.local.box.cli("verify", "--ledger", "--deep")


@pytest.fixture
def crowd(local):
    return Crowd(local)


def test_its_records_are_those_that_the_signer_would_write(crowd, local):
    named = password()
    crowd.finish(crowd.send(f"DB_PASSWORD={named}"))
    while local.call(requests.LogSize()) <= chain._CHECKPOINT_EVERY:
        crowd.finish(crowd.send(f"It is {named}"))
    assert LatestHead.read(local.home.latest_head).size == local.call(requests.LogSize())
    notes = local.do(lambda dispatcher: list(dispatcher.storage.store.checkpoints()))
    assert [note.split("\n")[1] for note in notes] == [str(chain._CHECKPOINT_EVERY)]
    assert local.get(crowd.runs[0].id, crowd.said)[0]["content"] == "It is [REDACTED:learned]"
    crowd.check()
    assert named not in local.everything(*(run.id for run in crowd.runs))


def test_nobody_is_answered_before_its_commit_and_later_reports_wait_for_theirs(crowd):
    first = crowd.send_to_a_stopped_scribe()
    second = crowd.send()
    assert not any(task.done() for task in first + second)
    os.kill(crowd.pid, signal.SIGCONT)
    crowd.finish(first + second)
    crowd.check()


def test_a_read_sees_what_is_at_the_scribe_and_what_waits_behind_it(crowd):
    sent = crowd.send_to_a_stopped_scribe() + crowd.send()
    os.kill(crowd.pid, signal.SIGCONT)
    *_, lines = crowd.finish([*sent, crowd.start(requests.ReadRun(crowd.runs[0].id, 0))])
    assert len(lines) == 1 + crowd.said
    crowd.check()


def test_the_key_can_change_between_and_during_its_commits(crowd):
    sent = crowd.send_to_a_stopped_scribe() + crowd.send()
    os.kill(crowd.pid, signal.SIGCONT)
    crowd.finish([*sent, crowd.start(requests.RotateKey())])
    sent = crowd.send_to_a_stopped_scribe()
    os.kill(crowd.pid, signal.SIGCONT)
    crowd.finish(sent)
    crowd.check()


def test_it_goes_on_after_an_erasure_has_shrunk_the_store(crowd, local):
    with local.run() as large:
        large.message(os.urandom(200_000).hex())
    crowd.finish(crowd.send())
    local.erase(large.id)
    crowd.finish(crowd.send())
    assert not has_ended(crowd.pid)
    crowd.check()


@pytest.mark.parametrize("moment", ["idle", "before its commit", "after its commit"])
def test_a_killed_scribe_loses_and_doubles_nothing(crowd, local, moment):
    named = password()
    crowd.finish(crowd.send(f"DB_PASSWORD={named}"))
    sent = [] if moment == "idle" else crowd.send_to_a_stopped_scribe() + crowd.send()
    if moment == "after its commit":
        link = local.signer._commits.latest.storage.ledger.backlog._scribe
        os.kill(crowd.pid, signal.SIGCONT)
        link._pipe.receive()  # the answer is lost with it
    os.kill(crowd.pid, signal.SIGKILL)
    crowd.finish(sent + crowd.send(f"It is {named}"))
    crowd.check()
    assert named not in local.everything(*(run.id for run in crowd.runs))


def test_nothing_is_acknowledged_into_a_store_that_was_deleted_under_it(crowd, local):
    sent = crowd.send_to_a_stopped_scribe()
    shutil.rmtree(local.home.store.parent)
    os.kill(crowd.pid, signal.SIGCONT)
    outcomes = local.loop.run_until_complete(asyncio.gather(*sent, return_exceptions=True))
    assert [fault.code for fault in outcomes] == ["not_found"] * 3
    assert has_ended(crowd.pid) and "capture.gap" in types(local.events("hushtrail/signer"))


@pytest.mark.parametrize("size", [1, 100_000])  # the second is more than the pipe holds
def test_one_that_hangs_is_given_up_on(local, monkeypatch, size):
    monkeypatch.setattr(scribe_link, "_PATIENCE_SECONDS", 1)
    crowd = Crowd(local)
    os.kill(crowd.pid, signal.SIGSTOP)
    crowd.finish([*crowd.send(os.urandom(size).hex()), crowd.start(requests.Status())])
    assert has_ended(crowd.pid)
    crowd.check()


def test_another_requests_failure_does_not_fail_what_it_has_committed(crowd, local, monkeypatch):
    def full(*_):
        monkeypatch.undo()
        raise StorageError("the keyring", "disk is full")

    sent = crowd.send_to_a_stopped_scribe()
    os.kill(crowd.pid, signal.SIGCONT)
    monkeypatch.setattr(Keyring, "provide", full)
    with pytest.raises(HushtrailError, match="disk is full"):
        crowd.finish([crowd.start(requests.Start("test"))])
    crowd.finish(sent)
    crowd.check()


def test_a_group_that_cannot_be_handed_over_is_answered(crowd, monkeypatch):
    monkeypatch.setattr(scribe, "encode", Mock(side_effect=MemoryError))
    for task in crowd.send():
        with pytest.raises(HushtrailError, match="MemoryError"):
            crowd.finish([task])
    crowd.said -= 1
    crowd.check()


def test_it_ends_when_idle(crowd, local, monkeypatch):
    monkeypatch.setattr(backlog, "_IDLE_SECONDS", 0)
    local.loop.run_until_complete(local.signer.end_what_is_overdue())
    assert has_ended(crowd.pid)
    crowd.finish(crowd.send())
    crowd.check()


def test_where_none_can_start_the_signer_commits_by_itself(local, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    runs = [local.run() for _ in range(2)]

    async def together():
        reports = (requests.Report(run.id, [steps.Message("hello")]) for run in runs)
        await asyncio.gather(*(local.signer.call(local.caller, report) for report in reports))

    for _ in range(20):
        local.loop.run_until_complete(together())
    assert [len(local.events(run.id, "model.message")) for run in runs] == [20, 20]
