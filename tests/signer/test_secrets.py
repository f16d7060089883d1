"""The manifest, the .env rule, custom patterns and learned secrets."""

import base64

import pytest

from hushtrail.scrub import Scrubber, scrub
from tests.support.local import password, secret


def manifest_of(local, result, **claim):
    run = local.run()
    run.decide("c1", "Bash", {"command": "ls"})
    run.complete("c1", result, ok=True, **claim)
    return local.events(run.id, "tool.result")[0]["redaction"]


def test_every_result_has_a_manifest(local):
    manifest = manifest_of(local, "nothing to hide")
    assert (manifest["rules"], manifest["count"], manifest["client_claimed"]) == ([], 0, False)


def test_the_manifest_has_rules_counts_and_names(local):
    text = f"{secret()} {secret()}\nDB_PASSWORD={password()}"
    manifest = manifest_of(local, text)
    assert {rule["kind"]: rule["count"] for rule in manifest["rules"]} == scrub(text).rules
    assert (manifest["count"], manifest["names"]) == (3, ["DB_PASSWORD"]) and manifest["version"]


@pytest.mark.parametrize("is_honest", [True, False])
def test_a_clients_claim_is_recorded_and_lowers_nothing(local, is_honest):
    text = scrub(secret()).text if is_honest else secret()
    manifest = manifest_of(local, text, redacted=True, redaction={"rules": {"mine": 2}, "count": 2})
    assert manifest["client_claimed"] is True
    assert manifest["client"] == {"rules": [{"kind": "mine", "count": 2}], "count": 2}
    assert manifest.get("client_redaction_incomplete", False) == (not is_honest)
    assert manifest["count"] == (not is_honest)


@pytest.mark.parametrize("field", ["command", "file_path", "path", "pattern"])
def test_a_call_that_names_a_dotenv_file_loses_every_value_also_across_a_restart(local, field):
    run = local.run()
    run.decide("c1", "Read", {field: "app/.env.local"})
    local.restart()
    run.complete("c1", "  1\tREGION=north-by-west", ok=True)
    kept = local.vault(run.id)[-1]["content"]
    assert "REGION=" in kept and "north" not in kept


def test_a_heredoc_into_a_dotenv_file_loses_every_value(local):
    run = local.run("content_capture: full")
    run.decide("c1", "Bash", {"command": "cat > .env <<EOF\nREGION=north-by-west\nEOF"})
    assert "north-by-west" not in local.everything(run.id)


def test_the_policys_patterns_and_allow_list_apply_also_after_a_restart(local):
    run = local.run("scrub: {patterns: {badge: 'BADGE-[0-9]{6}'}, allow: [BADGE-000000]}")
    (local.box.folder / "policy.yaml").unlink()
    local.restart()
    run.decide("c1", "Bash", {"command": "enter BADGE-481516 BADGE-000000"})
    assert local.events(run.id, "tool.call")[0]["command"] == "enter [REDACTED:badge] BADGE-000000"


def test_a_secret_once_shown_goes_wherever_it_appears_in_that_run(local):
    value = password()
    forms = [value, value.encode().hex(), base64.b64encode(value.encode()).decode()]
    run = local.run("content_capture: full")
    run.observe(f"DB_PASSWORD={value}")
    for number, form in enumerate(forms):
        run.decide(f"c{number}", "Bash", {"command": f"login {form}"})
        run.complete(f"c{number}", error=f"{form} is wrong")
        run.message(f"I used {form}.")
    everything = local.everything(run.id)
    assert not [form for form in forms if form in everything]


@pytest.mark.parametrize(
    ("command", "tool", "args"),
    [
        ("gh auth token", "TaskOutput", {"task_id": "b1"}),
        ("gh auth token > t &", "Read", {"file_path": "/work/t"}),
    ],
)
def test_a_secret_that_a_background_command_prints_is_learned(local, command, tool, args):
    run, value = local.run(), password()
    run.decide("c1", "Bash", {"command": command, "run_in_background": True})
    run.complete("c1", "", ok=True)
    run.decide("c2", tool, args)
    run.complete("c2", value, ok=True)
    run.decide("c3", "Bash", {"command": f"./login.sh admin {value}"})
    assert value not in local.everything(run.id)


def test_other_runs_do_not_learn_it_and_common_values_are_never_learned(local):
    value = password()
    first, second = local.run(), local.run()
    first.observe(f"DB_PASSWORD={value}\nPASSWORD=admin\nTOKEN=8080")
    first.decide("c1", "Bash", {"command": "serve admin 8080"})
    second.decide("c1", "Bash", {"command": f"echo {value}"})
    assert local.events(first.id, "tool.call")[0]["command"] == "serve admin 8080"
    assert local.events(second.id, "tool.call")[0]["command"] == f"echo {value}"


@pytest.mark.parametrize(("shown", "records"), [("PASSWORD=Kq83-zz1ab", 1), ("nothing", 0)])
def test_a_restart_with_no_transcript_says_once_that_secrets_are_forgotten(local, shown, records):
    run = local.run()
    run.observe(shown)
    local.restart()
    run.prompt("one")
    run.prompt("two")
    assert len(local.events(run.id, "scrub.forgot")) == records


@pytest.mark.parametrize(
    "args",
    [
        {"description": "log in with {}", "command": "DB_PASSWORD={} login"},
        {"command": "login {} <<EOF\nDB_PASSWORD={}\nEOF"},
    ],
)
def test_a_secret_that_one_argument_names_goes_from_the_others(local, args):
    run, value = local.run(), password()
    run.decide("c1", "Bash", {name: text.replace("{}", value) for name, text in args.items()})
    assert value not in local.everything(run.id)


def test_match_does_not_scrub_a_file_once_for_each_of_its_forms(local, monkeypatch):
    """All hooks wait while it does."""
    text, scrubbed, real = "\nan ordinary line\n" * 1000 + " \n", [], Scrubber.value
    run = local.run()
    run.observe(text)
    monkeypatch.setattr(Scrubber, "value", lambda *a, **k: (scrubbed.append(1), real(*a, **k))[1])
    assert local.match(run.id, text.encode()).matches
    assert len(scrubbed) <= 4
