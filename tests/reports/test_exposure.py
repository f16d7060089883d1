import base64
import json

import pytest

from hushtrail import Client
from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import Redaction, RuleCount
from hushtrail.protocol import requests, steps
from hushtrail.reports.exposure import entries, entry_called, mark_rotated
from hushtrail.reports.exposure.manifests import removed_in
from hushtrail.signer.access import Caller
from hushtrail.signer.secret_ids import MAX_FINGERPRINTS
from tests.importing.transcripts import CANARY, Session
from tests.scrub.loader import generate

TOKEN = "ghp_" + "Zx81" * 9
OTHER = generate("exposure", "pw")
DOTENV = f"DB_HOST=db.example\nDB_PASSWORD={CANARY}\nGITHUB_TOKEN={TOKEN}\n"


def exposure(box, *sessions):
    box.cli("import", *(session.write(box.folder) for session in sessions))
    return [
        (found["kind"], found["name"], found["direction"], found["where"], found["subject"])
        for found in box.json("exposure")
    ]


def saw(local, text, day=1):
    run_id = local.call(requests.Start("test")).run_id
    prompt = steps.Prompt(text, occurred_at=f"2026-03-{day:02}T10:00:00.000Z")
    local.call(requests.Report(run_id, [prompt]))
    return run_id


def listed(local):
    return entries(local, local.runs())


def due(local):
    return sorted((entry.names, entry.runs) for entry in listed(local) if entry.is_due)


def test_only_credentials_are_listed_with_the_vault_off(box):
    box.configure("content: {retain: false}\n")
    read = "Read", {"file_path": "/work/app/.env"}, DOTENV
    first, second = Session("a").call(*read), Session("b", day="2026-04-02").call(*read)
    first.shell("go test -v", '--- PASS: TestCart (0.00s)\nconst token = "test-token"')
    assert exposure(box, first, second) == [
        ("dotenv", "DB_PASSWORD", "seen", "file", "/work/app/.env"),
        ("github_token", "GITHUB_TOKEN", "seen", "file", "/work/app/.env"),
    ]
    found = box.json("exposure", "--all")
    assert [(one["name"], one["credential"]) for one in found[2:]] == [
        (None, False),
        ("token", False),
    ]
    assert {(one["first"], one["last"], one["runs"]) for one in found[:3]} == {
        ("2026-03-01T10:00:01.000Z", "2026-04-02T10:00:01.000Z", 2)
    }
    assert {one["runs"] for one in box.json("exposure", "last")} == {1}
    said = box.cli("exposure", "--all", env={"TZ": "UTC"}).stdout
    title = f"DB_PASSWORD  2 runs, 2026-03-01 10:00 to 2026-04-02 10:00  entry {found[0]['entry']}"
    assert f"{title}\n  seen  /work/app/.env" in said
    assert said.index("GITHUB_TOKEN (github token)") < said.index("2 doubtful removals")
    for value in (CANARY[:6], TOKEN[:6], "db.example", "size", "hash"):
        assert value not in said + str(found)


def test_a_password_that_is_read_and_then_written_is_one_entry_until_it_is_rotated(box):
    session = Session().call("Read", {"file_path": "/work/app/.env"}, f"DB_PASSWORD={CANARY}")
    session.call("Write", {"file_path": "/work/app/db.py", "content": f"login('{CANARY}')"}, "ok")
    assert exposure(box, session) == [("dotenv", "DB_PASSWORD", "sent", "file", "/work/app/db.py")]
    assert "  written  /work/app/db.py" in box.cli("exposure").stdout
    assert CANARY not in box.cli("exposure", "--rotated", CANARY, code=1).stderr
    assert "is off the list" in box.cli("exposure", "--rotated", "db_password").stdout
    assert "no secret to rotate in 1 run.\n--all lists 1 more" in box.cli("exposure").stdout


def test_two_values_are_two_entries_and_one_value_under_two_names_is_one(local):
    saw(local, f"DB_PASSWORD={CANARY}")
    saw(local, f"PGPASSWORD='{CANARY}' psql\nDB_PASSWORD={OTHER}", day=2)
    assert due(local) == [(["DB_PASSWORD"], 1), (["DB_PASSWORD", "PGPASSWORD"], 2)]
    with pytest.raises(HushtrailError, match=f"2 different values .*{listed(local)[0].id}"):
        entry_called(listed(local), "DB_PASSWORD")


