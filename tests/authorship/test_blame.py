"""Blame from calls, with the signer in this process."""

import os
import time

import pytest

from hushtrail.authorship.repository import Repository
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests, steps
from tests.authorship.support import Project, text
from tests.support.local import members, secret

MINE, THEIRS = text("mine"), text("theirs")
PATCH = (
    "*** Begin Patch\n*** Add File: a.py\n+" + THEIRS.replace("\n", "\n+")[:-1] + "*** End Patch"
)


def edit(old, new, **more):
    return "Edit", {"file_path": "a.py", "old_string": old, "new_string": new, **more}


@pytest.mark.parametrize(
    "call",
    [
        ("Write", {"file_path": "a.py", "content": THEIRS}),
        edit("", THEIRS),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "x", "new_string": THEIRS}]}),
        ("apply_patch", {"patch": PATCH}),
        ("Bash", {"command": f"cat >> a.py <<'EOF'\n{THEIRS}EOF"}),
    ],
)
def test_each_way_of_writing_leads_to_its_call_and_prompt(project, call):
    run = project.run(call)
    project.write("a.py", MINE + THEIRS)
    assert project.blame("a.py") == [None] * 4 + [run] * 4
    line = project.lines("a.py")[-1]
    assert (line.agent, line.model, line.prompt_seq, line.run_seq) == ("test", "m1", 1, 2)


@pytest.mark.parametrize("outcome", ["failed", "denied", "rejected"])
def test_a_call_that_did_not_write_gets_no_line(project, outcome):
    project.run((*edit("x", THEIRS), "", outcome))
    project.write("a.py", THEIRS)
    assert project.blame("a.py") == [None] * 4


def test_lines_that_a_run_only_repeats_stay_the_persons(project):
    read = "Read", {"file_path": "a.py"}, "".join(f"  1\t{x}\n" for x in MINE.splitlines())
    run = project.run(read, ("Write", {"file_path": "a.py", "content": MINE + THEIRS}))
    project.write("a.py", MINE + THEIRS + text("theirs", 1))  # and the person copies one
    assert project.blame("a.py") == [None] * 4 + [run] * 4 + [None]


def test_a_part_of_a_line_counts_everywhere_that_it_was_replaced(project):
    read = "Read", {"file_path": "a.py"}, MINE + THEIRS
    run = project.run(read, edit("compute_mine", "add", replace_all=True))
    project.write("a.py", MINE.replace("compute_mine", "add") + THEIRS)
    assert project.blame("a.py") == [run] * 4 + [None] * 4


def test_short_lines_are_told_apart_too(project):
    run = project.writes("a.py", "a\n\nb\n}\n")
    project.write("a.py", "a\n\nx\nb\n}\n}\n")
    assert project.blame("a.py") == [run, run, None, run, run, None]


def test_a_line_that_was_committed_before_the_run_is_not_the_runs(project):
    project.now = time.time() - 3600
    project.commit({"a.py": MINE})
    run = project.writes("a.py", MINE + THEIRS)
    assert project.blame("a.py") == [None] * 4 + [run] * 4
    project.commit()
    project.write("a.py", (MINE + THEIRS).replace("\n", " \r\n"))
    assert project.blame("a.py") == [None] * 4 + [run] * 4

    first = text("mine", 1)
    project.write("a.py", "    " + MINE + THEIRS)
    indenting = project.run(edit(first, "    " + first))
    assert project.blame("a.py") == [indenting, None, None, None] + [run] * 4


@pytest.mark.parametrize(
    "saved",
    [THEIRS.replace("\n", "\r\n"), "\ufeff" + THEIRS, THEIRS[:-1], THEIRS.replace(" = ", "=")],
)
def test_line_ends_a_bom_and_blanks_change_nothing(project, saved):
    run = project.writes("a.py", THEIRS)
    project.write("a.py", saved)
    assert project.blame("a.py") == [run] * 4


def test_renames_rebases_and_squashes_are_followed(project):
    project.now = time.time() - 9000
    project.commit({"a.py": MINE * 3})
    project.git("switch", "-qc", "topic")
    runs = []
    for name in ("one", "two"):
        runs += [project.run(edit("", text(name)))] * 4
        project.append("a.py", text(name))
        project.commit()
    os.rename(project.root / "a.py", project.root / "b.py")
    assert project.blame("b.py")[12:] == runs
    project.commit()
    project.git("switch", "-q", "main")
    project.commit({"other.py": MINE})
    project.git("rebase", "-q", "main", "topic")
    assert project.blame("b.py") == [None] * 12 + runs
    project.git("reset", "-q", "--soft", "main")
    project.commit()
    assert project.blame("b.py") == [None] * 12 + runs


def test_a_file_renamed_before_git_knew_it_is_followed_and_a_copy_is_not(project):
    run = project.writes("a.py", THEIRS)
    project.write("b.py", THEIRS)
    assert project.blame("b.py") == [None] * 4
    (project.root / "a.py").unlink()
    project.commit()
    assert project.blame("b.py") == [run] * 4


