import msgspec
import pytest

from hushtrail.agents.registry import DIALECTS
from hushtrail.trace.ids import Ids, hashed
from hushtrail.trace.text import Machine
from hushtrail.trace.turns import Step, Usage, build_turn_end, search_succeeded

IDS = Ids(DIALECTS["claude-code"].descriptor, "s1", "p1")
MACHINE = Machine("orchid-7", "mwangi")
SEARCH = Step("search", call_id="c1", ms=5, ok=True)


def test_the_body():
    steps = [Step("assistant", "On orchid-7."), Step("tool", "rm x", name="Bash", ok=False), SEARCH]
    turn = build_turn_end(
        IDS, MACHINE, steps, final_text="Done é", user_text="Ask ana@example.org", model="m",
        usage=Usage(7, 0),
    )  # fmt: skip
    assert msgspec.json.decode(msgspec.json.encode(turn)) == {
        "session_id": hashed("s1"),
        "turn_id": hashed("s1|p1"),
        "harness": "claude-code",
        "status": "completed",
        "final_text": "Done é",
        "final_chars": 6,
        "user_text": "Ask [REDACTED:email]",
        "user_chars": 19,
        "model": "m",
        "usage": {"input_tokens": 7, "output_tokens": 0},
        "steps": [
            {"kind": "assistant", "text": "On [REDACTED:host].", "chars": 12},
            {"kind": "tool", "name": "Bash", "ok": False},
            {"kind": "search", "call_id": hashed("s1|c1"), "ms": 5, "ok": True},
        ],
    }


def test_the_answer_keeps_its_end_and_the_prompt_its_start():
    long = "start " + "é " * 20_000 + "end"
    turn = build_turn_end(IDS, MACHINE, [SEARCH] * 301, final_text=long, user_text=long)
    assert long.endswith(turn.final_text) and long.startswith(turn.user_text)
    assert {len(turn.final_text.encode()), len(turn.user_text.encode())} <= {32767, 32768}
    assert turn.truncated and turn.user_truncated and len(turn.steps) == 300


def test_text_too_large_to_scrub_is_left_out_and_says_so():
    turn = build_turn_end(IDS, MACHINE, [SEARCH], final_text="a" * 300_000)
    assert (turn.final_text, turn.final_chars, turn.truncated) == ("", 300_000, True)


def test_only_a_turn_with_a_search_that_succeeded_has_one():
    failed = [Step("search", call_id="c1", ok=False), Step("tool", name="Bash", ok=True)]
    assert build_turn_end(IDS, MACHINE, failed) is None
    assert build_turn_end(Ids(DIALECTS["gemini"].descriptor, "s1"), MACHINE, [SEARCH]) is None


@pytest.mark.parametrize(
    ("output", "ok", "succeeded"),
    [
        ('3 results for "a"\n', None, True),
        ('Output:\nNo results for "a"\n', False, True),
        ("", True, True),
        ("hushtrail: warning: the trace could not be prepared", True, True),
        ("hushtrail: the router at x cannot be reached", True, False),
        ("", None, False),
    ],
)
def test_success_is_read_from_the_output_before_the_exit_code(output, ok, succeeded):
    assert search_succeeded(output, ok) is succeeded
