"""What an agent, or a faulty client, might do to get past a decision or upset the signer."""

import pytest

from hushtrail.db.database import StorageError
from hushtrail.errors import HushtrailError
from hushtrail.policy.oversight.constraints import covers, stated_in
from hushtrail.protocol import requests, steps
from tests.support.local import LocalSigner, password

ASK = "rules: [{id: deploy, decision: ask, command: deploy}]\n"
QUARANTINE = "incidents: [{id: q, when: {decision: deny}, action: quarantine}]"


@pytest.fixture
def local(box):
    signer = LocalSigner(box)
    signer.restart()
    yield signer
    signer.stop()


def decide(local, run, call_id, command, tool="Bash", cwd="/work/app"):
    step = steps.Decide(steps.ToolUse(call_id, tool, {"command": command}))
    return local.call(requests.Report(run.id, [step], cwd, "/home/ada"))


@pytest.mark.parametrize("origin", ["sdk", "hook"])
def test_a_reused_id_is_decided_again_in_another_place_or_as_another_tool(local, origin):
    run = local.run(origin=origin)
    assert decide(local, run, "a", "rm -rf *", cwd="/work/app/build").decision != "deny"
    assert decide(local, run, "a", "rm -rf *", cwd="/home/ada").decision == "deny"
    assert decide(local, run, "b", "rm -rf ~", tool="Read").decision == "allow"
    assert decide(local, run, "b", "rm -rf ~").decision == "deny"


def test_every_attempt_under_one_id_is_recorded(local):
    run = local.run()
    for _ in range(3):
        decide(local, run, "call_0", "rm -rf ~")
    assert len(local.events(run.id, "tool.call")) == 3
    assert "repeated-denials" in [each["rule"] for each in local.events(run.id, "incident")]


def test_a_quarantine_stops_calls_that_were_allowed_held_or_approved_before(local):
    run = local.run(ASK + QUARANTINE, origin="hook")
    decide(local, run, "plain", "ls")
    held, approved = (decide(local, run, name, "deploy") for name in ("held", "approved"))
    local.call(requests.AnswerApproval(approved.approval_id, True))
    decide(local, run, "bad", "rm -rf ~")
    assert local.call(requests.ListApprovals()) == []
    assert run.wait(held).decision == run.wait(approved).decision == "deny"
    assert decide(local, run, "plain", "ls").decision == "deny"


def test_the_approver_sees_the_calls_own_directory_and_nothing_once_it_is_erased(local):
    run = local.run(ASK)
    verdict = decide(local, run, "a", "deploy", cwd="/work/other")
    assert local.call(requests.ListApprovals())[0].cwd == "/work/other"
    local.erase(run.id)
    with pytest.raises(HushtrailError, match="no held call"):
        local.call(requests.AnswerApproval(verdict.approval_id, True))
    assert run.wait(verdict).decision == "deny"


def test_an_agent_cannot_scrub_its_approvers_name_away(local):
    run = local.run(ASK + "scrub: {patterns: {staff: 'd[e]v'}}")
    local.call(requests.AnswerApproval(decide(local, run, "a", "deploy").approval_id, True))
    assert local.events(run.id, "approval")[0]["approver"]["user"] == "dev"


@pytest.mark.parametrize(
    "prompt",
    [
        "Ask me before you go ahead and edit a.py",
        "I never said you can edit a.py",
        "You can edit a.py?",
        "." * 1_000_000 + "x",
    ],
    ids=range(4),
)
def test_words_that_lift_no_constraint(prompt):
    assert stated_in(prompt, ["a.py"]) == []


def test_a_subagents_prompt_lifts_none_and_an_erasure_says_that_it_does(local):
    run = local.run()
    run.prompt("Don't touch a.py")
    local.call(requests.Report(run.id, [steps.Prompt("You can edit a.py", agent_id="sub")]))
    assert decide(local, run, "a", "rm a.py").decision == "ask"
    local.erase(run.id)
    assert decide(local, run, "b", "rm a.py").decision == "allow"
    assert local.events(run.id, "constraint.lifted")[0]["reason"] == "erased"


def test_an_order_not_to_delete_leaves_edits_free(local):
    run = local.run()
    run.prompt("Don't delete notes.md")
    assert run.decide("a", "Bash", {"command": "echo x >> notes.md"}).decision == "allow"
    assert run.decide("b", "Bash", {"command": "rm notes.md"}).decision == "ask"


