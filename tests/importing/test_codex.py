"""The forms that Codex's rollouts have had."""

import json

import pytest
import zstandard

from hushtrail.agents.codex.rollout import Rollout
from hushtrail.agents.dialect import TranscriptFile
from hushtrail.protocol.steps import Called, Message
from tests.importing.transcripts import CANARY

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-q\n+r\n*** End Patch"
DONE = "Script completed\nWall time 0.1 seconds\nOutput:\n"
RUNNING = "Chunk ID: 1\nWall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\nso far"


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def meta(thread="t1", **fields):
    return {"type": "session_meta", "payload": {"id": thread, "cwd": "/work", **fields}}


def user(*texts):
    return item("message", role="user", content=[{"text": text} for text in texts])


def call(name, call_id="c1", **args):
    return item("function_call", name=name, call_id=call_id, arguments=json.dumps(args))


def custom(name, text):
    return item("custom_tool_call", name=name, call_id="c1", input=text)


def output(text, call_id="c1"):
    return item("function_call_output", call_id=call_id, output=text)


def exited(code, text=""):
    return f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{text}"


def ran(command, call_id):
    return [call("exec_command", call_id, cmd=command), output(exited(0), call_id)]


def ended(code, call_id="c1", **fields):
    return event("exec_command_end", call_id=call_id, exit_code=code, **fields)


def write(ledger, *lines, name="rollout-1.jsonl", hour=10):
    times = (f"2026-05-01T{hour}:00:{second:02}.000Z" for second in range(60))
    stamped = [{"timestamp": time} | line for time, line in zip(times, lines, strict=False)]
    path = ledger.folder / name
    path.write_text("".join(json.dumps(line) + "\n" for line in stamped))
    return path


def printed(code, text):
    return json.dumps({"exit_code": code, "output": text})


MAKE = call("exec_command", cmd="make")
TWO = "await tools.exec_command({cmd: 'a \\'b\\''}); await tools.exec_command({\"cmd\": `c`})"
PATCHED = event("patch_apply_end", call_id="exec-1", success=True, changes={"/work/a.py": {}})
FORMS = {
    "under its command": (
        [MAKE, output("Command: sh -c 'a\nExit code: 0\nOutput:\n'\n" + exited(2))],
        ["make: failed 2"],
    ),
    "aborted": ([MAKE, output("aborted by user after 3.0s")], ["make: interrupted"]),
    "aborted shell": (
        [MAKE, output("Wall time: 3.0 seconds\naborted by user")],
        ["make: interrupted"],
    ),
    "turn aborted": ([MAKE, event("turn_aborted")], ["make: interrupted"]),
    "rejected": ([MAKE, output("exec command rejected by user")], ["make: rejected"]),
    "declined": ([MAKE, ended(-1, status="declined"), output("No.")], ["make: rejected"]),
    "never started": ([MAKE, output("exec_command failed for `make`: No")], ["make: failed"]),
    "only prints so": ([MAKE, output(exited(0, "aborted by user"))], ["make: ok"]),
    "event first": ([MAKE, ended(1), output(RUNNING)], ["make: failed 1"]),
    "event last": ([MAKE, output(RUNNING), ended(1)], ["make: failed 1"]),
    "told twice": ([MAKE, output(exited(1)), ended(1)], ["make: failed 1"]),
    "event alone": ([MAKE, ended(1)], ["make: failed 1"]),
    "never ended": ([MAKE, output(RUNNING)], ["make: done"]),
    "polled": (
        [MAKE, output(RUNNING), call("write_stdin", "c2", session_id=7), output(exited(3), "c2")],
        ["make: failed 3", "write_stdin: failed 3"],
    ),
    "the user's own command": (
        [ended(0, command=["ls"], source="user_shell"), user("Hi")],
        ["ls: ok"],
    ),
    "a review's command": (
        [event("entered_review_mode"), ended(0, command=["ls"]), user("Hi")],
        [],
    ),
    "bad patch": (
        [custom("apply_patch", PATCH), output("apply_patch verification failed: no lines")],
        ["a.py: failed"],
    ),
    "MCP error": (
        [call("ask"), event("mcp_tool_call_end", call_id="c1", result={"Err": "No"}), output("No")],
        ["ask: failed"],
    ),
    "web": (
        [
            event("web_search_end", call_id="ws_1"),
            item("web_search_call", status="completed", action={"query": "wal"}),
            item("web_search_call", status="failed", action={"url": "https://a.example/"}),
            item("web_search_call", status="completed"),
        ],
        ["wal: ok", "https://a.example/: failed", "web_search: ok"],
    ),
    "script": (
        [custom("exec", 'text(await tools.exec_command({cmd:"rm x"}))'), output(DONE)],
        ["rm x: done"],
    ),
    "script that prints results": (
        [custom("exec", TWO), output(f"{DONE}{printed(0, 'x')}\n{printed(4, 'y')}")],
        ["a 'b': ok", "c: failed 4"],
    ),
    "script that prints text": (
        [custom("exec", TWO), output(f"{DONE}x y")],
        ["a 'b': done", "c: done", "exec: done"],
    ),
    "script that computes its command": (
        [custom("exec", "tools.exec_command({cmd: `rm ${x}`}) // {cmd: 'no'}"), output(DONE)],
        ["exec: done"],
    ),
    "script with a patch": (
        [custom("exec", f"await tools.apply_patch({json.dumps(PATCH)})"), PATCHED, output(DONE)],
        ["a.py: ok"],
    ),
    "failed script": (
        [
            custom("exec", f"tools.apply_patch(`{PATCH}`)"),
            output(DONE.replace("completed", "failed")),
        ],
        ["exec: failed"],
    ),
}


