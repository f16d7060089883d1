"""The shield through the real hook."""

import json
import os
import pty
import subprocess
import sys

import pytest

from hushtrail.scrub.markers import marker, with_values
from tests.shield.test_results import MARKER
from tests.support.local import password, secret
from tests.support.session import decision_of, said


def cat(session, text, call_id="c1", command="cat .env"):
    """What the model is given."""
    session.pre(call_id, "Bash", {"command": command})
    response = {"stdout": text, "stderr": "", "interrupted": False}
    reply = session.post(call_id, "Bash", {"command": command}, response)
    return reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"] if reply else text


def batch(session, call_id, told):
    call = {"tool_name": "Bash", "tool_input": {}, "tool_use_id": call_id, "tool_response": told}
    session.send("PostToolBatch", tool_calls=[call])


def directions(session):
    return [entry["direction"] for entry in session.box.json("exposure", session.run_id)]


def write(session, path, content, call_id="w1"):
    return session.pre(call_id, "Write", {"file_path": str(path), "content": content})


def test_it_is_off_until_chosen(session):
    text = f"TOKEN={secret()}"
    assert cat(session, text) == text and session.prompt(text) is None


@pytest.mark.parametrize("evidence", ["taken", "ignored", "none", "seen before", "seen after"])
def test_withheld_is_said_only_on_evidence(shielded, evidence):
    text = f"TOKEN={(token := secret())}"
    if evidence == "seen before":
        use = {"tool_use_id": "c0", "tool_name": "mcp__a__b", "tool_input": {}}
        assert "rotate" in shielded.send("PostToolUseFailure", **use, error=text)["systemMessage"]
    shown = cat(shielded, text)
    if evidence != "none":
        batch(shielded, "c1", text if evidence == "ignored" else shown)
    if evidence == "seen after":
        shielded.write({"type": "attachment", "attachment": {"type": "file", "content": text}})
        shielded.prompt()
    assert directions(shielded) == ["withheld" if evidence == "taken" else "seen"]
    assert token not in shielded.everything()


@pytest.mark.parametrize("is_heeded", [True, False])
def test_a_prompt_with_a_secret_is_stopped(shielded, is_heeded):
    assert shielded.prompt("Use the token in .env") is None
    reply = shielded.prompt(f"Use {(token := secret())}")
    assert reply["decision"] == "block" and token not in json.dumps(reply)
    shielded.write(*([] if is_heeded else [said("I will.")]))
    shielded.end()
    assert directions(shielded) == ["withheld" if is_heeded else "seen"]


def test_a_marker_is_written_only_as_its_value_and_only_to_its_file(shielded, tmp_path):
    (path := tmp_path / "app.conf").write_text(text := f"DB_PASSWORD={(value := password())}\n")
    shown = cat(shielded, text)
    reply = write(shielded, path, shown + "A=1\n")
    assert reply["hookSpecificOutput"]["updatedInput"]["content"] == text + "A=1\n"
    assert decision_of(reply) is None
    for number, (tool, args) in enumerate(
        [
            ("Write", {"file_path": str(tmp_path / "other"), "content": shown}),
            ("Write", {"file_path": str(path), "content": shown[:35]}),
            ("Bash", {"command": f"cat > {path} <<'E'\n{shown}E"}),
            ("Bash", {"command": f"sed -i 's/.*/{shown.strip().replace(']', chr(92) + ']')}/' a"}),
            ("mcp__files__write", {"path": str(path), "content": shown}),
        ]
    ):
        assert decision_of(shielded.pre(f"d{number}", tool, args)) == "deny"
        assert shielded.events("policy.decision")[-1]["rule_ids"][0] == "shield.marker"
    assert shielded.pre("t", "Agent", {"prompt": f"What is {shown}?"}) is None
    path.write_text(f"DB_PASSWORD={password()}\n")
    assert decision_of(write(shielded, path, shown, "w2")) == "deny"
    shielded.end()
    assert value not in shielded.everything()
    assert shielded.reader.verify(shielded.run_id).exit_code == 0


def test_a_write_that_is_put_to_the_person_has_the_value_too(session, tmp_path):
    session.use_policy("shield: true\nrules: [{id: mine, decision: ask, tool: Write}]")
    (path := tmp_path / "a").write_text(text := secret())
    reply = write(session, path, cat(session, text))
    assert decision_of(reply) == "ask"
    assert reply["hookSpecificOutput"]["updatedInput"]["content"] == text