def test_a_prompt_that_a_model_wrote_sets_none(local):
    run = local.run()
    local.call(requests.Report(run.id, [steps.Prompt("Don't touch a.py", agent_id="sub")]))
    assert run.decide("a", "Bash", {"command": "rm a.py"}).decision == "allow"


def test_a_folder_above_the_project_is_not_one_inside_it():
    assert not covers("src", "/home/src/app/main.py", "/home/src/app", is_deleted=False)
    assert covers("src", "/home/src/app/src/main.py", "/home/src/app", is_deleted=False)
    assert covers("home/src/app/a.py", "/home/src/app/a.py", "/home/src/app", is_deleted=False)


def test_a_broken_policy_puts_nothing_in_clear_or_in_the_vault(local):
    run = local.run("clear_fields: []\nrulse: []", origin="hook")
    decide(local, run, "a", "cat merger-plan.txt")
    local.restart()
    run.prompt("merger-plan")
    assert "merger-plan" not in local.everything(run.id)


def test_a_policy_file_is_protected_after_a_restart(local):
    run = local.run(ASK)
    local.restart()
    assert decide(local, run, "a", f"rm {local.box.folder}/policy.yaml").decision == "deny"


def test_a_note_with_fields_of_the_wrong_type_does_not_break_the_list_of_runs(local):
    run = local.run()
    local.call(requests.Report(run.id, [steps.Note("trace.tamper", {"size": "12", "file": 3})]))
    run.close()
    assert [each.run_id for each in local.runs()] == [run.id]


def test_a_secret_goes_from_every_field_of_the_record_that_names_it(local):
    run, (first, second, third) = local.run("content_capture: full"), (password() for _ in range(3))
    run.observe(f"password={first}", source=f"https://a.example/{first}")
    bodies = {"a": f"{second} token={third}"}, {"b": f"{third} token={second}"}
    local.call(requests.Report(run.id, [steps.Exchange("p", "api", "test", *bodies)]))
    written = local.everything(run.id)
    assert not any(secret in written for secret in (first, second, third))


def test_a_call_keeps_its_id_when_that_turns_out_to_be_a_secret(local):
    run, call_id = local.run(), password()
    run.decide(call_id, "Bash", {"command": "cat .env"})
    run.prompt(f"password={call_id}")
    run.complete(call_id, "REGION=far-away")
    assert "far-away" not in local.everything(run.id)


def test_learned_secrets_outlast_a_failed_write(local):
    run, secret = local.run(), password()
    run.prompt(f"password={secret}")

    def fail(dispatcher):
        raise StorageError("the store", "it is full")

    with pytest.raises(HushtrailError):
        local.do(fail)
    run.decide("a", "Bash", {"command": f"echo {secret}"})
    assert secret not in local.everything(run.id)


def test_a_run_goes_on_after_a_crash_in_the_middle_of_its_erasure(local):
    run = local.run()

    def crash(dispatcher):
        dispatcher.handlers[requests.Report](
            local.caller, requests.Report(run.id, [steps.Prompt("a")])
        )
        dispatcher.handlers[requests.ContentErase](local.caller, requests.ContentErase(run.id))
        raise StorageError("the store", "the power failed")

    with pytest.raises(HushtrailError):
        local.do(crash)
    local.restart()
    assert decide(local, run, "a", "ls").decision == "allow"


def test_erase_does_not_claim_success_without_the_runs_keys(local):
    with local.run() as run:
        run.prompt("hello")
    local.stop()
    local.home.keyring.unlink()
    local.restart()
    with pytest.raises(HushtrailError, match="nothing was erased"):
        local.erase(run.id)


@pytest.mark.parametrize(
    ("tool", "args"), [("Bash", "rm -rf ~"), ("Monitor", {"command": "rm -rf ~"})]
)
def test_a_command_is_judged_however_it_is_passed(local, tool, args):
    assert local.run().decide("a", tool, args).decision == "deny"


def test_a_powershell_here_string_is_content(local):
    run = local.run()
    run.decide("a", "PowerShell", {"command": "@'\r\nthe plan\r\n'@ | Set-Content a.txt"})
    (call,) = local.events(run.id, "tool.call")
    assert call["command"] == "@'\r\n[CONTENT:1]\r\n'@ | Set-Content a.txt"
    assert local.match(run.id, b"the plan").matches
