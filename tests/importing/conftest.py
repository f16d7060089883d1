import pytest

from hushtrail.importer import schedule, sending
from hushtrail.importer.sources import Finder
from tests.support.fixtures import local  # noqa: F401
from tests.support.local import of


class Ledger:
    """Imports into a signer in this process."""

    elsewhere = ""

    def __init__(self, signer):
        self.local, self.folder, self.home = signer, signer.box.project, signer.home

    def call(self, request):
        return self.local.call(request)

    def imports(self, *paths):
        finder = Finder(None)
        for path in paths or [self.folder]:
            list(finder.add(path))
        outcomes = list(schedule.import_sessions(self, finder.sessions(), lambda _: None))
        return [outcome.skipped for outcome in outcomes + finder.skipped]

    def events(self, event_type, runs=None):
        runs = runs or self.local.runs()
        return of([event for run in runs for event in self.local.events(run.run_id)], event_type)

    def prompts(self):
        return [prompt["content"]["text"] for prompt in self.events("user.prompt")]

    def outputs(self):
        return [result["output"]["text"] for result in self.events("tool.result")]

    def calls(self, runs=None):
        """For each call: what it was, whose it was if a subagent's, and how it ended."""
        rows, every_result = [], self.events("tool.result", runs)
        for call in self.events("tool.call", runs):
            results = (r for r in every_result if r["call_id"] == call["call_id"])
            ends = [r for r in results if r["outcome"] != "no_result"]
            what = next(filter(None, map(call.get, ("command", "paths", "query", "url", "tool"))))
            words = [" ".join(what) if isinstance(what, list) else what]
            words += [f"by {call['agent_id']}"] if "agent_id" in call else []
            words += [
                " ".join(map(str, filter(None, (e["outcome"], e.get("exit_code"))))) for e in ends
            ]
            rows.append(": ".join(words))
        return rows


@pytest.fixture
def ledger(local, monkeypatch):  # noqa: F811
    # This signer can be called from one thread only.
    monkeypatch.setattr(sending, "_send_each", lambda send, items: all(map(send, items)))
    (local.home.root / "full.yaml").write_text("extends: default\ncontent_capture: full\n")
    local.restart("policy: full.yaml\n")
    return Ledger(local)
