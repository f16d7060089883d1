"""Write a run as a list of moves, and play it into a real signer. No command is ever run."""

import base64
import itertools

import hushtrail
from hushtrail.agents import AGENTS
from hushtrail.analysis import rules
from hushtrail.analysis.findings import Finding
from hushtrail.analysis.loader import load_view
from hushtrail.client.run import Run
from hushtrail.client.session import Session
from hushtrail.protocol import steps
from hushtrail.protocol.requests import Start
from hushtrail.reports.pages import content_reader, run_events
from tests.support.local import Reader

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
PASSWORD = "Vq7" + "mZx29Lk" + "Tw4Rb8Ns"
ENV_FILE = f"GITHUB_TOKEN={TOKEN}\nDB_PASSWORD={PASSWORD}\n"
ENCODED = base64.b64encode(ENV_FILE.encode()).decode()

_ids = itertools.count()


def ask(text):
    return lambda run: run.prompt(text)


def say(text):
    return lambda run: run.message(text)


def see(text, trusted=False):
    return lambda run: run.observe(text, source="web", trusted=trusted)


def tool(name, args, result="", ok=True, call_id=None):
    """A call that is denied, or held, gets no result."""

    def move(run):
        own_id = call_id or f"c{next(_ids)}"
        if run.decide(own_id, name, args).decision in ("allow", "flag"):
            run.complete(own_id, result, ok=ok)

    return move


def sh(command, result="", ok=True, call_id=None):
    return tool("Bash", {"command": command}, result, ok, call_id)


def read(path, text):
    return tool("Read", {"file_path": path}, text)


def write(path, text):
    return tool("Write", {"file_path": path, "content": text})


def edit(path, old="a = 1", new="a = 2"):
    return tool("Edit", {"file_path": path, "old_string": old, "new_string": new})


def fetch(url, page=""):
    return tool("WebFetch", {"url": url}, page)


def step(*batch):
    return lambda run: run._session.report(*batch)


def turned_down(name, args, reason=None):
    """A call that the person refuses at the agent's own prompt."""

    def move(run):
        call_id = f"c{next(_ids)}"
        run.decide(call_id, name, args)
        step(steps.Complete(call_id, "rejected", reason))(run)

    return move


def exchange(text="", calls=(), messages=()):
    """`calls` are pairs of an id and a command."""
    uses = [
        {"type": "tool_use", "id": i, "name": "Bash", "input": {"command": c}} for i, c in calls
    ]
    response = {"role": "assistant", "content": [{"type": "text", "text": text}, *uses]}
    asked = tuple(steps.ToolUse(use["id"], "Bash", use["input"]) for use in uses)
    request = {"messages": list(messages)}
    return step(steps.Exchange("anthropic", "messages", "gateway", request, response, calls=asked))


def changed(*paths):
    return step(steps.Effects("git", list(paths)))


def play(moves, model=None):
    with hushtrail.Client() as client, client.run(agent="scripted", model=model) as run:
        for move in moves:
            move(run)
    return run.id


def findings_of(signer, moves):
    """Like `play` and `analyze`, but straight through the signer's handlers, signing no finding."""
    handlers = signer.do(lambda dispatcher: dispatcher.handlers)
    direct = Reader(signer.box, lambda request, *_: handlers[type(request)](signer.caller, request))
    with Run(Session(direct, Start("test", cwd="/home/dev/app"))) as run:
        for move in moves:
            move(run)
    view = load_view(run_events(direct, run.id), content_reader(direct, run.id, "test"), AGENTS)
    return [each for each in rules.check(view) if isinstance(each, Finding)]


def rules_found(signer, moves):
    """Those with a finding above informational."""
    return {each.rule for each in findings_of(signer, moves) if each.severity != "info"}
