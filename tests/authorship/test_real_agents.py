"""A written file, a sed edit and a person's line, with real agents. Only the model is a mock."""

import json
import subprocess
import sys

import pytest

from tests.authorship.support import text
from tests.support.programs import ROOT, agents_prefix

STEPS = [
    {"write": {"path": "new.py", "content": text("new", 2)}},
    {"shell": "sed -i s/limit=1/limit=9/ old.py"},
]
GIT = "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm first"


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_each_is_told_apart(box, agent):
    script = {"prompt": "Go on.", "files": {"old.py": text("old", 3)}, "final": "Done."}
    (path := box.folder / "script.json").write_text(json.dumps(script | {"steps": STEPS}))
    command = [sys.executable, ROOT / "tests/rig/rig.py", agent, "--script", path]
    command += ["--npm-prefix", agents_prefix(agent), "--home", box.user_home, "--cwd", box.project]
    command += ["--before", f"{GIT}; hushtrail setup --agent {agent}"]
    command += ["--after", "hushtrail down", f"--env=HUSHTRAIL_HOME={box.home.root}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with (box.project / "new.py").open("a") as file:
        file.write("typed_by_a_person = True\n")

    assert [line["agent"] for line in box.json("blame", "new.py")] == [agent, agent, None]
    first, edited, last = box.json("blame", "old.py")
    assert (first["run_id"], edited["agent"], last["run_id"]) == (None, agent, None)
    assert edited["model"] and box.events()[edited["prompt_seq"]]["type"] == "user.prompt"
    assert (
        "2 files changed, 3 insertions(+), 1 deletion(-)"
        in box.cli("diff", "last", "--stat").stdout
    )
