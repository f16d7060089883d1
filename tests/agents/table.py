"""The rows of the table in docs/agents.md, each made from a real agent's run.

HUSHTRAIL_TEST_WRITE_DOCS=1 writes them, where they would otherwise be compared.
"""

import json
import os
import re

from hushtrail.agents.registry import DIALECTS
from tests.agents.support import of, vault
from tests.support.programs import AGENT_PROGRAMS, ROOT

DOC = ROOT / "docs" / "agents.md"
STEPS = [
    {"thinking": "It may fail.", "text": "Trying it.", "shell": "echo no >&2; exit 3"},
    {"subagent": {"prompt": "Count.", "steps": [{"shell": "echo counted"}], "final": "One."}},
]


def version_of(agent):
    pins = (ROOT / "tests" / "rig" / "agents.py").read_text()
    return re.search(rf'@([\d.]+)",\s+"{AGENT_PROGRAMS[agent]}"', pins)[1]


def check_row(box, agent, events, imported):
    """Both lists of events come from a session that began with STEPS."""
    said = json.dumps(vault(box, events, "model.message"))
    calls = of(events, "tool.call")
    subagents = "none"
    if any(call["kind"] == "subagent" for call in calls):
        subagents = "marked" if any("agent_id" in call for call in calls) else "in their own run"
    found = [
        bool(of(events, "user.prompt")),
        of(events, "tool.result")[0].get("exit_code") == 3,
        "Trying it." in said,
        "It may fail." in said,
        any("transcript" in event["data"] for event in events),
        of(imported, "tool.result")[0]["outcome"] == "failed",
    ]
    title = DIALECTS[agent].title
    cells = [title, version_of(agent), *("yes" if each else "no" for each in found), subagents]
    row, text = f"| {' | '.join(cells)} |", DOC.read_text()
    written = re.search(rf"^\| {title} \| \d.*", text, re.MULTILINE)[0]
    if os.environ.get("HUSHTRAIL_TEST_WRITE_DOCS"):
        DOC.write_text(text.replace(written, row))
    else:
        assert written == row
