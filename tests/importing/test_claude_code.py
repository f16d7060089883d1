"""The forms that Claude Code's transcripts have had."""

import pytest

from hushtrail.agents.claude_code.events import parse_event
from hushtrail.agents.claude_code.prompts import typed_in
from hushtrail.protocol.steps import Observe
from tests.importing.transcripts import CANARY, Session, steps

IMAGE = {"type": "image", "source": {}}


def with_ids(session, start=0):
    for number, line in enumerate(session.lines):
        line.setdefault("uuid", f"line-{start + number}")
    return session


@pytest.mark.parametrize("has_call", [True, False])
def test_a_result_before_its_call_or_without_it_keeps_the_dotenv_rule(ledger, has_call):
    file = {"filePath": "/work/.env", "content": f"MAILER={CANARY}\n"}
    session = steps(0).call("Read", {"file_path": "/work/.env"}, "", toolUseResult={"file": file})
    prompt, call, result = session.lines
    session.lines = [prompt, result, *[call] * has_call]
    ledger.imports(session.write(ledger.folder))
    assert (ledger.calls(), ledger.outputs()) == (["Read: ok"], ["MAILER=[REDACTED:dotenv]\n"])
    assert CANARY.encode() not in ledger.local.box.written()


def test_replayed_lines_add_nothing(ledger):
    session = with_ids(steps(2))
    ledger.imports(session.write(ledger.folder))
    session.lines += [*session.lines, *(line | {"uuid": "new"} for line in session.lines[1:3])]
    ledger.imports(session.write(ledger.folder))
    assert (ledger.prompts(), ledger.calls()) == (["Go on."], ["step 0: ok", "step 1: ok"])


def test_an_object_that_is_added_to_an_imported_line_is_imported(ledger):
    raw = [line.rstrip() for line in steps(1).raw()]
    for count in (1, 3):
        (ledger.folder / "s1.jsonl").write_bytes(b"".join(raw[:count]))
        ledger.imports()
    assert (ledger.prompts(), ledger.calls()) == (["Go on."], ["step 0: ok"])


@pytest.mark.parametrize("own_file", ["absent", "there", "found later"])
def test_a_subagent_in_progress_lines_is_recorded_once(ledger, own_file):
    helper = Session(isSidechain=True, agentId="a1").prompt("Help.").shell("rm -r dist")
    session = Session().call("Task", {"subagent_type": "Explore"}, "Done.")
    data = ({"type": "agent_progress", "agentId": "a1", "message": line} for line in helper.lines)
    session.lines[1:1] = [
        {"type": "progress", "parentToolUseID": "call-0", "data": d} for d in data
    ]
    path = session.write(ledger.folder)
    if own_file == "found later":
        ledger.imports(path)
    if own_file != "absent":
        helper.write(ledger.folder / "s1" / "subagents", "agent-a1.jsonl")
    ledger.imports(path)
    assert (ledger.prompts(), ledger.calls()) == ([], ["Task: ok", "rm -r dist: by a1: ok"])
    assert [start["parent_call_id"] for start in ledger.events("subagent.start")] == ["call-0"]


def test_an_early_sidechain_in_the_main_file_is_a_subagent(ledger):
    session = with_ids(steps(1).prompt("Help.").shell("ls"))
    for number in (3, 4, 5):
        session.lines[number] |= {"isSidechain": True, "parentUuid": f"line-{number - 1}"}
    ledger.imports(session.write(ledger.folder))
    assert (ledger.prompts(), ledger.calls()) == (["Go on."], ["step 0: ok", "ls: by line-3: ok"])


@pytest.mark.parametrize("is_link", [False, True])
def test_an_output_in_a_side_file_is_the_result_unless_that_is_a_link(ledger, is_link):
    told = "<persisted-output>\nToo large (60KB). Full output saved to: /a/s1/tool-results/b1.txt\n"
    session = Session().call("Bash", {"command": "dump"}, told, toolUseResult={"stdout": "one\n"})
    (saved := ledger.folder / "s1" / "tool-results" / "b1.txt").parent.mkdir(parents=True)
    if is_link:
        saved.symlink_to(ledger.folder / "private")
    saved.write_text(f"one\nDB_PASSWORD={CANARY}\n")
    ledger.imports(session.write(ledger.folder))
    [text] = ledger.outputs()
    assert text == "one\n" if is_link else text.startswith("one\nDB_PASSWORD=[REDACTED")
    assert CANARY.encode() not in b"".join(
        path.read_bytes() for path in ledger.home.root.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("first_line", [0, 3], ids=["whole", "from a compaction on"])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_fork_adds_only_its_own_work(ledger, first_line, at_once):
    with_ids(steps(2)).write(ledger.folder)
    if not at_once:
        ledger.imports()
    fork = with_ids(steps(2, name="s2").prompt("Other way.").shell("other"))
    del fork.lines[:first_line]
    fork.write(ledger.folder)
    ledger.imports()
    assert ledger.calls() == ["step 0: ok", "step 1: ok", "other: ok"]
    assert ledger.prompts() == ["Go on.", "Other way."]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<bash-notification>\n<status>failed</status>\n</bash-notification>\nRead it.", ""),
        ("<local-command-stdout>Bye</local-command-stdout>", ""),
        ('<teammate-message teammate_id="a">Do it.</teammate-message>', ""),
        ("Stop hook feedback:\nRun the tests.", ""),
        ("<system-reminder>Mind.</system-reminder>\nFix it.", "Fix it."),
        ([{"text": "<ide_opened_file>a.py</ide_opened_file>"}, {"text": "Why?"}], "Why?"),
        ([IMAGE, {"type": "text", "text": "What is this?"}], "What is this?"),
        ([IMAGE], "[Image]"),
        ("<command-name>/fix</command-name>\n<command-args>a b</command-args>", "/fix a b"),
        ("<my-button> does not render", "<my-button> does not render"),
    ],
)
def test_only_the_persons_words_are_a_prompt(content, typed):
    assert typed_in(content) == typed


def test_a_notice_is_no_prompt_in_a_transcript_or_in_a_hook(ledger):
    notice = "<task-notification>Never edit a.py</task-notification>"
    session = steps(0).prompt(notice).add("user", "Do it.", origin={"kind": "peer"})
    ledger.imports(session.write(ledger.folder))
    assert ledger.prompts() == ["Go on."] and len(ledger.events("input.observed")) == 3
    [step] = parse_event({"hook_event_name": "UserPromptSubmit", "prompt": notice}).steps
    assert isinstance(step, Observe)
