"""Claude Code transcripts for tests, and ways to look at what came of them."""

import json
from pathlib import Path

from hushtrail.client.channel import Channel
from hushtrail.reports.pages import all_runs, run_records

CAPTURES = Path(__file__).parents[1] / "rig" / "captures"
CANARY = "canary-7f3k-Value9"  # the password in the captures' .env file


class Session:
    """A transcript in the making. Each line is one second later than the one before."""

    def __init__(self, name="s1", day="2026-03-01", cwd="/work/app", **common):
        self.name, self.day, self.lines = name, day, []
        self.common = {"sessionId": name, "cwd": cwd, **common}

    def add(self, kind, content, **fields):
        minute, second = divmod(len(self.lines), 60)
        time = f"{self.day}T10:{minute:02}:{second:02}.000Z"
        message = {"role": kind, "content": content}
        self.lines.append(
            {"type": kind, "message": message, "timestamp": time} | self.common | fields
        )
        return self

    def prompt(self, text):
        return self.add("user", text)

    def say(self, text):
        return self.add("assistant", [{"type": "text", "text": text}])

    def call(self, tool, args, result, **fields):
        call_id = f"{self.common.get('agentId', 'call')}-{len(self.lines)}"
        self.add("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": args}])
        block = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        return self.add("user", [block], **fields)

    def shell(self, command, output="done"):
        return self.call("Bash", {"command": command}, output)

    def raw(self):
        return [json.dumps(line).encode() + b"\n" for line in self.lines]

    def write(self, folder, name=None):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / (name or f"{self.name}.jsonl")
        path.write_bytes(b"".join(self.raw()))
        return path


def steps(count, **options):
    session = Session(**options).prompt("Go on.")
    for number in range(count):
        session.shell(f"step {number}")
    return session


def events(of=None):
    """Every event of every run in the ledger, or the data of those of one type."""
    with Channel() as channel:
        runs = list(all_runs(channel))
        found = [record["event"] for run in runs for record in run_records(channel, run.run_id)]
    return [event["data"] for event in found if event["type"] == of] if of else found


def commands():
    return [call.get("command") for call in events("tool.call")]
