"""Play one Claude Code session through the real hook."""

import json
import os
from contextlib import contextmanager

from tests.support.local import of

DENIED = "rm -rf /"  # only ever decided on


def decision_of(reply):
    return (reply or {}).get("hookSpecificOutput", {}).get("permissionDecision")


def said(text):
    """A transcript line of the model's."""
    content = [{"type": "text", "text": text}]
    return {"type": "assistant", "message": {"role": "assistant", "content": content}}


def got(call_id, text, **fields):
    """A transcript line with a tool's result."""
    content = [{"type": "tool_result", "tool_use_id": call_id, "content": text, **fields}]
    return {"type": "user", "message": {"role": "user", "content": content}}


class Session:
    """Its runs are those that the signer starts from now on."""

    def __init__(self, reader, folder, earlier_runs=0):
        self.reader, self.box, self.folder = reader, reader.box, folder
        self.id = os.urandom(8).hex()
        self.transcript = folder / "transcript.jsonl"
        self.env = {}
        self._earlier_runs = earlier_runs

    def use_policy(self, text):
        path = self.folder / f"{self.id}.yaml"
        path.write_text(text)
        self.env["HUSHTRAIL_POLICY"] = str(path)

    def payload(self, event, **fields):
        return self.box.claude(event, self.id, transcript_path=str(self.transcript)) | fields

    def raw(self, payload):
        return self.box.hook(payload, env=self.env)

    def send(self, event, **fields):
        return self.raw(self.payload(event, **fields))

    def prompt(self, text="Go on."):
        return self.send("UserPromptSubmit", prompt=text)

    def pre(self, call_id, tool, args, **fields):
        return self.send(
            "PreToolUse", tool_use_id=call_id, tool_name=tool, tool_input=args, **fields
        )

    def post(self, call_id, tool, args, response, **fields):
        use = {"tool_use_id": call_id, "tool_name": tool, "tool_input": args}
        return self.send("PostToolUse", **use, tool_response=response, **fields)

    def bash(self, call_id, command, stdout=""):
        self.pre(call_id, "Bash", {"command": command})
        self.post(call_id, "Bash", {"command": command}, {"stdout": stdout, "stderr": ""})

    def end(self):
        self.send("SessionEnd", reason="other")

    @contextmanager
    def outage(self):
        """Kill the signer, and keep it from starting."""
        config = self.box.home.config
        text = config.read_text() if config.exists() else ""
        self.box.kill_signer()
        config.write_text("no_such_key: 1")
        yield
        config.write_text(text)

    def write(self, *lines):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def run_ids(self):
        return [run.run_id for run in self.reader.runs()[self._earlier_runs :]]

    @property
    def run_id(self):
        return self.run_ids()[-1]

    def events(self, event_type=None):
        events = [event for run in self.run_ids() for event in self.reader.events(run)]
        return of(events, event_type) if event_type else events

    def outcomes(self):
        return [(result["call_id"], result["outcome"]) for result in self.events("tool.result")]

    def everything(self):
        return self.reader.everything(*self.run_ids())
