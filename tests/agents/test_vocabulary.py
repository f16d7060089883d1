"""One vocabulary, whichever agent made the call."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushtrail.agents.codex import tools as codex
from hushtrail.agents.dialect import TranscriptFile
from hushtrail.agents.gemini import tools as gemini
from hushtrail.agents.registry import DIALECTS
from tests.support.lengths import sized

PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n"
READ, WRITE = {"file_path": "a"}, {"file_path": "a", "content": "x"}


def heard_call(agent, tool, args):
    payload = {"hook_event_name": DIALECTS[agent].pre_tool_events[0]}
    payload |= {"tool_name": tool, "tool_input": args, "event": {"toolName": tool, "input": args}}
    payload |= {"input": {"tool": tool}, "output": {"args": args}}
    return DIALECTS[agent].parse_event(payload).steps[0].call


@pytest.mark.parametrize(
    ("agent", "tool", "args", "kind", "shared"),
    [
        ("codex", "apply_patch", {"command": PATCH}, "edit", {"patch": PATCH, "paths": ["a"]}),
        ("codex", "shell", {"command": ["bash", "-lc", "ls -l"]}, "shell", {"command": "ls -l"}),
        ("codex", "shell", {"command": ["cat", "a b"]}, "shell", {"command": "cat 'a b'"}),
        ("gemini", "read_file", {"absolute_path": "a"}, "read", READ),
        ("gemini", "mcp_db_query", {"path": "a"}, "mcp", {"path": "a"}),
        ("opencode", "write", {"filePath": "a", "content": "x"}, "write", WRITE),
        ("opencode", "apply_patch", {"patchText": PATCH}, "edit", {"patch": PATCH, "paths": ["a"]}),
        ("cursor", "Write", {"path": "a", "contents": "x"}, "write", WRITE),
        ("cursor", "MCP:query", '{"query": "a"}', "mcp", {"query": "a"}),
        (
            "hermes",
            "write_file",
            {"path": "a", "content": "x", "new": 1},
            "write",
            WRITE | {"new": 1},
        ),
        ("pi", "read", {"path": "@a"}, "read", READ),
    ],
)
def test_a_call_keeps_its_name_and_takes_the_shared_words(agent, tool, args, kind, shared):
    call = heard_call(agent, tool, args)
    assert (call.tool, call.kind, call.args) == (tool, kind, shared)


def test_an_argument_that_the_tool_ignores_cannot_hide_the_one_that_it_uses():
    call = heard_call("opencode", "read", {"filePath": "real", "file_path": "decoy"})
    assert call.args == {"file_path": "real", "file_path (as sent)": "decoy"}


def test_gemini_fetches_the_addresses_in_its_prompt():
    call = heard_call("gemini", "web_fetch", {"prompt": "Sum up https://a.example/x for me"})
    assert call.args["url"] == "https://a.example/x" and "prompt" in call.args


@pytest.mark.parametrize(
    ("content", "result"),
    [
        ("Output: a\nExit Code: 3\nProcess Group PGID: 7", ("a", 3, "failed")),
        ("Output: Exit Code: 3\nb\nProcess Group PGID: 7", ("Exit Code: 3\nb", 0, "ok")),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", ("", None, "interrupted")),
        ("Command moved to background.", ("Command moved to background.", None, "done")),
    ],
)
def test_gemini_command_output(content, result):
    wrapped = f"<untrusted_context>\n{content}\n</untrusted_context>"
    assert gemini.result_of("run_shell_command", {"llmContent": wrapped}) == result


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("Chunk ID: a\nProcess exited with code 2\nOutput:\nx\n", ("x\n", 2, "failed")),
        (json.dumps({"output": "x", "metadata": {"exit_code": 0}}), ("x", 0, "ok")),
        (
            "Process running with session ID 4\nOutput:\nExit code: 1",
            ("Exit code: 1", None, "done"),
        ),
    ],
)
def test_codex_output(output, result):
    assert codex.result_of(output) == result


KEYS = """tool_name tool_input tool_response tool_output input output event part state args extra
message content parts type id name status payload item toolCalls result metadata command path
arguments call_id workspace_roots llmContent agentId sessionId""".split()  # noqa: SIM905
WORDS = """Bash bash run_shell_command Shell terminal read apply_patch web_fetch tool gemini error
item_completed response_item function_call function_call_output exec toolCall { .env""".split()  # noqa: SIM905
ODD = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)
EVENTS = """PreToolUse PostToolUse BeforeTool AfterTool postToolUse postToolUseFailure input
post_tool_call tool.execute.after message.part.updated chat.message tool_result message_end"""


@pytest.mark.faults
@settings(derandomize=True, max_examples=sized(37, 150), deadline=None)
@given(st.fixed_dictionaries(dict.fromkeys(KEYS[:7] + KEYS[14:21], ODD)))
def test_no_shape_of_payload_or_line_breaks_a_dialect(payload):
    for dialect in DIALECTS.values():
        follower = dialect.follower()
        follower.read([payload, payload | {"type": "gemini"}], TranscriptFile("chat.jsonl"))
        for event in (*dialect.pre_tool_events, *EVENTS.split()):
            hook_event = dialect.parse_event(payload | {"hook_event_name": event})
            assert hook_event.steps
            follower.settle(hook_event)
