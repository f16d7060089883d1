"""The transcript: its marks, its lines, changes to it, and the secrets learned from it."""

import hashlib
import json

import pytest

from hushtrail.evidence.commitments import commit
from tests.support.local import password, secret
from tests.support.sandbox import eventually
from tests.support.session import got, said

FILLER = {"type": "attachment", "text": "words " * 2000}


def assert_marks_hold(session):
    data = session.transcript.read_bytes()
    records = [
        r for r in session.reader.records(session.run_id) if "transcript" in r["event"]["data"]
    ]
    for record in records:
        mark = record["event"]["data"]["transcript"]
        digest = "sha256:" + hashlib.sha256(data[: mark["length"]]).hexdigest()
        own, main = (session.reader.reveal(record, field) for field in ("transcript.hash", ""))
        assert commit(bytes.fromhex(own), digest) == mark["hash"]
        assert commit(bytes.fromhex(main), digest) != mark["hash"]
    assert (mark["length"], mark["path"]) == (len(data), str(session.transcript))


def alter(session):
    session.transcript.write_bytes(session.transcript.read_bytes().replace(b"one", b"two", 1))


def test_every_hook_event_is_marked_and_each_mark_opens_with_its_salt(session):
    session.prompt()
    session.write(said("one"), FILLER)
    session.bash("c1", "ls")
    session.write(said("line\u2028separator"))
    session.send("Stop")
    session.end()
    assert_marks_hold(session)
    unmarked = {event["type"] for event in session.events() if "transcript" not in event["data"]}
    assert unmarked <= {"run.start", "policy.decision"}
    assert len(session.events("model.message")) == 2


def test_a_line_is_kept_whole_in_the_vault(session):
    line = said("one") | {"cwd": "/work", "isSidechain": False, "timestamp": "2026-01-02T03:04:05Z"}
    session.write(line)
    session.prompt()
    assert session.reader.get(session.run_id, 1)[0]["content"] == line
    assert session.events("model.message")[0]["occurred_at"] == "2026-01-02T03:04:05.000Z"


def test_half_a_line_waits_for_its_end_and_broken_lines_are_passed_over(session):
    line = json.dumps(said("é\u2028é"), ensure_ascii=False).encode()
    middle = line.index("é".encode()) + 1
    session.transcript.write_bytes(b"\xff{broken\n[]\n\n" + line[:middle])
    session.prompt()
    assert session.events("model.message") == []
    with session.transcript.open("ab") as file:
        file.write(line[middle:] + b"\r\n")
    session.prompt()
    assert session.reader.get(session.run_id, 2)[0]["content"] == json.loads(line)
    assert_marks_hold(session)


def test_a_long_transcript_is_caught_up_with_after_the_answer(session):
    session.write(*[said("one"), *[FILLER] * 50] * 5, said("last"))
    session.prompt()
    assert session.events("user.prompt")[0]["transcript"]["behind"] > 0
    eventually(lambda: len(session.events("model.message")) == 6)
    session.prompt()
    assert_marks_hold(session)


@pytest.mark.parametrize("fillers", [0, 100], ids=["short", "long"])
def test_changed_bytes_are_noticed_at_the_turns_end(session, fillers):
    session.write(said("one"), *[FILLER] * fillers, said("last"))
    session.prompt()
    eventually(lambda: len(session.events("model.message")) == 2)
    alter(session)
    session.send("Stop")
    (tamper,) = eventually(lambda: session.events("trace.tamper"))
    assert tamper["length"] == session.transcript.stat().st_size
    session.write(said("new"))
    session.end()
    assert (len(session.events("trace.tamper")), len(session.events("model.message"))) == (1, 3)


@pytest.mark.parametrize("change", ["cut", "deleted"])
def test_a_shorter_transcript_is_noticed_at_once(session, change):
    session.write(said("one"))
    session.prompt()
    session.transcript.write_text("{}\n") if change == "cut" else session.transcript.unlink()
    session.prompt()
    session.prompt()
    assert len(session.events("trace.tamper")) == 1


def test_a_rewrite_at_compaction_is_not_called_tampering(session):
    session.write(said("one"))
    session.send("PreCompact", trigger="auto")
    session.transcript.write_text("{}\n")
    session.send("Stop")
    assert session.events("transcript.rewritten") and not session.events("trace.tamper")


@pytest.mark.parametrize("is_altered", [False, True])
def test_a_restart_repeats_no_line_and_hides_no_change(alone, is_altered):
    alone.write(said("one"))
    alone.prompt()
    alone.box.kill_signer()
    if is_altered:
        alter(alone)
    alone.write(said("while it was down"))
    alone.prompt()
    assert len(alone.events("trace.tamper")) == is_altered
    assert len(alone.events("model.message")) == 2


@pytest.mark.parametrize("is_altered", [False, True])
def test_a_resume_repeats_no_line_and_hides_no_change(session, is_altered):
    session.write(said("one"))
    session.prompt()
    session.end()
    if is_altered:
        alter(session)
    session.send("SessionStart", source="resume")
    session.prompt()
    assert session.events("run.start")[1]["continues"] == session.run_ids()[0]
    assert len(session.events("trace.tamper")) == is_altered
    assert len(session.events("model.message")) == 1


