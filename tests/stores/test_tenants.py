import asyncio

import pytest

from hushtrail.agents import AGENTS
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config
from hushtrail.protocol import requests, steps
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer

EVERY_GRANT = frozenset({"content_read", "content_erase", "runs_read", "approve"})
ACME, GLOBEX = (Caller(None, "ci", False, EVERY_GRANT, name) for name in ("acme", "globex"))
OPERATOR = Caller(0, "root", True, EVERY_GRANT)
SETTINGS = """
content: {retain: true}
tenants:
  slow: {limits: {events_per_s: 0.001, burst: 3}}
  narrow: {limits: {open_runs: 2}}
"""


@pytest.fixture
def call(either):
    either.configure(either.home.config.read_text() + SETTINGS)
    signer = Signer(either.home, load_config(either.home, dev=False), "0", AGENTS)

    def call_as(caller, request):
        return asyncio.run(signer.call(caller, request))

    call_as.logs = lambda: asyncio.run(
        signer.do(lambda dispatcher: [t.checkpoint() for t in dispatcher.logs()])
    )
    yield call_as
    signer.close()


def refusal(call, caller, request):
    with pytest.raises(HushtrailError) as raised:
        call(caller, request)
    return raised.value


def test_tenants_see_nothing_of_each_other(call):
    run_id = call(ACME, requests.Start("tester", session="same")).run_id
    push = steps.ToolUse("c1", "Bash", {"command": "git push --force origin main"})
    held = call(ACME, requests.Report(run_id, [steps.Prompt("ours"), steps.Decide(push)]))
    assert call(ACME, requests.ContentGet(run_id, [1], "why"))[0]["content"] == "ours"

    assert call(GLOBEX, requests.ListRuns()) == call(GLOBEX, requests.ListApprovals()) == []
    assert call(GLOBEX, requests.Find("same")).run is None
    assert call(GLOBEX, requests.Status()).open_runs == 0
    for request in (
        requests.Resolve("last"),
        requests.Resolve("hushtrail/"),
        requests.ReadRun(run_id),
        requests.Report(run_id, [steps.End()]),
        requests.Start("tester", replay_of=run_id),
        requests.ContentGet(run_id, [1], "why"),
        requests.ContentErase(run_id),
        requests.Match(run_id, b"ours"),
        requests.Identify(run_id, []),
        requests.MarkRotated(run_id, (1, 0)),
        requests.PolicySnapshots([run_id]),
        requests.AnswerApproval(held.approval_id, True),
        requests.AwaitApproval(run_id, held.approval_id, 0),
    ):
        error = refusal(call, GLOBEX, request)
        assert error.code == "not_found" and "acme" not in str(error)
    assert refusal(call, OPERATOR, requests.ContentGet(run_id, [1], "why")).code == "forbidden"


def test_each_tenant_has_its_signer_run_and_a_registry_that_hides_its_name(call):
    for tenant in (ACME, GLOBEX):
        run_id = call(tenant, requests.Start("tester")).run_id
        call(tenant, requests.ContentGet(run_id, [0], tenant.tenant))
    for tenant, other in ((ACME, b"globex"), (GLOBEX, b"acme")):
        own = b"".join(line.text for line in call(tenant, requests.ReadRun("hushtrail/signer")))
        assert b"content.accessed" in own and other not in own
    log, *registries = (note.split("\n")[:2] for note in call.logs())
    assert len({origin for origin, _ in registries}) == 2
    for origin, size in registries:
        assert origin.startswith(f"{log[0]}/registry/") and size == "1"
        assert "acme" not in origin and "globex" not in origin


def test_a_tenant_over_its_rate_is_refused_and_others_are_not(call):
    slow = Caller(None, "ci", False, frozenset(), "slow")
    run_id = call(slow, requests.Start("tester")).run_id
    call(slow, requests.Report(run_id, [steps.Prompt("a"), steps.Prompt("b")]))
    error = refusal(call, slow, requests.Report(run_id, [steps.Prompt("c")]))
    assert error.code == "rate_limited" and "0.001 events a second" in str(error)
    call(slow, requests.Report(run_id, [steps.End()]))
    assert call(ACME, requests.Start("tester")).run_id


def test_a_tenant_with_too_many_open_runs_must_end_one(call):
    narrow = Caller(None, "ci", False, frozenset(), "narrow")
    first, _ = (call(narrow, requests.Start("tester")).run_id for _ in range(2))
    assert "limit of 2 open runs" in str(refusal(call, narrow, requests.Start("tester")))
    call(narrow, requests.Report(first, [steps.End()]))
    assert call(narrow, requests.Start("tester")).run_id


def test_a_remote_program_that_falls_silent_in_its_wait_has_gone(call, monkeypatch):
    run_id = call(ACME, requests.Start("tester")).run_id
    push = steps.ToolUse("c1", "Bash", {"command": "git push --force origin main"})
    held = call(ACME, requests.Report(run_id, [steps.Decide(push)]))
    look = requests.AwaitApproval(run_id, held.approval_id, 0)
    assert call(ACME, look).decision == "ask"
    monkeypatch.setattr("hushtrail.signer.approvals._SILENCE_SECONDS", -1)
    assert "given up" in call(ACME, look).reasons[-1]
