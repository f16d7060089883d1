import pytest

from hushtrail.evidence import events
from hushtrail.protocol import requests, steps
from hushtrail.reports.pages import content_reader, run_events
from hushtrail.reports.readable import arguments, failure_reason, readable
from hushtrail.reports.timeline import timeline

EDIT = {"file_path": "a.py", "old_string": "a\nb\n", "new_string": "a\nc\n", "replace_all": False}
CALL = {"type": "tool_use", "id": "c1", "name": "Edit", "input": EDIT}


def shown(local, *recorded, **options):
    run_id = local.call(requests.Start("test")).run_id
    local.call(requests.Report(run_id, list(recorded)))
    lines = timeline(run_events(local, run_id), content_reader(local, run_id, "test"), **options)
    return [line.plain[14:] for line in lines if "┆" in line.plain or "why:" in line.plain]


def test_a_transcript_reads_as_the_conversation(local):
    def line(*blocks):
        return {"uuid": "u1", "cwd": "/srv", "message": {"content": list(blocks)}}

    use = steps.ToolUse("c1", "Edit", EDIT)
    assert shown(
        local,
        steps.Prompt("Fix it"),
        steps.Observe(line({"type": "text", "text": "Fix it"}), "transcript", True),
        steps.Message(line({"type": "thinking", "thinking": "Hm."}), ("reasoning",)),
        steps.Message(line({"type": "text", "text": "On it."})),
        steps.Message(line(CALL), ("tool_use",), (use,)),
        steps.Called(use),
        steps.Complete("c1", "ok", "\x1b[32mdone\x1b[0m\r\nwell\r\n"),
    ) == ["Fix it", "Hm.", "On it.", " a", "-b", "+c", "done", "well"]


def test_an_exchange_shows_what_is_new_in_it(local):
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    request = {"messages": [*earlier, {"role": "user", "content": "When?"}]}
    response = {"role": "assistant", "content": [{"type": "text", "text": "At noon."}]}
    exchanges = (
        steps.Exchange("anthropic", "messages", "gateway", request, each)
        for each in (response, "Overloaded")
    )
    assert shown(local, *exchanges) == ["When?", "At noon.", "When?", "Overloaded"]


def test_without_content_only_a_failure_is_read(local):
    calls = [steps.Decide(steps.ToolUse(each, "Bash", {"command": "make"})) for each in "ab"]
    results = steps.Complete("a", "ok", "fine"), steps.Complete("b", "failed", "x\nError: y\nz")
    assert shown(local, steps.Prompt("Go"), *calls, *results, reasons_only=True) == ["y: Error: y"]
    assert [read["seqs"] for read in local.own("content.accessed")] == [[7]]


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("Exit code 2\nno rule for target\n", "no rule for target"),
        ("<tool_use_error>File is missing</tool_use_error>", "File is missing"),
        ("Exit code 1", ""),
        ("x" * 300, "x" * 200 + "…"),
    ],
)
def test_a_reason_is_one_line(output, reason):
    assert failure_reason(output) == reason


def test_patches_and_several_edits_are_diffs():
    patch = {"command": "*** Begin Patch\n-a\n+b\n*** End Patch"}
    edits = {"edits": [{"oldText": "a", "newText": "b"}, {"oldText": "", "newText": "c"}]}
    assert [(s.form, s.text) for s in arguments(edits)] == [("diff", "-a\n+b"), ("diff", "+c")]
    assert [section.form for section in arguments(patch)] == ["diff"]


def test_a_message_of_an_unknown_shape_is_still_shown():
    (section,) = readable(events.ModelMessage(["text"]), {"answer": 42})
    assert section.text == "answer: 42"
