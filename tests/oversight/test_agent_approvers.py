"""Several identities, against a signer in this process."""

import asyncio

import pytest

from hushtrail.agents import AGENTS
from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import Incident
from hushtrail.evidence.oversight import Approver
from hushtrail.home.config import load_config
from hushtrail.protocol import requests, steps
from hushtrail.signer import approvals
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer

POLICY = """
rules:
  - {id: deploy.staging, decision: ask, command: deploy staging}
  - {id: deploy.prod, decision: ask, command: deploy prod}
approvals:
  agents: [{identity: "user:reviewer", rules: "*.staging", tools: Bash, budget: 2}]
"""
AGENT, REVIEWER, STRANGER = (
    Caller(uid, name, False, frozenset())
    for uid, name in ((1001, "agent"), (1002, "reviewer"), (1003, "stranger"))
)
PERSON = Caller(1004, "person", False, frozenset({"approve"}))


class Office:
    def __init__(self, box):
        box.configure(f"policy: {box.policy(POLICY)['HUSHTRAIL_POLICY']}")
        self.signer = Signer(box.home, load_config(box.home, dev=False), "0", AGENTS)
        self.run_id = self.call(AGENT, requests.Start("tester")).run_id
        self.calls = 0

    def call(self, caller, request):
        return asyncio.run(self.signer.call(caller, request))

    def ask(self, command):
        self.calls += 1
        use = steps.ToolUse(f"c{self.calls}", "Bash", {"command": command})
        step = steps.Decide(use, can_prompt=True)
        return self.call(AGENT, requests.Report(self.run_id, [step])).approval_id

    def approve(self, caller, approval_id):
        return self.call(caller, requests.AnswerApproval(approval_id, True))

    def export(self, box):
        self.call(AGENT, requests.Report(self.run_id, [steps.End()]))
        self.signer.close()
        box.cli("export", "last", "-o", "run.trail")


@pytest.fixture
def office(box):
    opened = Office(box)
    yield opened
    opened.signer.close()


@pytest.mark.parametrize(
    "caller", [AGENT, STRANGER, Caller(AGENT.uid, "agent", False, frozenset({"approve"}))]
)
def test_neither_a_stranger_nor_the_agent_itself_may_approve(office, caller):
    with pytest.raises(HushtrailError, match="may not answer"):
        office.approve(caller, office.ask("deploy staging"))


def test_a_person_with_the_grant_may(office):
    approval_id = office.ask("deploy prod")
    office.approve(PERSON, approval_id)
    waiting = requests.AwaitApproval(office.run_id, approval_id, 0)
    assert office.call(AGENT, waiting).decision == "allow"


def test_an_agent_sees_only_what_is_in_its_bounds(office):
    office.ask("deploy prod")
    office.ask("deploy staging && deploy prod")
    staging = office.ask("deploy staging")
    (view,) = office.call(REVIEWER, requests.ListApprovals())
    assert (view.id, view.view, view.budget_left, view.cwd) == (staging, "approval_review", 2, None)
    assert office.call(STRANGER, requests.ListApprovals()) == []
    assert len(office.call(PERSON, requests.ListApprovals())) == 3


def test_an_agent_approves_within_its_bounds_and_budget_and_verify_agrees(office, box):
    with pytest.raises(HushtrailError, match="may not answer"):
        office.approve(REVIEWER, office.ask("deploy prod"))
    for _ in range(2):
        office.approve(REVIEWER, office.ask("deploy staging"))
    with pytest.raises(HushtrailError, match="budget"):
        office.approve(REVIEWER, office.ask("deploy staging"))
    office.export(box)
    (report,) = box.json("verify", "run.trail")
    assert report["runs"][0]["agent_approvals"] == 2


def test_verify_catches_a_signer_that_ignored_the_budget(office, box, monkeypatch):
    monkeypatch.setattr(approvals, "_spent", lambda *_: 0)
    for _ in range(3):
        office.approve(REVIEWER, office.ask("deploy staging"))
    office.export(box)
    assert "past the agent's budget" in box.cli("verify", "run.trail", code=1).stdout


def test_verify_catches_a_signer_that_ignored_the_bounds(office, box, monkeypatch):
    monkeypatch.setattr(Approver, "covers", lambda *_: True)
    office.approve(REVIEWER, office.ask("deploy prod"))
    office.export(box)
    assert "does not let this agent" in box.cli("verify", "run.trail", code=1).stdout


def test_verify_catches_an_incident_that_the_policy_does_not_call_for(office, box):
    made_up = Incident("tampering", "notify", [0])
    asyncio.run(office.signer.do(lambda d: d.runs.loaded(office.run_id).append(made_up)))
    office.export(box)
    assert "does not follow" in box.cli("verify", "run.trail", code=1).stdout