@pytest.mark.parametrize("cwd", ["/Users/someone/app", "C:\\work\\app"])
def test_the_checkout_may_have_lain_elsewhere(project, cwd):
    write = "Write", {"file_path": f"{cwd}/docs/a.py", "content": THEIRS}
    run = project.run(write, cwd=cwd, origin="import")
    project.commit({"docs/a.py": THEIRS, "a.py": THEIRS, "src/a.py": THEIRS})
    blamed = [project.blame(path)[0] for path in ("docs/a.py", "a.py", "src/a.py")]
    assert blamed == [run, None, None]


def test_clones_and_worktrees_share_runs_and_other_projects_do_not(project, tmp_path):
    run = project.writes("a.py", THEIRS)
    project.commit()
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    project.git("worktree", "add", "-q", tmp_path / "linked")
    for name in ("shallow", "linked"):
        assert Project(tmp_path / name, project.signer, init=False).blame("a.py") == [run] * 4
    other = Project(tmp_path / "other", project.signer)
    other.commit({"a.py": THEIRS, "more.py": ""})
    assert other.blame("a.py") == [None] * 4


@pytest.mark.parametrize(("origin", "count"), [("import", 3), ("import", 2), ("sdk", 3)])
def test_repeats_are_inferred_only_in_bulk_and_for_imports(project, origin, count):
    run = project.writes("a.py", THEIRS, origin=origin)
    project.commit({"a.py": THEIRS + text("theirs", count)})
    is_inferred = (origin, count) == ("import", 3)
    expected = [(run, False)] * 4 + [(run if is_inferred else None, is_inferred)] * count
    assert [(line.run_id, line.inferred) for line in project.lines("a.py")] == expected


def test_fingerprints_outlive_the_vault_and_die_on_erasure(project, local):
    run = project.writes("a.py", THEIRS)
    [(sealed,)] = rows = local.do(lambda d: d.storage.store.db.run("SELECT sealed FROM edits"))
    assert not any(sealed in member for member in members(local.export(run)).values())
    assert b"compute_theirs" not in local.box.written()
    local.restart("content: {retention_days: 0.000000001}")
    assert local.get(run, 1) == [{"state": "erased"}]
    assert project.blame("a.py") == [run] * 4

    [row] = local.do(lambda d: d.storage.store.db.run("SELECT * FROM edits"))
    local.erase(run)
    assert rows and not local.do(lambda d: d.storage.store.db.run("SELECT 1 FROM edits"))
    local.do(lambda d: d.storage.store.db.insert("edits", *row))  # as from a backup
    assert project.blame("a.py") == [None] * 4


@pytest.mark.parametrize("origin", ["sdk", "import"])
def test_runs_from_before_fingerprints_are_blamed_from_the_vault(project, local, origin):
    run = local.call(requests.Start("test", origin, cwd=str(project.root))).run_id
    use = steps.ToolUse("c", "Write", {"file_path": "a.py", "content": THEIRS})
    said = steps.Message({"message": {"content": [{"id": "c", "input": use.args}]}}, calls=(use,))
    made = [said, steps.Called(use)] if origin == "import" else [steps.Decide(use)]
    local.call(requests.Report(run, [*made, steps.Complete("c", "ok"), steps.End()]))
    for sql in ("DELETE FROM edits", "DELETE FROM meta WHERE name LIKE '%fingerprints'"):
        local.do(lambda dispatcher, sql=sql: dispatcher.storage.store.db.run(sql))
    local.restart()
    project.write("a.py", THEIRS)
    assert project.blame("a.py") == [run] * 4


def test_a_write_that_a_worker_records_is_blamed(shared, tmp_path):
    project = Project(tmp_path / "repo", shared)
    run = project.writes("a.py", THEIRS, ("Bash", {"command": "cat log"}, "a line\n" * 400_000))
    assert project.blame("a.py") == [run] * 4


def test_a_secret_is_neither_shown_nor_confirmed(project):
    planted = secret()
    run = project.writes("a.py", f'{THEIRS}token = "{planted}"\n')
    assert planted not in repr(project.lines("a.py"))
    project.write("a.py", f'{THEIRS}token = "{secret()}"\n')
    assert project.blame("a.py") == [run] * 5


def test_a_stranger_cannot_test_guesses_against_others_runs(project, local):
    project.writes("a.py", THEIRS)
    question = requests.FindEdits(["a.py"], THEIRS, time.time())
    assert local.call(question).edits
    assert not local.call(question, caller=local.stranger()).edits


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [("a.png", b"\x89\0", "binary"), ("big", "x" * 2**21, "1 MiB"), (".env", "A=b", "secrets")],
    ids=["binary", "large", "secret"],
)
def test_a_file_without_lines_gets_its_cause(project, path, content, cause):
    project.write(path, content)
    with pytest.raises(HushtrailError, match=cause):
        project.blame(path)


def test_no_repository_and_no_git_get_their_cause(tmp_path, monkeypatch):
    with pytest.raises(HushtrailError, match="no git repository"):
        Repository(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HushtrailError, match="git is not installed"):
        Repository(tmp_path)


def test_the_viewer_reaches_only_the_projects_own_files(project):
    project.commit({"a.py": "", ".gitignore": "notes\n", "notes": ""})
    (project.root / "link").symlink_to("notes")
    repository = Repository(project.root)
    assert repository.own_file("./a.py") == project.root / "a.py"
    for path in ("notes", "link", ".git/config", "../project/notes", "/etc/hostname", "*", "a\0"):
        with pytest.raises(HushtrailError, match="no such file"):
            repository.own_file(path)