def test_a_call_is_recorded_once_with_its_stated_outcome(ledger):
    for form, (lines, _) in FORMS.items():
        write(ledger, meta(form, cwd=form), *lines, name=f"{form}.jsonl")
    ledger.imports()
    recorded = {run.cwd: ledger.calls([run]) for run in ledger.local.runs()}
    assert recorded == {form: calls for form, (_, calls) in FORMS.items()}


def test_a_command_that_ends_between_two_imports_is_recorded_once(ledger):
    lines = [meta(), MAKE, output(RUNNING), *ran("ls", "c2"), ended(1), *ran("pwd", "c3")]
    for count in (3, 5, 8):
        ledger.imports(write(ledger, *lines[:count]))
    assert ledger.calls() == ["make: done", "ls: ok", "pwd: ok"]


def test_a_dotenv_file_that_a_script_or_a_slow_command_reads_keeps_no_value(ledger):
    script = custom("exec", "text((await tools.exec_command({cmd: 'cat .env'})).output)")
    slow = [call("exec_command", "c2", cmd="cat .env"), output(RUNNING, "c2")]
    late = ended(0, "c2", aggregated_output="LATE=other-mode")
    ledger.imports(write(ledger, meta(), script, output(f"{DONE}MODE={CANARY}"), *slow, late))
    assert ledger.outputs() == ["MODE=[REDACTED:dotenv]", "LATE=[REDACTED:dotenv]"]
    assert CANARY.encode() not in ledger.local.box.written()


def test_a_script_that_prints_in_another_order_keeps_no_dotenv_value(ledger):
    code = "a = tools.exec_command({cmd: 'cat .env'}); b = tools.exec_command({cmd: 'ls'})"
    told = output(f"{DONE}{printed(0, 'a.py')}\n{printed(0, 'MODE=quiet-mode')}")
    ledger.imports(write(ledger, meta(), custom("exec", code), told))
    assert ledger.outputs() == ["a.py", "MODE=[REDACTED:dotenv]"]


def test_only_the_persons_words_are_a_prompt(ledger):
    context = user(
        "<environment_context>x</environment_context>", '<hook_prompt id="1">x</hook_prompt>'
    )
    ledger.imports(
        write(ledger, meta(), context, user("<image name=[Image #1]>", "</image>", "Look."))
    )
    assert ledger.prompts() == ["Look."]


