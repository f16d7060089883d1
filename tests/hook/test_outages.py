"""What the hook does without a signer, and what the ledger says afterwards."""

import json
import os
import signal
import subprocess

from hushtrail.agents import hook_files
from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.client.fail_mode import FailMode
from hushtrail.transport import launch
from tests.support.local import secret
from tests.support.session import decision_of

LS = {"command": "ls"}


def test_an_outage_lets_calls_through_and_becomes_one_signed_gap(alone):
    alone.prompt()
    with alone.outage():
        replies = [alone.pre("c1", "Bash", {"command": "echo in the dark"})]
        replies.append(alone.prompt(token := secret()))
    for reply in replies:
        assert list(reply) == ["systemMessage"] and token not in str(reply)
        assert "is not recording" in reply["systemMessage"]
    written = alone.box.written()
    assert not [text for text in ("in the dark", token, alone.id) if text.encode() in written]
    alone.end()
    (gap,) = alone.events("capture.gap")
    assert (gap["reason"], gap["missed"]) == ("signer_unreachable", 2)
    assert gap["since"] < gap["until"]
    assert alone.reader.verify(alone.run_id).exit_code == 3


def test_a_gap_stays_with_the_run_that_missed_it(alone):
    alone.prompt()
    with alone.outage():
        alone.end()
    alone.send("SessionStart", source="resume")
    assert alone.reader.verify(alone.run_ids()[0]).exit_code == 3


def test_a_session_that_never_reached_the_signer_gets_a_run_with_a_gap(alone):
    with alone.outage():
        alone.prompt()
    alone.box.cli("up")
    assert [(run.agent, run.gaps) for run in alone.reader.runs()] == [("claude-code", 1)]


def test_fail_mode_closed_stops_calls_and_nothing_else(alone):
    alone.box.configure("fail_mode: closed")
    assert alone.pre("c1", "Bash", LS) is None
    with alone.outage():
        assert decision_of(alone.pre("c2", "Bash", LS)) == "deny"
        assert decision_of(alone.raw(b'{"hook_event_name": "PreToolUse", ')) == "deny"
        assert list(alone.prompt()) == ["systemMessage"]
    assert alone.events("run.start")[0]["fail_mode"] == "closed"


def test_a_signer_that_cannot_start_says_why(alone):
    alone.box.configure("fail_mod: open")
    hook = alone.box.start_hook(alone.payload("Stop"))
    out, err = hook.communicate()
    assert hook.returncode == 0 and all(b"signer.yaml, line 1" in each for each in (out, err))


def test_a_file_that_asks_for_closed_gets_it_though_no_signer_has_read_it(alone):
    alone.box.configure("fail_mode: closed\nretian: true\n")
    reply = alone.pre("c1", "Bash", LS)
    assert decision_of(reply) == "deny" and "line 2" in reply["systemMessage"]
    with Channel() as channel:
        assert not FailMode(channel).is_open


def test_down_ends_a_signer_that_hangs(alone, monkeypatch):
    monkeypatch.setattr(control, "_ANSWER_SECONDS", 0.05)
    alone.prompt()
    os.kill(hung := control.status(alone.box.home).pid, signal.SIGSTOP)
    assert control.stop(alone.box.home)
    assert alone.prompt() is None and control.status(alone.box.home).pid != hung
    assert len(alone.events("user.prompt")) == 2


def test_down_ends_no_process_but_the_one_that_has_the_lock(box):
    box.home.create()
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other,
        launch.lock(str(box.home.root), launch.SIGNER_LOCK, 0) as lock,
    ):
        os.write(lock.fileno(), b"%d" % other.pid)
        assert not control.stop(box.home) and other.poll() is None


def test_the_next_hook_brings_a_killed_signer_back(alone):
    alone.pre("c1", "Bash", LS)
    alone.box.kill_signer()
    assert control.status(alone.box.home) is None
    alone.post("c1", "Bash", LS, {"stdout": "a"})
    alone.end()
    assert alone.outcomes() == [("c1", "ok")]
    assert alone.reader.verify(alone.run_id).exit_code == 0


def test_the_fast_path_imports_nothing_heavy(session):
    session.prompt()
    script = session.box.home.hook / hook_files.SCRIPT
    command = [hook_files.hook_python(), "-I", "-S", "-X", "importtime", script, "claude-code"]
    payload = json.dumps(session.payload("Stop"))
    done = subprocess.run(
        command, input=payload, env=session.box.env, capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "_socket" in imported and not imported & {"os", "json", "socket", "typing", "re"}
    assert session.events("turn.end")
