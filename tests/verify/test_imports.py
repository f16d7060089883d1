"""What a stranger must trust in order to run `hushtrail verify`."""

import json
import subprocess
import sys

import pytest

from hushtrail.protocol import requests
from hushtrail.protocol.steps import Decide, End, ToolUse
from hushtrail.viewer.report import report_of, write_page
from tests.support import fixtures

local = fixtures.local

POLICY = """
rules: [{id: deploy, decision: ask, command: deploy}, {id: nope, decision: deny, command: nope}]
incidents: [{id: denied, when: {rule: nope}}]
approvals: {agents: [{identity: "user:guest", rules: deploy, budget: 1}]}
"""
COMMAND = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from hushtrail.cli import main
main()
"""
# Beside the verifier: the command line, and finding this home's key file.
AROUND_IT = {
    *(
        "",
        "errors",
        "cli",
        "cli.verify",
        "cli.output",
        "cli.process",
        "reports",
        "reports.escaping",
    ),
    *("home", "home.layout", "home.system", "transport", "transport.environment", "transport.link"),
}
FOREIGN = {"tree_sitter", "tree_sitter_bash", "re2", "yaml", "sqlite3", "psycopg", "httpx"}


@pytest.mark.parametrize("as_page", [False, True])
def test_the_command_loads_only_the_verifier_and_the_format(local, as_page):
    policy = local.box.policy(POLICY)["HUSHTRAIL_POLICY"]
    run_id = local.call(requests.Start("test", policy=policy)).run_id
    for word in ("nope", "deploy"):
        step = Decide(ToolUse(word, "Bash", {"command": word}))
        held = local.call(requests.Report(run_id, [step])).approval_id

    local.call(requests.AnswerApproval(held, True), caller=local.stranger())
    local.call(requests.Report(run_id, [End()]))
    path = local.export(run_id)
    if as_page:
        write_page(report_of(path), path := path.with_suffix(".html"))

    arguments = ["verify", path, "--json", "--key", local.home.public_keys]
    command = [sys.executable, "-I", "-c", COMMAND, *arguments]
    report, loaded = subprocess.check_output(command, text=True).splitlines()
    [run] = json.loads(report)["runs"]
    assert (run["incidents"], run["agent_approvals"]) == (1, 1)
    modules = [name.partition(".") for name in loaded.split()]
    ours = {rest for top, _, rest in modules if top == "hushtrail"}
    assert {name for name in ours if not name.startswith(("verify", "evidence"))} <= AROUND_IT
    assert "verify.claims" in ours and FOREIGN.isdisjoint(top for top, _, _ in modules)
