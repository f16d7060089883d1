"""What a turn changed, through the real hook and real git."""

import base64
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.authorship.support import Project, text
from tests.importing.transcripts import CAPTURES
from tests.support.local import password, secret
from tests.support.session import Session

MINE, THEIRS = text("mine"), text("theirs")


@pytest.fixture
def repo(shared, tmp_path):
    project = Project(tmp_path / "repo", shared)
    project.commit({"a.py": text("old"), "b.py": text("old")})
    return project


class Agent(Session):
    def __init__(self, repo):
        super().__init__(repo.signer, repo.root.parent, len(repo.signer.runs()))
        self.repo = repo
        self.prompt()
        self.run = self.run_id

    def payload(self, event, **fields):
        return self.box.claude(event, self.id, cwd=str(self.repo.root)) | fields

    @contextmanager
    def shell(self, command="./script"):
        call = os.urandom(4).hex(), "Bash", {"command": command}
        self.pre(*call)
        yield
        self.post(*call, {"stdout": ""})

    def finish(self):
        self.send("Stop")
        self.end()

    def diff(self, *options):
        return self.box.cli("diff", self.run, *options).stdout


def test_a_persons_lines_between_turns_are_theirs(repo):
    repo.append("a.py", text("before", 1))
    agent = Agent(repo)
    with agent.shell("sed -i s/x/y/ a.py"):
        repo.append("a.py", text("one", 1))
    agent.send("Stop")
    repo.append("a.py", text("between", 1))
    agent.prompt()
    with agent.shell():
        repo.append("a.py", text("two", 1))
        repo.commit()
    agent.finish()
    repo.append("a.py", text("after", 1))
    assert repo.blame("a.py")[4:] == [None, agent.run, None, agent.run, None]
    prompts = [e["run_seq"] for e in agent.events() if e["type"] == "user.prompt"]
    assert [line.prompt_seq for line in repo.lines("a.py") if line.run_id] == prompts
    added = [line for line in agent.diff().splitlines(True) if line[:1] == "+" != line[1]]
    assert added == ["+" + text("one", 1), "+" + text("two", 1)]


def test_the_patch_applies_and_the_repository_is_untouched(repo, tmp_path):
    repo.git("config", "core.autocrlf", "true")
    (repo.root / "a.py").unlink()
    repo.git("checkout", "a.py")
    repo.git("clone", "-q", repo.root, tmp_path / "clone")

    def state():
        return {path: path.stat().st_mtime_ns for path in (repo.root / ".git").rglob("*")}

    before, agent = state(), Agent(repo)
    with agent.shell():
        repo.append("a.py", "added = 1\r\n")
        repo.write("new/c d.py", THEIRS)
        repo.write("logo.png", b"\x89PNG\0")
        (repo.root / "b.py").unlink()
    agent.finish()
    assert state() == before
    assert agent.diff("--stat").splitlines() == [
        " a.py       |    1 +",
        " b.py       |    4 ----",
        " logo.png   |    0 it is binary",
        " new/c d.py |    4 ++++",
        " 4 files changed, 5 insertions(+), 4 deletions(-)",
    ]
    subprocess.run(["git", "apply"], input=agent.diff().encode(), cwd=tmp_path / "clone")
    assert (tmp_path / "clone/new/c d.py").read_text() == THEIRS
    assert not (tmp_path / "clone/b.py").exists()


def test_two_sessions_in_one_checkout_keep_their_own_lines(repo):
    one, two = Agent(repo), Agent(repo)
    with one.shell("sed -i s/x/y/ a.py"):
        repo.append("a.py", MINE)
    with two.shell():
        repo.append("b.py", THEIRS)
    one.finish()
    two.finish()
    assert (repo.blame("a.py")[4:], repo.blame("b.py")[4:]) == ([one.run] * 4, [two.run] * 4)
    assert "b.py" not in one.diff() and "a.py" not in two.diff()


