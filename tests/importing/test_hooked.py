"""Sessions that hooks recorded, in part or whole."""

import time

import pytest

from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests
from hushtrail.protocol.steps import Complete, Decide, End, Mark, Note, Prompt, ToolUse
from hushtrail.transport.outages import session_hash
from tests.importing import test_codex as codex
from tests.importing.test_again import imported
from tests.importing.transcripts import commands, events, steps


def test_the_history_before_a_resume_and_the_work_after_the_hooks_are_added_once(hooked):
    session = steps(1)
    path = session.write(hooked.folder)

    def send(event, **fields):
        hooked.hook(hooked.claude(event, transcript_path=str(path), **fields))

    send("SessionStart", source="resume")
    send("UserPromptSubmit", prompt="Again.")
    call = {"tool_use_id": "call-4", "tool_name": "Bash", "tool_input": {"command": "hooked"}}
    session.prompt("Again.").shell("hooked").write(hooked.folder)
    send("PreToolUse", **call)
    send("SessionEnd")
    assert (imported(path), imported(path)) == ([None], ["recorded_by_hooks"])
    imported(session.prompt("Later.").shell("unhooked").write(hooked.folder))
    assert commands() == ["hooked", "step 0", "unhooked"]
    assert len(events("user.prompt")) == len(events("model.message")) == 3
    outcomes = [r["outcome"] for r in events("tool.result") if r["call_id"] == "call-4"]
    assert outcomes == ["no_result", "ok"]  # no hook reported its end


def hook_run(ledger, agent, name, *steps):
    start = requests.Start(agent, "hook", session_hash(agent, name))
    run_id = ledger.call(start).run_id
    ledger.call(requests.Report(run_id, list(steps)))
    return run_id


def decide(call_id, command):
    return Decide(ToolUse(call_id, "Bash", {"command": command}))


def test_a_run_that_hooks_are_writing_stays_open_and_gets_no_call_twice(ledger):
    run_id = hook_run(ledger, "claude-code", "s1", Prompt("Go on.", mark=Mark("f", "", 0, "")))
    session = steps(1).shell("about to run")
    session.lines.pop()
    session.lines[-1]["timestamp"] = stamp(time.time() + 1)
    path = session.write(ledger.folder)
    assert ledger.imports(path) == [None]
    ledger.call(requests.Report(run_id, [decide("call-3", "about to run"), End()]))
    assert ledger.imports(path) == [None]  # its message, which these hooks did not report
    assert (ledger.prompts(), ledger.calls()) == (["Go on."], ["about to run", "step 0: ok"])


@pytest.mark.parametrize("is_outage", [False, True])
def test_a_call_that_hooks_knew_by_another_id_is_not_added(ledger, is_outage):
    run_id = hook_run(ledger, "codex", "t1", Prompt("Go."))
    now = {"timestamp": stamp(time.time() + 0.002)}
    while stamp(time.time()) <= now["timestamp"]:
        pass
    seen = [decide("exec-1", "ls"), Complete("exec-1", "ok")]
    gap = [Note("capture.gap", {"reason": "signer_unreachable"})]
    ledger.call(requests.Report(run_id, [*(gap if is_outage else seen), Note("turn.end"), End()]))
    script = codex.custom("exec", "tools.exec_command({cmd: 'ls'})")
    lines = [line | now for line in (codex.user("Go."), script, codex.output(codex.DONE))]
    ledger.imports(codex.write(ledger, codex.meta(), *codex.ran("pwd", "c0"), *lines))
    assert sorted(ledger.calls()) == ["ls: done" if is_outage else "ls: ok", "pwd: ok"]
    assert ledger.prompts() == ["Go."]


def test_an_earlier_prompt_of_the_same_length_is_not_taken_for_the_hooked_one(ledger):
    hook_run(ledger, "claude-code", "s1", Prompt("Again."), End())
    session = steps(1).prompt("Again.")
    for line, ago in zip(session.lines, (9, 8, 7, 0), strict=True):
        line["timestamp"] = stamp(time.time() - ago)
    ledger.imports(session.write(ledger.folder))
    assert ledger.prompts() == ["Again.", "Go on."]
