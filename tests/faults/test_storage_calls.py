"""Fail each call to the store's or the keyring's database in turn, lost or stored all the same."""

import itertools
import os
import random
from contextlib import closing, contextmanager

import pytest

from hushtrail import HushtrailError
from hushtrail.db.database import StorageError
from hushtrail.db.postgres import Postgres
from hushtrail.db.sqlite import Sqlite
from hushtrail.protocol import requests, steps
from hushtrail.protocol.wire import Ticket
from hushtrail.signer.older_edits import OlderEdits
from tests.support.lengths import IS_LONG, SEED
from tests.support.local import LocalSigner, commitment, of, types
from tests.support.sandbox import Sandbox

POLICY = "rules: [{id: held, decision: ask, tool: Deploy}]"
RECORDED = [
    *("run.start", "user.prompt", "tool.call", "policy.decision", "approval.requested"),
    *("approval", "approval.used", "tool.result", "capture.gap", "run.final"),
]
SAMPLED = 5  # calls, in the short form


class Failure:
    """Counts the calls, and fails the one with this number."""

    def __init__(self, number=None, stored=False):
        self.number, self.stored, self.calls = number, stored, 0

    def wrap(self, real):
        def call(*args, **options):
            self.calls += 1
            if self.calls - 1 != self.number:
                return real(*args, **options)
            if self.stored:
                real(*args, **options)
            raise StorageError("the database", "injected")

        return call

    @contextmanager
    def injected(self):
        # Sqlite's commit goes through its run.
        ways = [*itertools.product((Sqlite, Postgres), ("run", "insert")), (Postgres, "commit")]
        with pytest.MonkeyPatch.context() as patch:
            for database, name in ways:
                patch.setattr(database, name, self.wrap(getattr(database, name)))
            yield


def twice_if_need_be(work):
    try:
        return work(False)
    except HushtrailError as error:
        assert "injected" in str(error)
        return work(True)


def send(signer, request):
    ticket = os.urandom(16)
    return twice_if_need_be(lambda retry: signer.call(request, Ticket(ticket, retry)))


def record(signer):
    """Start the signer, and make each kind of write, as a client that tries again does."""
    session, now = os.urandom(8).hex(), "2026-03-01T10:00:00.000Z"
    twice_if_need_be(lambda _: signer.restart())
    policy = signer.box.policy(POLICY)["HUSHTRAIL_POLICY"]
    run = send(signer, requests.Start("test", session=session, policy=policy)).run_id
    send(signer, requests.Report(run, [steps.Prompt("once")]))
    held = send(signer, requests.Report(run, [steps.Decide(steps.ToolUse("c1", "Deploy", {}))]))
    try:
        send(signer, requests.AnswerApproval(held.approval_id, approve=True))
    except HushtrailError as error:  # the first attempt was stored, or had destroyed the arguments
        assert error.code == "not_found"
    send(signer, requests.AwaitApproval(run, held.approval_id, 0))
    send(signer, requests.Report(run, [steps.Complete("c1", "ok", "result")]))
    send(signer, requests.RotateKey())
    send(signer, requests.ReportGap("test", session, "signer_unreachable", 1, now, now))
    send(signer, requests.Report(run, [steps.End()]))
    return run


def check(signer, run, runs):
    events = signer.events(run)
    (approval,) = of(events, "approval")
    is_lost = (approval["decision"], approval["channel"]) == ("deny", "abandoned")
    assert types(events) == [kind for kind in RECORDED if not (is_lost and kind == "approval.used")]
    assert len(signer.runs()) == len(signer.own("key.rotated")) == runs
    (item,) = signer.get(run, 1)
    assert commitment(item["salt"], "once") in str(of(events, "user.prompt"))
    report = signer.verify(run)
    assert (report.exit_code, report.problems) == (3, [])


def numbers(calls):
    return range(calls) if IS_LONG else random.Random(SEED).sample(range(calls), SAMPLED)


def test_a_failure_at_any_call_loses_and_doubles_nothing(either):
    signer = LocalSigner(either)
    with closing(signer.loop):
        record(signer)
        with (counting := Failure()).injected():
            record(signer)
        cases = itertools.product(numbers(counting.calls), [False, True])
        for runs, (number, stored) in enumerate(cases, 3):
            print(f"call {number} of {counting.calls}, stored: {stored}")
            with Failure(number, stored).injected():
                run = record(signer)
            check(signer, run, runs)
        signer.stop()
    either.cli("verify", "--ledger", code=3)


@pytest.mark.parametrize("stored", [False, True])
def test_a_rotation_whose_commit_fails_is_done_once(local, stored):
    local.call(requests.RotateKey())
    with (counting := Failure()).injected():
        local.call(requests.RotateKey())
    with Failure(counting.calls - 1, stored).injected():
        key = send(local, requests.RotateKey())
    assert local.home.public_keys.read_text().split()[3:] == [key]


def test_a_failure_while_a_home_is_founded_is_got_over(tmp_path):
    with (counting := Failure()).injected(), started(tmp_path / "counting"):
        pass
    for number, stored in itertools.product(numbers(counting.calls), [False, True]):
        with Failure(number, stored).injected(), started(tmp_path / f"{number}{stored}") as signer:
            run = send(signer, requests.Start("test")).run_id
            send(signer, requests.Report(run, [steps.End()]))
            assert signer.verify(run).exit_code == 0


def test_a_start_that_fails_at_its_last_call_releases_the_store(tmp_path):
    signer = LocalSigner(Sandbox(tmp_path))
    with closing(signer.loop), pytest.MonkeyPatch.context() as patch:
        patch.setattr(OlderEdits, "__init__", Failure(0, stored=True).wrap(OlderEdits.__init__))
        twice_if_need_be(lambda _: signer.restart())
        assert signer.call(requests.Start("test")).run_id
        signer.stop()


@contextmanager
def started(folder):
    signer = LocalSigner(Sandbox(folder))
    with closing(signer.loop):
        twice_if_need_be(lambda _: signer.restart())
        yield signer
        signer.stop()