def test_a_turn_that_is_broken_off_keeps_only_what_its_calls_did(repo):
    agent = Agent(repo)
    with agent.shell():
        repo.append("a.py", THEIRS)
    agent.send("Notification")  # the file system's clock moves on meanwhile
    repo.append("b.py", MINE)
    agent.prompt()
    agent.finish()
    assert (repo.blame("a.py")[4:], repo.blame("b.py")[4:]) == ([agent.run] * 4, [None] * 4)


def test_what_a_checkout_brings_is_not_the_runs_and_a_submodules_edit_is(repo, tmp_path):
    Project(tmp_path / "lib", None).commit({"lib.py": MINE})
    repo.git("submodule", "-q", "add", tmp_path / "lib")
    repo.commit()
    repo.git("switch", "-qc", "other")
    repo.commit({"a.py": MINE, "b.py": MINE})
    repo.git("switch", "-q", "main")
    agent = Agent(repo)
    with agent.shell():
        repo.git("switch", "-q", "other")
        repo.append("b.py", THEIRS)
        repo.append("lib/lib.py", THEIRS)
    agent.finish()
    changed = [(each["path"], each["added"]) for each in agent.events("file.changed")]
    assert changed == [("b.py", 4), ("lib/lib.py", 4)]
    assert repo.blame("lib/lib.py") == [None] * 4 + [agent.run] * 4


def test_changed_secrets_leak_nothing(repo):
    def key(lines):
        armour = "-----%s RSA PRIVATE" + " KEY-----\n"
        return armour % "BEGIN" + "".join(f"{line}\n" for line in lines) + armour % "END"

    body = [base64.b64encode(os.urandom(48)).decode() for _ in range(21)]
    planted = secret(), password(), os.urandom(6).hex()
    repo.commit({"deploy.txt": key(body[:20])})
    agent = Agent(repo)
    with agent.shell():
        repo.write("deploy.txt", key([*body[:10], body[20], *body[11:20]]))
        repo.append("a.py", f'token = "{planted[0]}"\ndb_password = "{planted[1]}"\n')
        repo.write(".env.local", f"PLAIN={planted[2]}\n")
    agent.finish()
    everything = agent.everything() + agent.diff()
    assert [each for each in (*planted, *body) if each in everything] == []
    assert "# .env.local was added: it holds secrets" in everything
    assert "compute_old" not in agent.box.written(repo.signer.export(agent.run)).decode("latin-1")


def test_without_a_look_at_the_tree_the_calls_give_the_patch(repo):
    change = {"file_path": "c.py", "old_string": "limit=3", "new_string": "limit=9"}
    run = repo.writes("c.py", THEIRS, ("Edit", change))
    done = repo.signer.box.cli("diff", run)
    assert "only what edit calls did" in done.stderr
    (repo.root / "c.py").unlink()
    subprocess.run(["git", "apply"], input=done.stdout.encode(), cwd=repo.root)
    assert (repo.root / "c.py").read_text() == THEIRS.replace("limit=3", "limit=9")
    repo.signer.erase(run)
    assert "vault" in repo.signer.box.cli("diff", run, code=1).stderr


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_each_agents_imported_edits_are_shown_and_blamed(repo, agent):
    [run] = {each["run_id"] for each in repo.signer.box.json("import", CAPTURES / agent / "basic")}
    patch = repo.signer.box.cli("diff", run).stdout
    assert "+++ b/notes.txt\n@@ -0,0 +1,2 @@\n+first line\n+second line\n" in patch
    repo.write("notes.txt", "first line\nsecond line\n")
    assert None not in repo.blame("notes.txt")


def test_the_command_shows_a_range_and_keeps_text_as_text(repo):
    run = repo.writes("c.py", THEIRS + "# \x1b[2J\n")
    box, file = repo.signer.box, repo.root / "c.py"
    assert [(x["line"], x["run_id"]) for x in box.json("blame", file, "-L", "2,+2")] == [
        (2, run),
        (3, run),
    ]
    said = box.cli("blame", file).stdout
    assert "\\x1b[2J" in said and f"--run {run[:12]} --seq 1" in said
    assert "the file has 5" in box.cli("blame", file, "-L", "9,12", code=2).stderr