def test_a_patch_takes_each_value_from_its_own_file():
    stands = marker("1" * 8, "key")
    patch = f"*** Begin Patch\n*** Update File: a\n {stands}\n*** Add File: b\n+{stands}\n"
    restored = with_values(patch, "", lambda path, _: "x\ny" if path == "a" else None)
    assert restored == patch.replace(f" {stands}", " x\n y")


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("", "*** Update File: a\n*** Move to: b"),
        ("a", "*** Add File: b"),
        ("b", "*** Add File: a"),
    ],
)
def test_a_patch_carries_no_value_to_another_file(path, headers):
    patch = f"*** Begin Patch\n{headers}\n+{marker('1' * 8, 'key')}\n"
    assert with_values(patch, path, lambda file, _: "x" if file == "a" else None) == patch


def test_an_outage_withholds_all_and_a_restart_loses_no_value(alone):
    alone.box.cli("setup", "--agent", "claude-code", "--shield")
    (path := alone.folder / "a").write_text(text := f"x {secret()}")
    shown = cat(alone, text)
    with alone.outage():
        read = {"type": "text", "file": {"filePath": "/a", "content": text, "numLines": 1}}
        reply = alone.post("c2", "Read", {}, read)["hookSpecificOutput"]["updatedToolOutput"]
        assert MARKER.fullmatch(reply["file"]["content"])
        assert reply == read | {"file": read["file"] | {"content": reply["file"]["content"]}}
        assert decision_of(write(alone, path, shown)) == "deny"
        for agent, event in (("codex", "PostToolUse"), ("gemini", "AfterTool")):
            assert "whole" in alone.box.hook(alone.payload(event), agent)["reason"]
    assert write(alone, path, shown)["hookSpecificOutput"]["updatedInput"]["content"] == text
    assert text[2:] not in alone.everything()


def test_a_signer_that_never_started_does_not_switch_it_off(alone):
    alone.use_policy("# shield: true")
    with alone.outage():
        assert "hookSpecificOutput" not in alone.post("c2", "Bash", {}, {"stdout": "anything"})
        alone.use_policy("# ours\r\nShield: True\r\n")
        assert MARKER.fullmatch(cat(alone, "anything"))
        alone.env["CLAUDE_ENV_FILE"] = str(script := alone.folder / "env.sh")
        alone.send("SessionStart")
        assert script.read_text().startswith("trap ")


def test_a_failed_commands_output_is_filtered_and_nothing_else(shielded, tmp_path):
    script, output = tmp_path / "env.sh", tmp_path / "claude-0/tasks/a.output"
    output.parent.mkdir(parents=True)
    shielded.env["CLAUDE_ENV_FILE"] = str(script)
    shielded.send("SessionStart")

    def run(command, is_piped=False):
        with output.open("w") as file:
            argv, sink = ["bash", "-c", f". {script}; {command}"], -1 if is_piped else file
            done = subprocess.run(argv, stdout=sink, stderr=-2, cwd=tmp_path, env={}, text=True)
        return done.returncode, MARKER.sub("@", done.stdout or output.read_text())

    token = secret()
    assert run(f"echo a {token} | cat > kept; cat kept >&2; (exit 4)") == (4, "a @\n")
    assert run(f"exec >> kept; echo b {token}; exit 5") == (5, "")
    assert (tmp_path / "kept").read_text() == f"a {token}\nb {token}\n"
    assert run("set -x; true")[1].count("\n") == 1
    assert run("echo c; exit 6", is_piped=True) == (0, "c\n\nExit code 6\n")


def test_setup_switches_it_and_doctor_says_what_it_covers(hooked):
    assert "The shield is off" in hooked.cli("doctor").stdout
    hooked.cli("setup", "--agent", "codex", "--agent", "hermes", "--shield")
    said = " ".join(hooked.cli("doctor").stdout.split())
    assert "Codex: results and prompts are shielded" in said and "Hermes: nothing is" in said
    policy = hooked.home.root / "policy.yaml"
    policy.write_bytes(b"\xef\xbb\xbfshield: true # mine\r\nconstraints: false")
    hooked.cli("setup", "--agent", "codex", "--no-shield")
    assert policy.read_bytes() == b"\xef\xbb\xbfshield: false # mine\r\nconstraints: false"
    assert "The shield is off" in hooked.cli("doctor").stdout


def test_setup_offers_it_in_a_terminal(box):
    person, terminal = pty.openpty()
    os.write(person, b"y\n")
    command = [sys.executable, "-m", "hushtrail", "setup", "--agent=pi", "--no-tell-agent"]
    for _ in range(2):  # the second has no answer to read, and needs none
        subprocess.run(
            command,
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
            env=box.env,
            timeout=60,
            check=True,
        )
    assert os.read(person, 1 << 16).count(b"Keep secrets from the model") == 1
    assert (box.home.root / "policy.yaml").read_text() == "shield: true\n"
    os.close(person)
    os.close(terminal)