def test_a_rotation_lasts_until_the_value_is_seen_again(local):
    saw(local, f"A_TOKEN={OTHER}", day=2)
    latest = saw(local, f"A_TOKEN={OTHER} B_TOKEN={CANARY}", day=3)
    mark_rotated(local, entry_called(listed(local), "A_TOKEN"))
    local.restart()
    saw(local, f"A_TOKEN={OTHER}", day=1)  # an older session, imported late
    assert due(local) == [(["B_TOKEN"], 1)]
    local.erase(latest)
    assert due(local) == [(["B_TOKEN"], 1)]
    saw(local, f"C_TOKEN={OTHER}", day=4)
    assert due(local) == [(["A_TOKEN", "C_TOKEN"], 3), (["B_TOKEN"], 1)]


def test_fingerprints_show_nothing_and_die_with_the_runs_keys(local):
    runs = [saw(local, f"A_TOKEN={OTHER}") for _ in range(2)]
    local.call(requests.Report(runs[0], [steps.Prompt(f"A_TOKEN={OTHER}")]))
    prompts = [prompt for run in runs for prompt in local.events(run, "user.prompt")]
    sealed = [prompt["redaction"]["removed"][0]["fingerprint"] for prompt in prompts]
    assert len(set(sealed)) == 3
    [identity, again, foreign] = local.call(requests.Identify(runs[0], sealed)).ids
    assert identity == again and foreign is None
    mark_rotated(local, listed(local)[0])
    written = local.everything(*runs)
    assert OTHER not in written and identity[:8] not in written
    assert bytes.fromhex(identity) not in local.box.written() + base64.b64decode(sealed[0])
    local.erase(runs[0])
    assert local.call(requests.Identify(runs[0], sealed)).ids == [None] * 3
    assert [(entry.names, entry.runs) for entry in listed(local)] == [(["A_TOKEN"], 1)] * 2


def test_a_colleague_can_neither_test_a_guess_nor_mark_a_rotation(local):
    guesser = Caller(1001, "guest", False, frozenset({"approve"}))
    theirs = saw(local, f"A_TOKEN={OTHER}")
    guess = local.call(requests.Start("test"), caller=guesser).run_id
    local.call(requests.Report(guess, [steps.Prompt(f"A_TOKEN={OTHER}")]), caller=guesser)

    def identity(run_id):
        [removed] = local.events(run_id, "user.prompt")[0]["redaction"]["removed"]
        return local.call(requests.Identify(run_id, [removed["fingerprint"]]), caller=guesser).ids

    assert identity(theirs) != identity(guess)
    with pytest.raises(HushtrailError, match="grant"):
        local.call(requests.MarkRotated(theirs, (1, 0)), caller=guesser)


def test_a_flood_does_not_hide_the_password_in_it(local):
    tokens = [{"token": generate(str(n), "opaque")} for n in range(MAX_FINGERPRINTS + 9)]
    saw(local, f"{json.dumps(tokens)}\nDB_PASSWORD={CANARY}")
    assert (["DB_PASSWORD"], 1) in due(local)
    assert len(due(local)) == MAX_FINGERPRINTS + 1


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
    del session.lines[2]["message"]
    assert exposure(box, session) == [
        ("dotenv", "DB_PASSWORD", "sent", "command", "login [REDACTED:learned]"),
        ("assignment", "SMTP_PASS", "sent", "message", None),
        ("github_token", None, "seen", "prompt", None),
    ]
    assert box.json("exposure")[0]["places"][1]["where"] == "input"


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
def test_the_first_scrubs_names_are_paired_with_kinds(rules, names, expected):
    counts = [RuleCount(kind, count) for kind, count in rules.items()]
    removed = removed_in(Redaction(counts, sum(rules.values()), names, 1, False))
    assert {(each.kind, each.name) for each in removed} == expected


def test_the_first_scrubs_names_are_judged_without_their_values():
    names = ["DB_PASSWORD", "PASS", "STRIPE_KEY", "id-token", "pass_rate", "publicKey", "queryKey"]
    removed = removed_in(Redaction([RuleCount("assignment", 7)], 7, names, 1, False))
    assert [each.name for each in removed if each.sure] == ["DB_PASSWORD", "STRIPE_KEY"]
