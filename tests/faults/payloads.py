"""A payload for any event of any agent, with every field that some agent reads."""

import importlib
from contextlib import suppress

SHELLS = {"cursor": "Shell", "gemini": "run_shell_command", "hermes": "terminal"}
SHELLS |= {"opencode": "bash", "pi": "bash"}
_CLEAR = ("model", "agent_type", "subagent_type", "trigger", "status", "source", "turn_id")
_CONTENT = ("prompt", "user_message", "assistant_response", "text", "error", "error_message")


def events_of(dialect):
    """Read from the agent's own table, so that a new event or agent is tried too."""
    module = importlib.import_module(type(dialect).__module__)
    with suppress(ModuleNotFoundError):
        module = importlib.import_module(f"{module.__package__}.events")
    return list(module._EVENTS)


def payload_of(dialect, event, clear, content):
    """`clear()` gives each text that a record may show, and `content()` each that it may not."""
    tool = SHELLS.get(dialect.name, "Bash")
    args = {"command": f"echo {clear()}", "description": clear(), "content": content()}
    result = {name: content() for name in ("stdout", "output", "llmContent")}
    blocks = [{"type": "text", "text": content()}, {"type": "thinking", "thinking": content()}]
    call = {"tool_name": tool, "tool_use_id": "c1", "tool_input": args, "tool_response": result}
    return {
        dialect.session_key: "s1",
        dialect.event_key: event,
        "cwd": "/work",
        "reason": clear(),
        **{name: clear() for name in _CLEAR},
        **{name: content() for name in _CONTENT},
        **call,
        "tool_calls": [call | {"tool_use_id": "c2"}],
        "tool_output": result,
        "extra": {"tool_call_id": "c1", "result": result},
        "input": {"callID": "c1", "tool": tool, "args": args},
        "output": {"args": args, "output": content(), "parts": blocks},
        "part": blocks[0],
        "event": {"toolCallId": "c1", "toolName": tool, "input": args, "text": content()}
        | {"content": blocks[:1], "message": {"content": blocks}, "reason": clear()},
    }
