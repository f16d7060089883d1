"""A .env file that Gemini CLI or opencode has put into a prompt."""

import os
from pathlib import Path

import pytest

from hushtrail.agents.gemini.dialect import DIALECT as GEMINI
from hushtrail.agents.gemini.transcript import Transcript
from hushtrail.agents.history import Thread
from hushtrail.agents.opencode.dialect import DIALECT as OPENCODE
from hushtrail.agents.opencode.history import HISTORY
from hushtrail.protocol import requests
from tests.support import fixtures

local = fixtures.local


def steps_for(text):
    """By each way in: the hooks, a subagent's task, and an import."""
    part = {"type": "text", "text": text}
    message = {"hook_event_name": "chat.message", "output": {"parts": [part]}}
    parts = HISTORY.reader(Path(), Thread("s", None, None, None))
    return [
        *GEMINI.parse_event({"hook_event_name": "BeforeAgent", "prompt": text}).steps,
        *Transcript(is_subagent=False).read({"type": "user", "content": [part]}),
        *Transcript(is_subagent=True).read({"type": "user", "content": [part]}),
        *OPENCODE.parse_event(message).steps,
        *OPENCODE.parse_event(message | {"agent_id": "a"}).steps,
        *parts.read({"role": "user", "part": part | {"synthetic": True}}),
    ]


def test_its_values_are_not_kept(local):
    first, second = (f"otter{os.urandom(4).hex()}" for _ in range(2))
    lines = f"HOST={first}\nREGION={second}"
    run = local.run()
    for text in (
        f"See @.env\n--- Content from referenced files ---\nContent from @.env:\n{lines.lower()}",
        f"<path>/work/.env</path>\n<content>\n1: HOST={first}\n2: REGION={second}\n</content>",
        f"Check these settings.\n{lines}\nBe brief.",
        f"Check {lines}",
    ):
        local.call(requests.Report(run.id, steps_for(text)))
    kept = local.everything(run.id)
    assert first not in kept and second not in kept and "Be brief." in kept


@pytest.mark.parametrize("text", ["Why does this fail?\nlimit = 5", "Run make with MODE=fast."])
def test_other_prompts_are_left_alone(text):
    assert not any(step.dotenv for step in steps_for(text))