@pytest.mark.parametrize("is_one_object", [False, True])
def test_a_rollout_of_2025(ledger, is_one_object):
    header = {"id": "t1", "timestamp": "2025-06-01T10:00:00.000Z", "instructions": None}
    result = json.dumps({"output": "a\n", "metadata": {"exit_code": 2}})
    lines = [user("List."), call("shell", command=["bash", "-lc", "ls"]), output(result)]
    items = [line["payload"] for line in lines]
    if is_one_object:
        text = json.dumps({"session": header, "items": items}, indent=2)
    else:
        text = "\n".join(map(json.dumps, [header, {"record_type": "state"}, *items]))
    (ledger.folder / ("rollout-1.json" if is_one_object else "rollout-1.jsonl")).write_text(text)
    ledger.imports()
    assert (ledger.prompts(), ledger.calls()) == (["List."], ["ls: failed 2"])
    assert ledger.events("run.start")[0]["occurred_at"] == header["timestamp"]


def test_a_rollout_that_is_compressed_later_adds_only_what_is_new(ledger):
    lines = [meta(), *ran("ls", "c1"), *ran(f"login --password={CANARY}", "c2")]
    ledger.imports(write(ledger, *lines[:3]))
    path = write(ledger, *lines)
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    assert (ledger.imports(), ledger.imports()) == ([None], ["up_to_date"])
    assert [call[:5] for call in ledger.calls()] == ["ls: o", "login"]
    assert not ledger.events("transcript.rewritten")
    assert CANARY.encode() not in ledger.local.box.written()


def test_a_review_is_a_subagent_even_if_it_names_no_parent(ledger):
    review = meta(source={"subagent": "review"})
    ledger.imports(write(ledger, review, user("Review."), *ran("git diff", "c1")))
    assert (ledger.prompts(), ledger.calls()) == ([], ["git diff: by t1: ok"])
    assert ledger.events("subagent.start")[0]["agent_type"] == "review"


PARENT, OLD_TURN, CHILD, NEW_TURN = (f"019d0000-000{n}-7000-8000-000000000000" for n in range(4))
SPAWNED = {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}


def family(source, has_turn_ids=True):
    def turn(turn_id):
        return event("task_started", turn_id=turn_id if has_turn_ids else None)

    parent = [meta(PARENT), turn(OLD_TURN), user("Ship."), *ran("git push", "c1")]
    own = meta(CHILD, source=source, forked_from_id=PARENT)
    return parent, [own, *parent, turn(NEW_TURN), user("List."), *ran("ls", "c2")]


@pytest.mark.parametrize("has_turn_ids", [True, False])
@pytest.mark.parametrize(("source", "whose"), [("cli", ""), (SPAWNED, f"by {CHILD}: ")])
def test_replayed_history_stays_with_the_agent_that_made_it(ledger, source, whose, has_turn_ids):
    parent, child = family(source, has_turn_ids)
    write(ledger, *parent)
    write(ledger, *child, name="rollout-2.jsonl", hour=11)
    ledger.imports()
    assert ledger.calls() == ["git push: ok", f"ls: {whose}ok"]
    assert ledger.prompts().count("Ship.") == 1 or not has_turn_ids


def test_a_fork_whose_source_is_gone_keeps_the_history(ledger):
    ledger.imports(write(ledger, *family("cli")[1]))
    assert ledger.calls() == ["git push: ok", "ls: ok"]


def test_the_relay_reports_no_replay_and_only_the_calls_that_have_no_hook():
    search = item("web_search_call", status="completed", action={"query": "wal"})
    steps = Rollout().read([*family(SPAWNED)[1], search], TranscriptFile("a", CHILD))
    assert [s.calls[0].tool for s in steps if isinstance(s, Message)] == [
        "exec_command",
        "web_search",
    ]
    assert [s.call.tool for s in steps if isinstance(s, Called)] == ["web_search"]


def test_arguments_that_nest_too_deep_inside_their_string_are_marked(ledger):
    write(ledger, meta(), call("f", a=json.loads("[" * 300 + "]" * 300)), output("ok"))
    ledger.imports()
    odd = [each["odd"] for kind in ("model.message", "tool.call") for each in ledger.events(kind)]
    assert odd == [["too_deep"]] * 2
