"""`join` and `leave`, the pinned keys, and what a joined machine does without its signer."""

import json
import shutil

import pytest

from hushtrail.client import control
from tests.remote.test_hooks import HOLDING, bash, complaint
from tests.support.local import password, secret
from tests.support.session import DENIED, decision_of, got


@pytest.fixture
def joined(hooked, company):
    company.start().enrol(hooked, company.token())
    yield hooked
    control.stop_relays(hooked.home)


def test_a_refused_token_or_another_key_saves_nothing(box, running):
    def refusal(token, *more):
        arguments = "join", running.address, "--ca", running.ca.path, *more
        return box.cli(*arguments, env={"HUSHTRAIL_SIGNER_TOKEN": token}, code=1).stderr

    assert "does not know this token" in refusal("wrong")
    box.cli("up")
    assert "--key lists" in refusal(running.token(), "--key", box.home.public_keys)
    assert not list(box.home.keys.glob("remote*"))


def test_commands_act_on_the_company_or_say_that_they_do_not(joined, company):
    assert (joined.home.keys / "remote.yaml").stat().st_mode & 0o777 == 0o600
    assert company.address in joined.cli("doctor").stdout
    assert "operator" in joined.cli("policy", "check", "git push -f origin main").stdout
    for words in ("list",), ("create", "eve"):
        assert "has joined" in joined.cli("signer", "token", *words, code=1).stderr
    assert "not the remote signer" in joined.cli("verify", "--ledger", code=None).stderr
    joined.cli("leave")
    assert joined.json("status")[0]["running"] is False
    assert not [*joined.home.keys.iterdir(), *joined.home.root.glob("elsewhere-*")]


def test_a_file_written_by_hand_is_enough_and_a_broken_one_starts_no_signer(hooked, running, use):
    file = hooked.home.keys / "remote.yaml"
    file.touch(0o600)
    file.write_text("signers: [")
    assert "remote.yaml" in complaint(hooked, bash(hooked, "ls"))[1]
    hooked.cli("doctor", code=1)
    entry = {"address": running.address, "token": running.token("dee"), "ca": str(running.ca.path)}
    file.write_text(json.dumps({"signers": [entry]}))
    hooked.hook(bash(hooked, "ls", "c2"))
    assert [run["principal"] for run in hooked.json("runs")] == ["user:dee"]
    assert not hooked.home.store.exists()


def test_only_a_handover_changes_the_pinned_key(joined, company):
    company.cli("signer", "rotate-key")
    joined.cli("status")
    assert joined.home.pinned_keys.read_text() == company.cli("key").stdout
    company.kill()
    shutil.rmtree(company.home.store.parent)
    company.home.signing_key.unlink()
    company.home.keyring.unlink()
    company.start()
    assert "not the pinned one" in complaint(joined, bash(joined, "ls"))[1]
    assert "not the pinned one" in joined.cli("runs", env=company.access(), code=1).stderr
    assert company.runs() == []


def test_a_session_on_a_train_arrives_whole_and_once(joined, company):
    company.kill()
    word, transcript = password(), joined.folder / "transcript.jsonl"
    transcript.write_text(json.dumps(got("c0", f"DB_PASSWORD={word}")) + "\n")
    joined.hook(joined.claude("UserPromptSubmit", prompt=word, transcript_path=str(transcript)))
    assert decision_of(joined.hook(bash(joined, DENIED))) == "deny"
    joined.hook(joined.claude("SessionEnd", reason="other"))
    assert word.encode() not in joined.written()
    assert "have not reached" in joined.cli("leave", code=1).stderr

    (spool,) = joined.home.root.glob("*/spool")
    copy = shutil.copytree(spool, joined.folder / "copy")
    company.start()
    first = joined.events()
    shutil.copytree(copy, spool, dirs_exist_ok=True)  # as if no answer had come back
    assert joined.events() == first and len(joined.json("runs")) == 1
    assert not list(spool.iterdir())
    assert first[1]["data"]["redaction"]["client"]["count"] == 1
    assert first[-1]["type"] == "run.final", first
    assert all(event["data"]["recorded_late"] for event in first[1:] if event["type"] != "incident")

    (spool / next(copy.iterdir()).name).write_bytes(b"damaged")
    assert sum(run["gaps"] for run in joined.json("runs")) == 1


def test_a_secret_that_only_the_signer_was_shown_stays_out_of_the_spool(joined, company):
    word = password()
    joined.hook(bash(joined, f"export DB_PASSWORD={word}"))
    company.kill()
    joined.hook(bash(joined, f"echo {word}", "c2"))
    assert list(joined.home.root.glob("*/spool/*")) and word.encode() not in joined.written()


def test_a_relay_that_has_lost_a_sessions_secrets_spools_nothing_of_it(joined, company):
    word, transcript = password(), joined.folder / "transcript.jsonl"
    transcript.write_text(json.dumps(got("c0", f"DB_PASSWORD={word}")) + "\n")
    sessions = {"none": {}, "gone": {"transcript_path": str(transcript)}, "clean": {}}

    def call(session, command):
        return bash(joined, command) | {"session_id": session, **sessions[session]}

    joined.hook(call("none", f"export DB_PASSWORD={word}"))
    joined.hook(call("gone", "ls"))
    joined.hook(call("clean", "ls"))
    control.stop_relays(joined.home)
    company.kill()
    transcript.unlink()
    for session in ("none", "gone"):
        assert "was not recorded" in complaint(joined, call(session, f"login {word}"))[1]
    assert complaint(joined, call("none", DENIED))[0] == "deny"
    joined.hook(call("clean", "date"))
    assert len(list(joined.home.root.glob("*/spool/*"))) == 1
    assert word.encode() not in joined.written()


def test_the_spool_follows_a_secret_that_a_background_command_prints(joined, company):
    company.kill()
    word, ran = password(), {"hook_event_name": "PostToolUse"}
    joined.hook(bash(joined, "gh auth token > t &") | ran | {"tool_response": {"stdout": ""}})
    joined.hook(bash(joined, "cat t", "c2") | ran | {"tool_response": {"stdout": word}})
    assert list(joined.home.root.glob("*/spool/*")) and word.encode() not in joined.written()


def test_an_altered_snapshot_decides_nothing(joined, company):
    company.kill()
    (file,) = joined.home.root.glob("*/policy.signed")
    file.write_bytes(file.read_bytes().replace(b'"deny"', b'"flag"'))
    assert "was not recorded" in complaint(joined, bash(joined, "ls"))[1]
    assert not list(joined.home.root.glob("*/spool/*"))


def test_offline_a_held_call_is_denied_and_the_shield_withholds_results(hooked, company, use):
    (company.home.root / "policy.yaml").write_text(f"{HOLDING}shield: true")
    company.set_up("policy: policy.yaml")
    company.start().enrol(hooked, company.token())
    company.kill()
    assert decision_of(hooked.hook(bash(hooked, "deploy"))) == "deny"
    ran = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": secret()}}
    assert "WITHHELD" in json.dumps(hooked.hook(bash(hooked, "ls", "c2") | ran))
    assert len(list(hooked.home.root.glob("*/spool/*"))) == 2
