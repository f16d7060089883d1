"""The real agents' transcripts give what their hooks would have given."""

import json
import shutil

import pytest

from hushtrail.agents.registry import DIALECTS
from hushtrail.protocol.steps import Complete
from tests.importing.test_again import imported
from tests.importing.transcripts import CANARY, CAPTURES, Session, commands, events

FOLDERS = {
    "claude-code": ".claude/projects/-home-dev-project",
    "codex": ".codex/sessions/2026/12/25",
    "gemini": ".gemini/tmp/project/chats",
}
each_agent = pytest.mark.parametrize("agent", FOLDERS)


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def readable(box):
    box.configure("policy: full.yaml\n")
    (box.home.root / "full.yaml").write_text("extends: default\ncontent_capture: full\n")


@each_agent
def test_a_session_in_its_usual_place_becomes_a_run(box, agent):
    readable(box)
    folder = shutil.copytree(CAPTURES / agent / "basic", box.user_home / FOLDERS[agent])
    [path] = folder.iterdir()
    before = path.read_bytes(), path.stat().st_mtime_ns
    [file] = box.json("import")
    assert (file["agent"], file["calls"], file["broken_lines"]) == (agent, 5, 0)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before

    [prompt] = events("user.prompt")
    assert prompt["content"]["text"] == "Check this project, write a note and read it back."
    assert commands()[0] == "echo hello from the rig" and commands()[-1] == "cat .env"
    results = events("tool.result")
    assert [result["ok"] for result in results] == [True, False, True, True, True]
    assert results[1]["exit_code"] == 3
    assert results[3]["output"]["text"] == "first line\nsecond line\n"
    assert results[4]["redaction"]["rules"] == [{"kind": "dotenv", "count": 2}]
    assert sum("text" in message["parts"] for message in events("model.message")) == 6
    assert all(event["data"]["occurred_at"].startswith("2026-12-25T19:44") for event in events())

    found = [(one["name"], one["direction"], one["subject"]) for one in box.json("exposure")]
    assert found == [("DB_PASSWORD", "seen", "cat .env")]
    (box.project / "notes.txt").write_text("first line\nsecond line\n")
    assert "tool.result" in box.cli("match", "last", "notes.txt").stdout
    bundle = box.folder / "run.trail"
    box.cli("export", "last", "-o", bundle)
    assert "import" in box.cli("verify", bundle, code=3).stdout
    assert CANARY.encode() not in box.written(bundle) and b"db.example" not in box.written(bundle)
    assert imported(folder) == ["up_to_date"]


@each_agent
def test_a_subagent_goes_into_its_parents_run_in_its_place(box, agent):
    main = min((CAPTURES / agent / "subagent").glob("*.jsonl"))
    assert imported(main) == [None, None]
    assert len(events("run.start")) == 1
    [start], [stop], calls = events("subagent.start"), events("subagent.stop"), events("tool.call")
    parent = next(call for call in calls if call["kind"] == "subagent")
    assert start["parent_call_id"] == parent["call_id"] and stop["agent_id"] == start["agent_id"]
    whose = [(call.get("command"), call.get("agent_id")) for call in calls]
    assert whose[0] == ("ls colours.txt", None) and whose[-1][1] is None
    assert ("wc -l colours.txt", start["agent_id"]) in whose


@each_agent
def test_results_are_the_text_that_the_hooks_commit_to(box, agent):
    readable(box)
    imported(CAPTURES / agent / "basic", CAPTURES / agent / "subagent")
    hook_event = (
        DIALECTS[agent].parse_event(line) for line in lines_of(CAPTURES / agent / "hooks.jsonl")
    )
    steps = (step for one in hook_event for step in one.steps if isinstance(step, Complete))
    hooked = [step.result for step in steps if not step.second_hand and CANARY not in step.result]
    outputs = [result["output"] for result in events("tool.result")]
    assert len(hooked) >= 9
    assert sorted(output["text"] for output in outputs if not output["redacted"]) == sorted(hooked)


@each_agent
def test_renamed_copies_of_a_session_and_its_subagent_add_nothing(box, agent):
    copy = shutil.copytree(CAPTURES / agent / "subagent", box.folder / "copy")
    for number, path in enumerate(list(copy.rglob("*.jsonl"))):
        path.rename(path.with_name(f"{number}.jsonl"))
    imported(CAPTURES / agent / "subagent")
    assert imported(copy) == ["up_to_date"] * 2


@each_agent
def test_importing_a_few_lines_at_a_time_finds_the_same_calls(box, agent):
    [whole] = (CAPTURES / agent / "basic").iterdir()
    lines = lines_of(whole)
    for count in range(1, len(lines) + 2, 2):
        imported(write_lines(box.folder / whole.name, lines[:count]))
    assert len(events("tool.call")) == 5 and len(events("user.prompt")) == 1
    assert sum(result["outcome"] != "no_result" for result in events("tool.result")) == 5


