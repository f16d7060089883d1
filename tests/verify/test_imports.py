"""What a stranger must trust in order to run `hushtrail verify`."""

import json
import os
import subprocess
import sys

import msgspec
import pytest

from hushtrail.authorship.attest import attest
from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.change import change_of
from hushtrail.authorship.repository import Repository
from hushtrail.cli.verify import command as verify_command
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.notes import WitnessKey
from hushtrail.protocol import requests
from hushtrail.protocol.steps import Decide, End, ToolUse
from hushtrail.reports.disclosure import Choice, gather
from hushtrail.reports.export import export
from hushtrail.reports.pages import find_run
from hushtrail.viewer.report import report_of, write_page
from tests.authorship.support import Project, text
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


def verify(local, *arguments):
    """What it prints, and the modules that it has loaded: ours, and others' packages."""
    arguments = "verify", *arguments, "--key", local.home.public_keys
    env = {"PATH": os.environ["PATH"], "HOME": local.box.folder, "HUSHTRAIL_HOME": local.home.root}
    command = [sys.executable, "-I", "-c", COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=local.box.project, env=env)
    assert done.returncode in (0, 3) and not done.stderr, done
    *printed, loaded = done.stdout.splitlines()
    modules = [name.partition(".") for name in loaded.split()]
    ours = {rest for top, _, rest in modules if top == "hushtrail"}
    return printed, ours, {top for top, _, _ in modules}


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

    [report], ours, others = verify(local, path, "--json")
    [run] = json.loads(report)["runs"]
    assert (run["incidents"], run["agent_approvals"]) == (1, 1)
    assert {name for name in ours if not name.startswith(("verify", "evidence"))} <= AROUND_IT
    assert "verify.claims" in ours and FOREIGN.isdisjoint(others)


def test_no_option_loads_the_shell_parser_or_the_scrub(local):
    project, folder = Project(local.box.project, local), local.box.folder
    project.commit({"a.py": ""})
    run_id = project.writes("a.py", text("a"), ("Bash", {"command": "pytest"}))
    project.commit()
    repository = Repository(project.root)
    change = change_of(repository, "HEAD~..HEAD")
    statement = attest(local, Blamer(local, repository), change, lambda _: None)
    bundle = folder / "receipt.trail"
    export(local, [run_id], bundle, statement=canonical(msgspec.to_builtins(statement)))
    disclosed = gather(local, [find_run(local, run_id)], Choice.of(["prompts"]))
    (folder / "disclosure").write_bytes(disclosed.encoded())
    (folder / "prompt").write_text("Go on.")
    (folder / "witness").write_text(WitnessKey("witness", os.urandom(32)).verifier.vkey)
    opening = "--record", local.records(run_id)[1]["seq"], "--salt", disclosed.items[0].salt
    ways = [
        (bundle, "--commits", "HEAD~..HEAD", "--markdown", "--deep"),
        (bundle, "--disclosure", folder / "disclosure"),
        (bundle, *opening, "--content", folder / "prompt", "--json"),
        ("--ledger", "--witness", folder / "witness", "--quorum", 1),
    ]
    options = {name for each in verify_command.params for name in each.opts if name[0] == "-"}
    assert options <= {"--key"}.union(*ways)
    for arguments in ways:
        printed, ours, others = verify(local, *arguments)
        assert ("- `pytest`: exited 0" in printed) == ("--markdown" in arguments)
        assert not [name for name in ours if name.startswith(("shell", "scrub", "policy"))]
        to_read_the_store = {"sqlite3", "yaml"} if "--ledger" in arguments else set()
        assert FOREIGN & others <= to_read_the_store, arguments
