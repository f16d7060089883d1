"""Which fields are clear and which are content, under each capture setting."""

import hashlib
import json

import pytest

from tests.support.local import commitment, secret

CLEAR = {
    **{name: f"the {name}" for name in ("command", "file_path", "notebook_path", "path", "url")},
    **{name: f"the {name}" for name in ("pattern", "query", "glob", "description")},
    "subagent_type": "helper",
    "child_agent_id": "a1",
    "run_in_background": True,
    "timeout": 5000,
    "offset": 0,
    "limit": 20,
}


def call_of(local, tool, args, policy=None):
    run = local.run(policy)
    run.decide("c1", tool, args)
    return local.events(run.id, "tool.call")[0]


def inputs(call):
    return {content["name"]: content for content in call["inputs"]}


def test_what_a_call_did_is_clear_and_all_else_is_a_commitment(local):
    call = call_of(local, "Edit", CLEAR | {"old_string": "é before", "new_string": "after"})
    assert {name: call[name] for name in CLEAR} == CLEAR
    assert set(inputs(call)) == {"old_string", "new_string"}
    old = inputs(call)["old_string"]
    assert old["hash"].startswith("hmac-sha256:") and (old["size"], old["redacted"]) == (9, False)
    assert b"before" not in local.box.written()


def test_every_mcp_argument_is_content(local):
    call = call_of(local, "mcp__db__ask", {"query": "select 1", "path": "a"})
    assert set(inputs(call)) == {"query", "path"} and "query" not in call


@pytest.mark.parametrize(
    ("policy", "readable"),
    [
        ("extends: default", set()),
        ("reasoning_capture: true", set()),
        ("content_capture: full", {"asked", "written", "printed", "seen"}),
        (
            "content_capture: full\nreasoning_capture: true",
            {"asked", "written", "printed", "seen", "thought"},
        ),
    ],
)
def test_the_capture_settings_choose_what_is_readable(local, policy, readable):
    token = secret()
    with local.run(policy) as run:
        run.prompt(f"<asked> {token}")
        run.decide("c1", "Write", {"file_path": "a", "content": f"<written> {token}"})
        run.complete("c1", {"out": f"<printed> {token}"}, ok=True)
        run.observe(f"<seen> {token}")
        run.message(f"<thought> {token}")
    ledger = json.dumps(local.events(run.id))
    words = ("asked", "written", "printed", "seen", "thought")
    assert {word for word in words if f"<{word}> [REDACTED:" in ledger} == readable
    assert token not in ledger
    start, (summary,) = local.events(run.id)[0]["data"], local.verify(run.id).runs
    assert (start["content_capture"] == "full") == summary.full_content == ("full" in policy)
    assert start["reasoning_capture"] == summary.reasoning_capture == ("reasoning" in policy)


def test_plain_digests_are_of_scrubbed_content_and_arguments_stay_salted(local):
    run = local.run("digests: plain")
    run.prompt(f"use {secret()}")
    run.decide("c1", "Bash", {"command": "ls"})
    scrubbed = json.dumps(local.get(run.id, 1)[0]["content"]).encode()
    (prompt,), (decision,) = (local.events(run.id, t) for t in ("user.prompt", "policy.decision"))
    assert prompt["content"]["hash"] == "sha256:" + hashlib.sha256(scrubbed).hexdigest()
    assert prompt["content"]["redacted"] is True
    assert decision["args_commitment"].startswith("hmac-sha256:")


def test_the_policy_decides_on_raw_arguments_and_commits_to_them(local):
    args = {"command": f"login {secret()}"}
    rule = "{id: r, decision: deny, reason: No., argument: {command: 'ghp_[0-9a-f]+'}}"
    run = local.run(f"rules: [{rule}]")
    verdict = run.decide("c1", "Bash", args)
    record = local.records(run.id)[2]
    data = record["event"]["data"]
    assert (verdict.decision, verdict.rule_ids) == (data["decision"], data["rule_ids"])
    assert (data["decision"], data["rule_ids"], data["reasons"]) == ("deny", ["r"], ["No."])
    assert data["args_commitment"] == commitment(local.reveal(record, "args_commitment"), args)


def test_clear_fields_turns_the_others_into_content(local):
    facts = {"host": "my-laptop", "os_user": "my-login", "repo": "https://example.com/my-repo"}
    run = local.run("clear_fields: [command]", facts=facts, cwd="/my-folder")
    run.decide("c1", "Bash", {"command": "ls", "description": "my-reason"})
    (call,) = local.events(run.id, "tool.call")
    assert call["command"] == "ls" and set(inputs(call)) == {"description"}
    assert b"my-" not in local.box.written()


@pytest.mark.parametrize(
    "command",
    [
        "cat > a.txt <<'EOF'\nprivate words\nEOF\nls",
        "cat > a.txt <<-END\n\tprivate words\n\tEND",
        "cat > a.txt <<EOF\nprivate words, never ended",
        "cat > a.txt <<EOF\r\nprivate words\r\nEOF\r\n",
        "git commit a.txt -m \"$(cat <<'EOF'\nprivate words\nEOF\n)\"",
    ],
)
def test_a_body_inside_a_command_is_content(local, command):
    call = call_of(local, "Bash", {"command": command})
    assert "a.txt" in call["command"] and "[CONTENT:1]" in call["command"]
    assert "body 1" in inputs(call)
    assert b"private words" not in local.box.written()


@pytest.mark.parametrize("line", ["apply_patch '{}'", "apply_patch <<'EOF'\n{}\nEOF"])
def test_a_patch_inside_a_command_is_content_and_its_paths_are_clear(local, line):
    patch = "*** Begin Patch\n*** Add File: a.txt\n+private words\n*** End Patch"
    call = call_of(local, "Bash", {"command": line.format(patch)})
    assert b"private words" not in local.box.written()
    assert call.get("paths") == ["a.txt"]


def test_a_clear_field_is_cut_at_16_kib_after_scrubbing_with_a_commitment_to_the_whole(local):
    token = secret()
    command = "echo " + "é" * 8180 + f" {token} " + "é" * 100
    run = local.run()
    run.decide("c1", "Bash", {"command": command})
    record, whole = local.records(run.id)[1], local.get(run.id, 2)[0]["content"]["command"]
    call = record["event"]["data"]
    assert 16383 <= len(call["command"].encode()) <= 16384 and whole.startswith(call["command"])
    assert token[:12] not in call["command"]
    assert inputs(call)["command"]["cut"] is True
    assert inputs(call)["command"]["hash"] == commitment(local.reveal(record), whole)


def test_a_clear_field_of_16_kib_is_whole(local):
    call = call_of(local, "Read", {"file_path": "a" * 16384})
    assert len(call["file_path"]) == 16384 and call["inputs"] == []
