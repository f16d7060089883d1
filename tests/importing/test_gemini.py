"""The forms in which Gemini CLI has said how a command ended."""

import pytest

from hushtrail.agents.gemini.transcript import Transcript

OLDER = (
    "Command: make\nall\nDirectory: (root)\nOutput: {}\nError: (none)\nExit Code: {}\n"
    "Signal: {}\nBackground PIDs: (none)\nProcess Group PGID: 7"
)


@pytest.mark.parametrize(
    ("status", "told", "ending", "text"),
    [
        ("success", OLDER.format("no rule", 2, "(none)"), "failed 2", "no rule"),
        ("success", OLDER.format("(empty)", 0, "(none)"), "ok", ""),
        ("success", OLDER.format("a", "(none)", "SIGKILL"), "interrupted", "a"),
        (
            "success",
            "Too large.\na\nExit Code: 3\nProcess Group PGID: 7",
            "failed 3",
            "Too large.\na",
        ),
        ("error", "Output: a\nExit Code: 3\nProcess Group PGID: 7", "failed 3", "a"),
        ("cancelled", "User cancelled tool execution.", "interrupted", None),
        ("cancelled", "User denied execution.", "rejected", None),
    ],
)
def test_a_command_has_its_stated_outcome(status, told, ending, text):
    result = [{"functionResponse": {"response": {"output": told}}}]
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "make"}}
    message = {"type": "gemini", "toolCalls": [call | {"status": status, "result": result}]}
    *_, step = Transcript(is_subagent=False).read(message)
    assert f"{step.outcome} {step.exit_code or ''}".strip() == ending
    assert step.result == (told if text is None else text)
