"""What the signer replaces, and what it leaves."""

import base64
import os
import re

import pytest

from hushtrail.protocol.requests import Passage, Withhold
from hushtrail.protocol.steps import ToolUse
from tests.support.local import password, secret

MARKER = re.compile(r"\[WITHHELD#[0-9a-f]{8} [^\]]*\]")
TOKEN, PASSWORD = secret(), password()
KEY = "\n".join(base64.b64encode(os.urandom(48)).decode() for _ in range(3))
PEM = "-----%s RSA PRIVATE KEY-----"


def shield(local, value, command="true", run=None, files=()):
    run = run or local.run("shield: true")
    run.prompt("Go.")
    passage = Passage(value, (ToolUse("", "Bash", {"command": command}),))
    [shielded] = local.call(Withhold(run.id, [passage], list(files)))
    return shielded.value if shielded.written else value


@pytest.mark.parametrize(
    ("command", "text", "value"),
    [
        ("cat .env", "\ufeffPORT=8143\r\nDEBUG=true\r\nDB_PASSWORD=@ # ours\r\n", PASSWORD),
        ("cat .env", "URL=postgres://app:@@db/shop\nHOST=db.internal", PASSWORD),
        ("cat .env", 'SMTP_PASS="@"\n', "tulipan"),
        ("cat a.json", '{"user": "app", "password": "@", "n": "é"}', PASSWORD),
        ("cat log", "FAILED at 0a1b2c3d: sent @, then @.", TOKEN),
        ("gh auth token", "@\n", os.urandom(20).hex()),
        ("cat id", "before\n@\nafter", f"{PEM % 'BEGIN'}\n{KEY}\n{PEM % 'END'}"),
    ],
    ids=range(7),
)
def test_the_secret_goes_and_every_other_byte_stays(local, command, text, value):
    shown = shield(local, re.sub("@(?!db)", value, text), command)
    assert MARKER.sub("@", shown) == text
    assert shield(local, shown, command) == shown


@pytest.mark.parametrize(
    "text",
    [
        "password = request.form['password']\ntoken = get_token(user)",
        "API_KEY=your-key-here\nPORT=8143\nNODE_ENV=production",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b\n12 passed in 0.31s",
    ],
)
def test_what_is_no_secret_stays(local, text):
    assert shield(local, text, "cat .env.example app.py") == text


def test_bare_values_are_known_from_the_file_that_the_command_names(local):
    file = f"PORT=8143\nDB_PASSWORD={PASSWORD}\nSMTP_PASS=tulipan\n"
    shown = shield(local, f"8143\n{PASSWORD}\ntulipan\n", "cut -d= -f2 .env", files=[file])
    assert MARKER.sub("@", shown) == "8143\n@\n@\n"


def test_a_learned_secret_goes_in_its_other_forms(local):
    run = local.run("shield: true")
    shield(local, f"DB_PASSWORD={PASSWORD}", run=run)
    for form in (base64.b64encode(PASSWORD.encode()).decode(), "\0".join(PASSWORD) + "\0"):
        assert MARKER.sub("@", shield(local, f"got: {form}", run=run)) == "got: @"


def test_json_keeps_its_shape_and_its_images(local):
    image = {"type": "image", "mimeType": "image/png", "data": f"AAAA/{TOKEN}/AAAA"}
    shown = shield(local, {"rows": [{"password": PASSWORD, "port": 8143}], "image": image})
    assert MARKER.fullmatch(shown["rows"][0].pop("password"))
    assert shown == {"rows": [{"port": 8143}], "image": image}


def test_a_marker_confirms_no_guess_in_another_session(local):
    assert shield(local, TOKEN) != shield(local, TOKEN)
