import pytest

from hushtrail import Client
from hushtrail.evidence.events import Redaction, RuleCount
from hushtrail.reports.exposure.sightings import secrets_in
from tests.importing.transcripts import CANARY, Session

TOKEN = "ghp_" + "Zx81" * 9
DOTENV = f"DB_HOST=db.example\nDB_PASSWORD={CANARY}\nGITHUB_TOKEN={TOKEN}\n"


def exposure(box, *sessions):
    box.cli("import", *(session.write(box.folder) for session in sessions))
    return [
        (found["kind"], found["name"], found["direction"], found["where"], found["subject"])
        for found in box.json("exposure")
    ]


def test_credentials_come_before_settings_with_the_vault_off(box):
    box.configure("content: {retain: false}\n")
    read = "Read", {"file_path": "/work/app/.env"}, DOTENV
    first, second = Session("a").call(*read), Session("b", day="2026-04-02").call(*read)
    assert exposure(box, first, second) == [
        ("dotenv", "DB_PASSWORD", "seen", "file", "/work/app/.env"),
        ("github_token", "GITHUB_TOKEN", "seen", "file", "/work/app/.env"),
        ("dotenv", None, "seen", "file", "/work/app/.env"),
    ]
    found = box.json("exposure")
    assert [one["credential"] for one in found] == [True, True, False]
    assert {(one["first"], one["last"], one["runs"]) for one in found} == {
        ("2026-03-01T10:00:01.000Z", "2026-04-02T10:00:01.000Z", 2)
    }
    assert {one["runs"] for one in box.json("exposure", "last")} == {1}
    said = box.cli("exposure", env={"TZ": "UTC"}).stdout
    assert (
        "DB_PASSWORD  2 runs, 2026-03-01 10:00 to 2026-04-02 10:00\n  seen  /work/app/.env" in said
    )
    assert said.index("GITHUB_TOKEN (github token)") < said.index("plain settings")
    for value in (CANARY[:6], TOKEN[:6], "db.example", "size", "hash"):
        assert value not in said + str(found)


def test_a_secret_in_a_call_its_message_and_its_result_is_one_finding(box):
    session = Session().shell(f"API_KEY={CANARY} ./run", f"using {CANARY}")
    assert exposure(box, session.say(f"I used {CANARY}.").say(f"API_KEY={CANARY}")) == [
        ("assignment", "API_KEY", "sent", "command", "API_KEY=[REDACTED:assignment] ./run")
    ]


def test_a_prompt_a_reply_an_attachment_and_a_bare_use_each_count(box):
    session = Session().prompt(f"Use {TOKEN}").say("Try SMTP_PASS=kq83-Lw0z-77xp")
    file = {"type": "text", "file": {"content": f"DB_PASSWORD={CANARY}"}}
    attachment = {"type": "file", "filename": "/work/app/.env", "content": file}
    session.add("attachment", None, attachment=attachment).shell(f"login {CANARY}")
    assert exposure(box, session) == [
        ("learned", None, "sent", "command", "login [REDACTED:learned]"),
        ("dotenv", "DB_PASSWORD", "seen", "input", "/work/app/.env"),
        ("assignment", "SMTP_PASS", "sent", "message", None),
        ("github_token", None, "seen", "prompt", None),
    ]


def test_a_result_that_was_imported_later_than_its_call_keeps_its_place(box):
    session = Session().shell("env", f"DB_PASSWORD={CANARY}")
    path = session.write(box.folder)
    path.write_bytes(session.raw()[0])
    box.cli("import", path)
    assert exposure(box, session) == [("assignment", "DB_PASSWORD", "seen", "command", "env")]


def test_a_live_run_has_its_records_times_and_its_text_cannot_move_the_cursor(box):
    assert "No runs yet" in box.cli("exposure").stdout
    with Client() as client, client.run(agent="mine") as run:
        assert "no secret in 1 run" in box.cli("exposure").stdout
        run.decide("c1", "Read", {"file_path": "/tmp/\x1b[2J[red].txt"})
        run.complete("c1", result=TOKEN, ok=True)
    [found] = box.json("exposure")
    assert found["last"] == next(e["time"] for e in box.events() if e["type"] == "tool.result")
    assert "/tmp/\\x1b[2J[red].txt" in box.cli("exposure").stdout


@pytest.mark.parametrize(
    ("rules", "names", "expected"),
    [
        ({"assignment": 3}, ["KEY"], {("assignment", "KEY")}),
        ({"dotenv": 1}, ["KEY"], {("dotenv", "KEY")}),
        ({"stripe_key": 1, "learned": 2}, ["PAY_KEY"], {("stripe_key", "PAY_KEY")}),
        ({"jwt": 1, "assignment": 1}, ["KEY"], {("assignment", "KEY"), ("jwt", None)}),
        ({"bearer": 1, "npm_token": 1}, ["KEY"], {("npm_token", "KEY"), ("bearer", None)}),
    ],
)
def test_names_are_paired_with_kinds(rules, names, expected):
    listed = [RuleCount(kind, count) for kind, count in rules.items()]
    assert secrets_in(Redaction(listed, sum(rules.values()), names, 1, False)) == expected
