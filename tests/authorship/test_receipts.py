"""attest, verify --commits and the action, as commands."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from hushtrail.authorship.change import change_of
from hushtrail.authorship.repository import Repository
from hushtrail.errors import HushtrailError
from tests.authorship.support import Project, text
from tests.support.forks import FORKS
from tests.support.local import members
from tests.support.programs import ROOT
from tests.support.session import DENIED
from tests.verify.logs import write_zip

OLD, THEIRS = text("old", 12), text("theirs")
RECEIPT = ".hushtrail/receipt.trail"
HOSTILE = "pytest -k '`x` | <img src=x> [a](b)\n# @team'"


@pytest.fixture(scope="module")
def made(shared):
    """A branch with a run's lines, a person's line and the receipt."""
    project = Project(shared.box.project, shared)
    project.now = time.time() - 9000
    project.commit({"a.py": OLD})
    project.git("switch", "-qc", "topic")
    calls = [("Bash", {"command": command}) for command in ("pytest early", HOSTILE, DENIED)]
    calls[1:1] = [("Edit", {"file_path": "a.py", "old_string": "", "new_string": THEIRS})]
    project.run_id = project.run(*calls[:-1], (*calls[-1], "", "denied"))
    project.commit({"a.py": OLD + THEIRS + "by_hand = 1\n", "logo.png": b"\0"})
    shared.box.cli("attest", "main..topic", "-o", RECEIPT)
    project.commit()
    return project


@pytest.fixture
def clone(made, tmp_path):
    made.git("clone", "-q", made.root, tmp_path / "clone")
    project = Project(tmp_path / "clone", None, init=False)
    project.git("branch", "-q", "main", "origin/main")
    project.key = made.signer.home.public_keys
    return project


def verify(clone, *options, receipt=RECEIPT):
    command = [sys.executable, "-m", "hushtrail", "verify", receipt, "--commits", "main..topic"]
    env = {"PATH": os.environ["PATH"], "HOME": str(clone.root.parent), **FORKS.env}
    command += ["--key", clone.key, *options]
    return subprocess.run(command, cwd=clone.root, env=env, capture_output=True, text=True)


def test_the_statement_counts_lines_and_holds_no_code(made):
    bundle = members(made.root / RECEIPT)
    statement = json.loads(bundle["statement.json"])
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    files = [(f["path"], f["runs"], f["no_run"]) for f in statement["predicate"]["files"]]
    assert files == [("a.py", [{"run_id": made.run_id, "lines": 4}], 1), ("logo.png", [], 0)]
    assert not any(b"compute_" in data or b"by_hand" in data for data in bundle.values())


def test_it_holds_after_a_rebase_and_fails_for_other_code(clone):
    clone.git("switch", "-q", "main")
    clone.commit({"a.py": "first = 0\n" + OLD.replace("limit=10", "limit=99")})
    clone.git("rebase", "-q", "main", "topic")
    done = verify(clone)
    assert done.returncode == 0 and "4 of the 5 lines" in done.stdout
    clone.append("a.py", "more = 1\n")
    clone.commit()
    done = verify(clone)
    assert done.returncode == 1 and "a.py is not the one in the receipt" in done.stdout


def test_every_other_change_has_another_digest(clone):
    def digest(change):
        change()
        clone.commit()
        found = change_of(Repository(clone.root), "main..topic").digest
        clone.git("reset", "-q", "--hard", "origin/topic")
        return found

    now = (clone.root / "a.py").read_text()
    changes = [
        lambda: clone.write(".hushtrail/other.trail", "a receipt is no part of the change"),
        lambda: clone.write(".hushtrail/run.sh", ""),
        lambda: clone.write("a.py", now.replace("by_hand", "  by_hand")),
        lambda: clone.write("a.py", now[len(OLD) :] + OLD),
        lambda: clone.write("a.py", now[:-1]),
        lambda: clone.write("logo.png", b"\0\0"),
        lambda: (clone.root / "a.py").chmod(0o755),
        lambda: clone.git("mv", "a.py", "b.py"),
    ]
    own, digests = change_of(Repository(clone.root), "main..").digest, [*map(digest, changes)]
    assert digests[0] == own and len(set(digests)) == len(changes)


def test_an_edited_statement_is_altered(clone):
    bundle = members(clone.root / RECEIPT)
    bundle["statement.json"] = bundle["statement.json"].replace(b'"lines":4', b'"lines":5')
    write_zip(clone.root / "edited.trail", bundle)
    assert verify(clone, "--markdown", receipt="edited.trail").returncode == 1


def test_a_shallow_clone_and_a_wrong_range_get_their_cause(made, tmp_path):
    made.git("clone", "-q", "--depth=1", "--no-single-branch", made.root.as_uri(), tmp_path / "c")
    for commits, cause in [("origin/main..topic", "unshallow"), ("topic", "such as main..topic")]:
        with pytest.raises(HushtrailError, match=cause):
            change_of(Repository(tmp_path / "c"), commits)


def test_a_change_without_a_run_gets_a_receipt_that_says_so(made):
    made.git("switch", "-qc", "alone", "main")
    made.commit({"mine.py": "mine = 1\n"})
    box, path = made.signer.box, made.root.parent / "alone.trail"
    box.cli("attest", "main..alone", "-o", path)
    made.git("switch", "-q", "topic")
    assert "0 of the 1 lines" in box.cli("verify", path, "--commits", "main..alone").stdout


def action(clone, **inputs):
    """Run the action's check as a runner would, with this installation in place of its own."""
    steps, temp = yaml.safe_load((ROOT / "action.yml").read_text()), clone.root.parent
    inputs = {name: each.get("default") for name, each in steps["inputs"].items()} | inputs
    step = steps["runs"]["steps"][-1]
    env = {name: inputs[value[11:-3]] for name, value in step["env"].items()}
    if not (temp / "hushtrail").exists():
        (temp / "hushtrail").symlink_to(Path(sys.executable).parents[1])
    env |= {"RUNNER_TEMP": temp, "GITHUB_STEP_SUMMARY": temp / "summary", "HOME": temp}
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    assert "${{" not in step["run"]
    done = subprocess.run(command, cwd=clone.root, env=env | {"PATH": os.environ["PATH"]})
    return done.returncode, (temp / "summary").read_text()


def test_the_action_writes_the_summary_and_refuses_another_key(clone, local):
    code, summary = action(clone, key=clone.key.read_text(), commits="main..topic")
    assert code == 0
    assert "Agents wrote 4 (80%) of 5 added lines." in summary and "| `test` | `m1` |" in summary
    assert "**Tests run after the last edit:** 1" in summary and "early" not in summary
    assert "**Denials:** 1" in summary and "**Approvals:** none" in summary
    [line] = [line for line in summary.splitlines() if "@team" in line]
    assert line.startswith("- `pytest") and line.count("`") == 2 and "<img" not in line

    inputs = {"key": local.home.public_keys.read_text(), "allow-reservations": "true"}
    assert action(clone, commits="main..topic", **inputs)[0] == 3