def show_a_secret(session, value):
    use = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "cat .env"}}
    session.write({"type": "assistant", "message": {"content": [use]}})
    session.bash("c1", "cat .env", f"A=1\nDB_PASSWORD={value}\nB=2")
    session.write(got("c1", f"A=1\nDB_PASSWORD={value}\nB=2"))
    session.send("Stop")


def test_secrets_are_learned_again_after_a_restart(alone):
    value = password()
    show_a_secret(alone, value)
    alone.box.kill_signer()
    alone.bash("c2", f"login {value}", value)
    assert value not in alone.everything() and not alone.events("scrub.forgot")


@pytest.mark.parametrize("was_read", [True, False], ids=["old lines", "written while it was down"])
def test_a_secret_late_in_a_long_transcript_is_learned_before_the_next_command(alone, was_read):
    value = password()
    alone.prompt()
    lines = [*[FILLER] * 850, got("c1", f"DB_PASSWORD={value}"), said("last")]
    if was_read:
        alone.write(*lines)
        alone.prompt()
        eventually(lambda: alone.events("model.message"))
    alone.box.kill_signer()
    if not was_read:
        alone.write(*lines)
    alone.bash("c2", f"login {value}", "ok")
    assert alone.events("tool.call")[-1]["command"] == "login [REDACTED:learned]"
    assert value not in alone.everything() and not alone.events("scrub.forgot")


def test_secrets_are_learned_again_after_a_resume(session):
    value = password()
    show_a_secret(session, value)
    session.end()
    session.send("SessionStart", source="resume")
    session.bash("c2", f"login {value}", value)
    assert value not in session.everything() and not session.events("scrub.forgot")


def test_secrets_are_learned_again_under_a_changed_policy(session):
    value = password()
    show_a_secret(session, value)
    session.use_policy("content_capture: full")
    session.bash("c2", f"login {value}", value)
    assert value not in session.everything()


def test_a_resume_without_its_transcript_says_that_secrets_are_forgotten(session):
    show_a_secret(session, password())
    session.end()
    session.transcript.unlink()
    session.send("SessionStart", source="resume")
    session.prompt()
    assert len(session.events("scrub.forgot")) == 1


def test_a_dotenv_result_seen_only_in_the_transcript_is_scrubbed(session):
    session.pre("c1", "Read", {"file_path": ".env"})
    session.write(got("c1", "1\tREGION=north-by-west"))
    session.end()
    assert session.outcomes() == [("c1", "ok")] and "north-by-west" not in session.everything()


def test_a_subagents_secret_is_still_known_after_a_restart_or_a_record_says_not(alone):
    value = password()
    alone.write(said("one"))
    alone.post("c1", "Bash", {}, {"stdout": f"DB_PASSWORD={value}"}, agent_id="a")
    alone.box.kill_signer()
    alone.prompt()
    assert [data["reason"] for data in alone.events("scrub.forgot")] == ["shown_to_a_subagent"]


def test_a_mention_of_dotenv_does_not_make_secrets_of_other_lines(session):
    session.write(said("I will not open .env."), got("c0", "# Makefile\nTARGET=release-build-7\n"))
    session.bash("c1", "ls release-build-7")
    assert session.events("tool.call")[0]["command"] == "ls release-build-7"


def test_a_thinking_blocks_signature_is_kept_byte_for_byte(session):
    block = {"type": "thinking", "thinking": "", "signature": f"Eq/{secret()}+A=="}
    session.write({"type": "assistant", "message": {"content": [block]}})
    session.prompt()
    assert session.reader.get(session.run_id, 1)[0]["content"]["message"]["content"] == [block]


def test_erasure_is_not_taken_for_tampering_and_old_lines_are_not_kept_again(session):
    session.write(said("private words"))
    session.end()
    session.reader.erase(session.run_id)
    session.send("SessionStart", source="resume")
    session.prompt()
    assert not session.events("trace.tamper") and "private words" not in session.everything()


def test_clear_fields_can_hide_the_transcripts_path(session):
    session.use_policy("clear_fields: [command]")
    session.write(said("one"))
    session.prompt()
    session.transcript.unlink()
    session.end()
    assert session.events("trace.tamper") and "transcript.jsonl" not in str(session.events())


def test_half_a_line_that_the_agent_drops_again_is_no_tampering(session):
    first, second, third = (json.dumps(said(text)).encode() for text in ("one", "two", "three"))
    session.transcript.write_bytes(first + b"\n" + second[:40])
    session.send("Stop")
    session.transcript.write_bytes(first + b"\n" + third)  # whole, though it has no newline
    session.send("Stop")
    session.transcript.write_bytes(first + b"\n" + third + b"\n")
    session.send("Stop")
    assert session.events("trace.tamper") == []
    assert len(session.events("model.message")) == 2
    assert_marks_hold(session)
