"""Transcripts as they really lie on disk."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from hushtrail.agents import lines
from tests.importing.test_again import imported
from tests.importing.transcripts import CANARY, Session, commands, events, steps

SPELLINGS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "blank lines": lambda text: b"\n \n" + text.replace(b"\n", b"\n\n"),
    "no last line end": bytes.rstrip,
    "raw U+2028": lambda text: text.replace(b"\\u2028", "\u2028".encode()),
    "several objects on a line": lambda text: text.replace(b"\n", b"", 3),
    "unknown types": lambda text: b'{"type":"novel"}\n' + text + b'{"type":[],"message":{}}\n',
}


def test_every_spelling_gives_the_same_records(box):
    for name, spell in {"clean": bytes, **SPELLINGS}.items():
        path = steps(1, name=name).shell("echo a\u2028b", "a\u2028b").write(box.project)
        path.write_bytes(spell(path.read_bytes()))
    imported(box.project)
    runs = {}
    for event in events():
        data = event["data"]
        seen = event["type"], data.get("command"), data.get("output", {}).get("size")
        runs.setdefault(event["run_id"], []).append(seen)
    clean, *others = runs.values()
    assert ("tool.call", "echo a\u2028b", None) in clean
    assert others == [clean] * len(SPELLINGS)


def test_broken_and_cut_lines_are_reported_by_number_and_never_quoted(box):
    raw = steps(2).raw()
    broken = f'{{"type":"user","text":"DB_PASSWORD={CANARY}\n'.encode()
    path = box.folder / "s1.jsonl"
    path.write_bytes(
        b"".join([*raw[:3], broken, b"\xff\x00\n", *raw[3:], b'{"x":1}\n', raw[0][:30]])
    )
    said = box.cli("import", path).stdout
    assert "2 broken lines (line 4, 5); the last line is cut" in said
    assert "Passed over 1 line" in said and CANARY not in said
    assert commands() == ["step 0", "step 1"] and len(events("capture.gap")) == 2
    assert CANARY.encode() not in box.written()


def test_a_25_mb_line_is_imported_whole(box):
    text = "a line of text\n" * 1_600_000
    session = Session().call("Write", {"file_path": "big.txt", "content": text}, "ok")
    imported(session.shell("after").write(box.folder))
    write, after = events("tool.call")
    assert write["inputs"][0]["size"] == len(text) and after["command"] == "after"


def test_a_line_over_the_limit_becomes_a_gap(box, monkeypatch):
    monkeypatch.setattr(lines, "MAX_FRAME", 1000)
    imported(steps(1).say("x" * 5000).shell("after").write(box.folder))
    assert commands() == ["step 0", "after"]
    assert [gap["reason"] for gap in events("capture.gap")] == ["too_large"]


@pytest.mark.parametrize(
    ("value", "odd"),
    [('"\\ud800"', "surrogate"), ("9" * 30, "big_integer"), ("[" * 900 + "]" * 900, "too_deep")],
    ids=["surrogate", "big_integer", "too_deep"],
)
def test_an_odd_value_is_recorded_as_odd(box, value, odd):
    path = Session().call("Odd", {"value": "HERE"}, "ok").write(box.folder)
    path.write_text(path.read_text().replace('"HERE"', value))
    imported(path)
    assert events("tool.call")[0]["odd"] == [odd]


def test_the_newest_session_is_last_whatever_its_name_or_file_time(box):
    folder = box.user_home / ".claude" / "projects" / "-work-app"
    for name, day in (("b", "2026-03-09"), ("c", "2026-03-05"), ("a", "2026-03-01")):
        steps(1, name=name, day=day).write(folder)
    assert "Imported 3 runs (Claude Code 3) with 3 tool calls." in box.cli("import").stdout
    assert box.events(of="run.start")[0]["occurred_at"] == "2026-03-09T10:00:00.000Z"


def test_what_is_no_transcript_is_named_with_the_reason(box):
    (box.project / "data.jsonl").write_text(json.dumps({"password": CANARY}) + "\n")
    (box.project / "empty.jsonl").touch()
    (box.project / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(box.project / "pipe.jsonl")
    steps(1).write(box.project)
    reasons = [file["skipped"] for file in box.json("import", ".", "--agent", "codex")]
    assert reasons == ["not_a_transcript", "nothing_to_record", *["unreadable"] * 2, "other_agent"]
    assert "not a transcript of" in box.cli("import", "data.jsonl", code=1).stdout
    assert "No such file" in box.cli("import", "missing.jsonl", code=1).stderr
    assert "No transcripts in" in box.cli("import").stdout
    assert not box.home.store.exists()


def test_linked_folders_are_followed_once_and_every_file_passed_over_is_named(box):
    steps(1).write(box.folder / "elsewhere")
    (box.project / "linked").symlink_to(box.folder / "elsewhere")
    (box.project / "circle").symlink_to(box.project)
    (box.project / "unmounted").symlink_to("nowhere")
    (box.project / "damaged.jsonl.zst").write_text("plain text")
    others = [f"other-{number}.jsonl" for number in range(7)]
    for name in others:
        (box.project / name).write_text('{"type":"session.start","data":{"sessionId":"s"}}\n')
    said = box.cli("import", ".").stdout
    assert commands() == ["step 0"]
    assert all(words in said for words in (*others, "unmounted: No such", "zst: Damaged"))


def test_a_terminal_gets_a_progress_bar(box):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "hushtrail", "import", steps(1).write(box.folder)]
    env = box.env | {"TERM": "xterm"}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert b"Importing" in shown and done.stdout.startswith(b"Imported 1 run")
