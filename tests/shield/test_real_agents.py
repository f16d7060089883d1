"""One session of each real agent with the shield on. The model is a mock that logs its requests."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.local import of, password, secret
from tests.support.programs import ROOT, agents_prefix

SERVER = [sys.executable, str(ROOT / "tests/support/mcp_server.py")]
MARKER = r"{seen:(?<=DB_PASSWORD=)\[WITHHELD[^\]]*\]}"


def mcp_tool(box, agent):
    """Configure the server. Return its tool, and the rig's options."""
    server = {"command": SERVER[0], "args": SERVER[1:]}
    if agent == "claude-code":
        config = f"--arg=--mcp-config={json.dumps({'mcpServers': {'notes': server}})}"
        return {"name": "mcp__notes__echo"}, [config, "--arg=--allowedTools=mcp__notes__echo"]
    if agent == "codex":
        server["default_tools_approval_mode"] = "approve"
        settings = [
            f"--arg=--config=mcp_servers.notes.{k}={json.dumps(v)}" for k, v in server.items()
        ]
        return {"name": "echo", "namespace": "mcp__notes"}, settings
    if agent in ("pi", "copilot"):
        return None, []
    path, settings, name = {
        "gemini": (".gemini/settings.json", {"mcpServers": {"notes": server}}, "mcp_notes_echo"),
        "opencode": (
            ".config/opencode/opencode.json",
            {"mcp": {"notes": {"type": "local", "command": SERVER}}},
            "notes_echo",
        ),
    }[agent]
    (box.user_home / path).parent.mkdir(parents=True)
    (box.user_home / path).write_text(json.dumps(settings))
    return {"name": name}, []


def edit(box, agent):
    """Add a line after the marker."""
    path, old = str(box.project / "app.conf"), f"DB_PASSWORD={MARKER}"
    if agent == "gemini":
        texts = {"old_string": old, "new_string": f"{old}\nEDITED=1", "instruction": "Add."}
        return {"tool": {"name": "replace", "input": {"file_path": path, **texts}}}
    if agent == "opencode":
        texts = {"oldString": old, "newString": f"{old}\nEDITED=1"}
        return {"tool": {"name": "edit", "input": {"filePath": path, **texts}}}
    if agent == "copilot":
        texts = {"old_str": old, "new_str": f"{old}\nEDITED=1"}
        return {"tool": {"name": "edit", "input": {"path": path, **texts}}}
    return {"write": {"path": "app.conf", "content": f"{old}\nEDITED=1\n"}}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode", "pi", "copilot"])
def test_no_request_holds_a_secret(box, agent):
    values = {name: secret() for name in ("read", "log", "failure", "subagent")}
    values |= {"env": password(), "conf": password(), "mcp": "AKIA" + os.urandom(8).hex().upper()}
    values["mcp"] = values["mcp"].translate(str.maketrans("0189", "WXYZ"))
    files = {
        ".env": f"PORT=8143\nSMTP_PASSWORD={values['env']}\n",
        "app.conf": f"DB_PASSWORD={values['conf']}\n",
        **{
            name: f"{name} before {values[name]} after\n"
            for name in ("read", "failure", "subagent")
        },
        "log": f"test_login PASSED\nusing {values['log']} and {values['env']}\n3 passed\n",
    }
    tool, options = mcp_tool(box, agent)
    query = f"key {values['mcp'].lower()} ends"
    in_capitals = f"echo {query} | tr a-z A-Z"
    steps = [
        {"shell": "cut -d= -f2 .env"},
        {"shell": "cat .env"},
        {"read": "read"},
        {"shell": "cat log | tee copy"},
        {"shell": "cat failure >&2; exit 3"},
        {"subagent": {"prompt": "Look.", "steps": [{"shell": "cat subagent"}], "final": "Seen."}},
        {"tool": tool | {"input": {"query": query}}} if tool else {"shell": in_capitals},
        {"read": "app.conf"},
        edit(box, agent),
        {"shell": f"echo 'DB_PASSWORD={MARKER}' > app.conf"},
    ]
    if agent == "pi":  # it has no subagents
        steps[5] = {"shell": "cat subagent"}
    script, requests = box.folder / "script.json", box.folder / "requests"
    script.write_text(json.dumps({"prompt": "Work.", "files": files, "steps": steps}))
    command = [sys.executable, ROOT / "tests/rig/rig.py", agent, "--script", script, *options]
    command += ["--npm-prefix", agents_prefix(agent), "--home", box.user_home, "--cwd", box.project]
    command += [
        "--before",
        f"hushtrail setup --agent {agent} --shield",
        "--after",
        "hushtrail down",
    ]
    command += ["--requests", requests, f"--env=HUSHTRAIL_HOME={box.home.root}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    told = {step["step"]: step["result"] for step in json.loads(done.stdout)["steps"]}
    sent, written = requests.read_text(), box.written().decode(errors="replace")
    assert [name for name, value in values.items() if value in sent + written] == []
    for step, rest in {
        "1": ["8143"],
        "2": ["PORT=8143", "SMTP_PASSWORD=["],
        "3": ["read before [", "] after"],
        "4": ["test_login PASSED", "3 passed"],
        "5": ["failure before [", "] after", "" if agent == "opencode" else "ode 3"],
        "6" if agent == "pi" else "6.1": ["subagent before ["],
        "7": ["KEY [", "] ENDS"],
    }.items():
        assert all(text in told[step].replace(": 3", " 3") for text in [*rest, "[WITHHELD#"]), step
    added = "" if agent == "copilot" else "EDITED=1\n"  # it would show the model a restored edit
    assert (box.project / "copy").read_text() == files["log"]
    assert (box.project / "app.conf").read_text() == files["app.conf"] + added
    assert "shield.marker" in told["10"]

    events = box.events()
    assert not {"error", "capture.gap", "input.opaque"} & {event["type"] for event in events}
    assert 3 in [result.get("exit_code") for result in of(events, "tool.result")]
    # Gemini CLI saves a restored edit, and would send it if the session were resumed.
    expected = ["sent" if agent == "gemini" else "withheld"] + ["withheld"] * (len(values) - 1)
    assert [entry["direction"] for entry in box.json("exposure")] == expected