def wrong_types(value):
    """The value, with each member in turn replaced by values of other types."""
    members = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, item in members:
        deeper = wrong_types(item) if isinstance(item, dict | list) else ()
        for other in (None, [7], {"x": 1}, *deeper):
            yield value | {key: other} if isinstance(value, dict) else [other]


@each_agent
def test_members_of_the_wrong_type_stop_nothing(box, agent):
    [whole] = (CAPTURES / agent / "basic").iterdir()
    lines = lines_of(whole)
    odd = [wrong for line in lines[: len(lines) * 2 // 3] for wrong in wrong_types(line)]
    assert imported(write_lines(box.folder / whole.name, [*lines, *odd])) == [None]
    assert events("run.final") and not events("error")


def test_a_claude_code_subagents_read_loses_its_line_numbers(box):
    readable(box)
    told = "     1→one\n     2→2\ttwo\n\n<system-reminder>\nMind.\n</system-reminder>\n"
    imported(Session().call("Read", {"file_path": "a"}, told).write(box.folder))
    assert events("tool.result")[0]["output"]["text"] == "one\n2\ttwo"


def test_an_older_codex_rollout_has_its_calls_as_functions(box):
    readable(box)
    arguments = json.dumps({"command": ["bash", "-lc", "cat .env"]})
    output = json.dumps({"output": "MODE=quiet\n", "metadata": {"exit_code": 0}})
    items = [
        {"type": "function_call", "name": "shell", "call_id": "c1", "arguments": arguments},
        {"type": "function_call_output", "call_id": "c1", "output": output},
    ]
    meta = {"type": "session_meta", "payload": {"id": "t1", "git": {"commit_hash": "abc123"}}}
    lines = [meta, *({"type": "response_item", "payload": item} for item in items)]
    imported(write_lines(box.folder / "rollout.jsonl", lines))
    [result] = events("tool.result")
    assert (commands(), result["exit_code"]) == (["cat .env"], 0)
    assert result["output"]["text"] == "MODE=[REDACTED:dotenv]\n"
    assert events("run.start")[0]["commit"] == "abc123"


def test_an_older_gemini_recording_is_one_object_that_is_rewritten_as_it_grows(box):
    [recording] = (CAPTURES / "gemini" / "basic").iterdir()
    header, *lines = lines_of(recording)
    messages = list({line["id"]: line for line in lines if "id" in line}.values())
    for count in (5, len(messages)):
        document = json.dumps(header | {"messages": messages[:count]}, indent=2)
        (box.project / "session-1.json").write_text(document)
        assert imported(box.project) == [None]
    assert imported(recording) == ["up_to_date"]
    assert len(events("tool.call")) == len(events("tool.result")) == 5


def test_a_gemini_subagent_outside_its_folder_is_skipped(box):
    [path] = (CAPTURES / "gemini" / "subagent").glob("*/*.jsonl")
    shutil.copy(path, box.project)
    assert imported(box.project) == ["no_parent"]


def test_a_file_that_a_gemini_prompt_refers_to_is_an_input_of_its_own(box):
    readable(box)
    parts = [
        *("Explain @.env", "\n--- Content from referenced files ---", "\nContent from @.env:\n"),
        *("MODE=quiet\n", "\n--- End of content ---"),
    ]
    prompt = {"id": "m1", "type": "user", "content": [{"text": text} for text in parts]}
    imported(write_lines(box.folder / "a.jsonl", [{"sessionId": "s1", "projectHash": "h"}, prompt]))
    assert events("user.prompt")[0]["content"]["text"] == "Explain @.env"
    [file] = events("input.observed")
    assert (file["source"], file["content"]["text"]) == (".env", "MODE=[REDACTED:dotenv]\n")


def test_a_codex_script_that_outlives_its_first_output_keeps_the_dotenv_rule(box):
    readable(box)
    code = 'text(await tools.exec_command({"cmd": "cat .env; sleep 60; cat .env"}))'
    items = [
        {"type": "custom_tool_call", "name": "exec", "call_id": "c1", "input": code},
        {"type": "custom_tool_call_output", "call_id": "c1", "output": "MODE=quiet\n"},
        {"type": "function_call", "name": "wait", "call_id": "c2", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c2", "output": "MODE=quiet\n"},
    ]
    lines = [{"type": "response_item", "payload": item} for item in items]
    imported(write_lines(box.folder / "rollout-1.jsonl", lines))
    outputs = [result["output"]["text"] for result in events("tool.result")]
    assert outputs == ["MODE=[REDACTED:dotenv]\n"] * 2


def test_a_codex_patch_that_writes_a_dotenv_file_keeps_no_value(box):
    box.configure("policy: all.yaml\n")
    policy = "extends: default\ncontent_capture: full\nreasoning_capture: true\n"
    (box.home.root / "all.yaml").write_text(policy)
    [rollout] = (CAPTURES / "codex" / "basic").iterdir()
    text = rollout.read_text().replace("notes.txt", ".env").replace("first line", "MODE=quiet-mode")
    (box.folder / rollout.name).write_text(text)
    imported(box.folder / rollout.name)
    assert events("tool.call")[2]["paths"] == [".env"]
    assert b"quiet-mode" not in box.written()
