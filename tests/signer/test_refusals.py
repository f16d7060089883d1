"""A denial needs no disk."""

import errno
import json

import pytest

from hushtrail import HushtrailError
from hushtrail.client.session import Session
from hushtrail.db.sqlite import Sqlite
from hushtrail.protocol import requests, steps
from hushtrail.sdk import ambient
from hushtrail.sdk.calls import ToolCall
from hushtrail.transport.outages import session_hash
from tests.support.local import secret
from tests.support.session import DENIED

POLICY = "extends: default\nrules: [{id: deploy, decision: ask, command: deploy}]"
SESSION = session_hash("claude-code", "s1")


def fail(*_, **__):
    raise OSError(errno.ENOSPC, "the disk is full")


def consult(local, command):
    call = steps.ToolUse("c1", "Bash", {"command": command})
    policy = str(local.box.folder / "policy.yaml")
    request = requests.Consult(SESSION, call, str(local.box.project), "/home/dev", policy)
    return local.call(request)


@pytest.fixture
def full(local, monkeypatch):
    """A signer with an open run, whose store then takes no write and cannot be opened again."""
    policy = local.box.policy(POLICY)["HUSHTRAIL_POLICY"]
    start = requests.Start(
        "claude-code", "hook", SESSION, cwd=str(local.box.project), policy=policy
    )
    run_id = local.call(start).run_id
    local.call(requests.Report(run_id, [steps.Prompt("Do not change config.yml.")]))
    monkeypatch.setattr(Sqlite, "commit", fail)
    monkeypatch.setattr(Sqlite, "__init__", fail)
    with pytest.raises(HushtrailError, match="full"):
        local.call(requests.Report(run_id, [steps.Prompt("Lost.")]))
    return local


@pytest.mark.parametrize("command", [DENIED, "deploy", "rm config.yml"])
def test_what_would_be_denied_or_held_is_stopped(full, command):
    verdict = consult(full, f"{command} # {(token := secret())}")
    assert verdict.decision == "deny" and verdict.rule_ids
    assert token not in json.dumps(verdict.reasons) and token.encode() not in full.box.written()


def test_an_ordinary_call_is_left_to_fail_mode(full):
    assert consult(full, "ls") is None


def test_the_sdk_obeys_a_denial_that_was_not_recorded(full, monkeypatch):
    session = Session(full, requests.Start("test"))
    monkeypatch.setattr(ambient, "session", lambda: session)
    ToolCall("Bash", {"command": "ls"}).begin()
    with pytest.raises(HushtrailError) as refusal:
        ToolCall("Bash", {"command": DENIED}).begin()
    assert refusal.value.code == "denied"


def test_a_broken_policy_still_denies(full):
    full.box.policy("rule: []")
    assert consult(full, "ls").rule_ids == ["policy.invalid"]
