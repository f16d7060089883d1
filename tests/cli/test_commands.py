"""The commands that read, export and check runs."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from hushtrail.cli import main
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests

NOTES = "first line\nsecond line\n"


@pytest.fixture
def recorded(session):
    """A finished session. Its record 4 is the result that holds NOTES."""
    session.prompt()
    session.pre("c1", "Read", {"file_path": "notes\x1b[2J\u202e.txt"})
    session.post("c1", "Read", {}, {"file": {"content": NOTES}})
    session.end()
    (session.box.project / "notes.txt").write_text(NOTES)
    return session


def test_help_imports_no_signer_store_or_crypto(box):
    done = box.cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "click" in done.stderr and "verify" in done.stdout
    assert not re.search(r"hushtrail\.(signer|store|vault)|nacl|cryptography|sqlite", done.stderr)


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_listed_command_exists(name):
    assert main.get_command(None, name).help


def test_the_demo_ends_with_an_altered_bundle_and_leaves_nothing(box):
    shown = box.cli("demo", env={"TMPDIR": str(box.project)}).stdout
    assert "altered" in shown.rpartition("verify altered.trail")[2].lower()
    assert [*box.project.iterdir(), *box.user_home.iterdir()] == [] and not box.home.root.exists()


def test_show_finds_a_run_by_prefix_and_escapes_what_it_shows(recorded):
    shown = recorded.box.cli("show", recorded.run_id[:8].upper()).stdout
    assert "notes" in shown and "second line" not in shown
    assert not {"\x1b", "\u202e"} & set(shown)


def test_show_content_reads_through_a_signed_access(recorded):
    assert "second line" in recorded.box.cli("show", "last", "--content").stdout
    assert recorded.reader.own("content.accessed")[-1]["run_id"] == recorded.run_id


def test_a_stranger_needs_the_key_and_a_finished_run(recorded):
    box, stranger = recorded.box, {"HUSHTRAIL_HOME": str(recorded.folder / "empty")}
    first = recorded.run_id
    box.cli("export", "last", "-o", "a.trail", "--chain")
    (box.project / "key").write_text(box.cli("key").stdout)
    box.cli("verify", "a.trail", "--key", "key", "--deep", env=stranger)
    box.cli("verify", "a.trail", env=stranger, code=3)
    recorded.prompt()
    assert "still open" in box.cli("export", first, "last", "-o", "b.trail").stdout
    assert len(box.json("verify", "b.trail", code=3)[0]["runs"]) == 2
    assert not (recorded.folder / "empty").exists()


def test_match_names_the_record_or_exits_1(recorded):
    box = recorded.box
    shown = box.cli("match", "last", "notes.txt").stdout
    assert "#4" in shown and "\x1b" not in shown
    (box.project / "notes.txt").write_text("other")
    box.cli("match", "last", "notes.txt", code=1)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + NOTES, NOTES.replace("\n", "\r\n"), NOTES.strip(), NOTES + "\n \n"]
)
def test_match_finds_a_file_as_an_editor_saved_it_and_says_so(recorded, saved):
    (hit,) = recorded.reader.match(recorded.run_id, saved.encode()).matches
    assert hit.run_seq == 4 and "apart from" in hit.note


def test_match_says_that_a_files_secrets_cannot_be_confirmed(session):
    session.bash("c1", "cat .env", "REGION=north-by-west")
    session.end()
    (hit,) = session.reader.match(session.run_id, b"REGION=north-by-west\n").matches
    assert "cannot be confirmed" in hit.note


def test_an_auditor_checks_one_record_with_a_salt_and_no_signer(recorded):
    box, seq = recorded.box, recorded.reader.records(recorded.run_id)[4]["seq"]
    salt = box.cli("signer", "reveal", "--record", seq).stdout.strip()
    audit = ["verify", recorded.reader.export(recorded.run_id), "--key", box.home.public_keys]
    audit += ["--salt", salt, "--content", "notes.txt", "--record"]
    stranger = {"HUSHTRAIL_HOME": str(recorded.folder / "empty")}
    assert box.cli(*audit, seq, env=stranger).stdout.startswith("MATCH")
    assert box.cli(*audit, seq - 3, env=stranger, code=1).stdout.startswith("NO MATCH")


def test_rotate_key_prints_a_key_that_verifies_earlier_runs(recorded):
    box = recorded.box
    (box.project / "key").write_text(new := box.cli("signer", "rotate-key").stdout)
    assert box.cli("key").stdout.endswith(new)
    box.cli("verify", recorded.reader.export(recorded.run_id), "--key", "key", "--deep")


def test_content_get_and_erase(recorded):
    box, seq = recorded.box, recorded.reader.records(recorded.run_id)[4]["seq"]
    get = ("signer", "content", "get", "--run", "last", "--seq", 4, 0, "--purpose", "CASE-1")
    kept, other = map(json.loads, box.cli(*get).stdout.splitlines())
    assert (kept["content"], other) == (NOTES, {"state": "not_retained"})
    said = box.cli("signer", "content", "erase", "--run", "last").stdout
    for stays in (
        "commands, paths",
        "plain digests",
        "content_capture: full",
        "backups of the key",
    ):
        assert stays in said
    assert json.loads(box.cli(*get).stdout.splitlines()[0]) == {"state": "erased"}
    assert "erased" in box.cli("signer", "reveal", "--record", seq, code=1).stderr


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("show ffff0000", 1, "hushtrail runs"),
        ("export last -o absent/a.trail", 1, "cannot write"),
        ("match last absent.txt", 2, "absent.txt"),
        ("verify notes.txt", 2, "bundle"),
        ("verify notes.txt --key notes.txt", 2, "key"),
        ("signer reveal --record 99999", 1, "no record"),
        ("setup --agent clod", 2, "claude-code"),
    ],
)
def test_an_error_is_one_clear_line(recorded, line, code, words):
    (error,) = recorded.box.cli(*line.split(), code=code).stderr.splitlines()
    assert words in error


def test_reading_an_unused_home_makes_nothing(box):
    assert "hushtrail setup" in box.cli("runs").stdout
    assert "hushtrail setup" in box.cli("show", "last", code=1).stderr
    assert not box.home.root.exists()


def test_a_closed_pipe_is_no_error_message(recorded):
    line = f"{sys.executable} -m hushtrail show last --json | true"
    assert subprocess.run(line, shell=True, env=recorded.box.env, capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("edit", "place"),
    [
        ("UPDATE records SET event = replace(event, 'user.prompt', 'user.prompT')", 1),
        ("DELETE FROM records WHERE seq = 1", None),
        ("DELETE FROM records WHERE seq = 2", None),
    ],
)
def test_verify_ledger_catches_an_edited_store(local, edit, place):
    with local.run() as run:
        run.prompt("hello")
    local.stop()
    with closing(sqlite3.connect(local.home.store)) as db, db:
        db.execute(edit)
    problem = json.loads(local.box.cli("verify", "--ledger", "--json", code=1).stdout)["problems"][
        0
    ]
    assert place is None or problem["seq"] == place


def test_a_long_list_of_runs_is_cut_to_the_latest_unless_all_are_asked_for(box):
    with Channel() as channel:
        for number in range(300):
            channel.call(requests.Start(f"agent{number}."))
    listed = box.cli("runs").stdout
    assert re.findall(r"agent(\d+)\.", listed) == [str(number) for number in range(200, 300)]
    assert "runs --all" in listed
    assert box.cli("runs", "--all").stdout.count("agent") == len(box.json("runs")) == 300
