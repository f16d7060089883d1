"""What the signer signs of its operator's doings."""

from hushtrail.home.tokens import Tokens
from hushtrail.protocol import requests
from tests.support import fixtures
from tests.support.local import secret

local = fixtures.local


def test_tokens_that_came_and_went_while_no_signer_ran_are_signed_once(local):
    tokens = Tokens(local.config.tokens, "uid:7")
    for name in ("brief", "deleted"):
        tokens.create(name, "default", [])
    tokens.revoke("brief")
    local.call(requests.ListContacts())
    next(local.config.tokens.glob("*.json")).unlink()
    local.restart()
    local.call(requests.ListContacts())
    assert [each["by"] for each in local.own("token.created")] == ["uid:7"] * 2
    revoked = [(each["principal"], each.get("by")) for each in local.own("token.revoked")]
    assert revoked == [("user:brief", "uid:7"), ("user:deleted", None)]


def test_the_last_good_policy_outlasts_a_typo_and_a_restart(local):
    def decision(command):
        with local.run() as run:
            return run.decide("c", "Bash", {"command": command}).decision

    file, planted = local.box.folder / "company.yaml", secret()
    file.write_text("rules: [{id: d, decision: deny, command: deploy}]")
    local.restart(f"policy: {file}", dev=False)
    assert decision("deploy") == "deny"
    file.write_text(f"{planted}: 1")
    for _ in range(2):
        assert (decision("deploy"), decision("ls")) == ("deny", "allow")
        assert local.call(requests.Status()).policy_fault
        local.restart(dev=False)
    assert len(local.own("error")) == 1 and planted.encode() not in local.box.written()
    file.write_text("rules: []")
    assert decision("deploy") != "deny" and local.call(requests.Status()).policy_fault is None


def test_the_principal_is_never_the_clients_word(local):
    with local.run(facts={"principal": "user:boss", "os_user": "boss"}) as run:
        assert local.events(run.id, "run.start")[0]["principal"] == "uid:1000"
