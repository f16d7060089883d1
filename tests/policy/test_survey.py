"""Decisions that depend on what the disk holds. The commands decided on are never run."""

import json
import subprocess

import pytest

from hushtrail.agents import AGENTS
from hushtrail.hook.survey import look
from hushtrail.policy import Call, Places
from hushtrail.policy.survey import Survey
from hushtrail.tools import kind_of
from tests.policy.support import DEFAULT
from tests.support.local import secret


def decide(folder, tool="Bash", **args):
    home = str(folder.parent)
    call = Call(tool, kind_of(tool), args, str(folder))
    seen = Survey(call, home, AGENTS).answered_by(look)
    return DEFAULT.decide(Call(tool, call.kind, args, call.cwd, seen=seen), Places(home)).decision


def git(folder, *args):
    who = "-c", "user.name=A", "-c", "user.email=a@example.com"
    subprocess.run(["git", *who, "-C", folder, *args], check=True, capture_output=True)


def write(path, text="changed"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def repository(folder):
    for name, text in {"src/a.py": "a", "b.py": "b", ".gitignore": "*.log\n__pycache__"}.items():
        write(folder / name, text)
    for args in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "First")):
        git(folder, *args)
    return folder


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop")


def held(repo, commands):
    decisions = {command: decide(repo, command=command) for command in commands}
    assert set(decisions.values()) <= {"allow", "ask"}, decisions
    return [command for command, decision in decisions.items() if decision == "ask"]


LOSE_AN_EDIT = [
    "git reset --hard",
    "git checkout -- .",
    "git checkout HEAD src",
    "git checkout src",
    "git checkout -f main",
    "gh pr checkout 3 --force",
    "git restore src/a.py",
    "git switch --discard-changes main",
    "cd src && nice -n 5 git restore .",
    "cd /; git -C ~/shop reset --hard origin/main",
    "git ls-files | xargs rm",
    "git stash && git stash drop",
]
KEEP_IT = [
    "git restore b.py",
    "git restore --staged .",
    "git checkout main",
    "git reset HEAD~1",
    "git clean -fd",
    "git commit -am wip && git reset --hard HEAD~1",
    "git stash && git checkout -f main",
]


def test_only_a_command_that_would_lose_an_edit_is_held(repo):
    assert held(repo, LOSE_AN_EDIT) == []
    write(repo / "src/a.py")
    assert held(repo, LOSE_AN_EDIT + KEEP_IT) == LOSE_AN_EDIT
    git(repo, "add", ".")
    assert held(repo, ["git restore .", "git restore -SW ."]) == ["git restore -SW ."]


def test_clean_is_judged_by_what_it_would_remove(repo):
    commands = ["git clean -f", "git clean -fd", "git clean -fdx", "git clean -fdx src"]
    write(repo / "__pycache__/a.pyc")
    (repo / "empty").mkdir()
    assert held(repo, commands) == []
    write(repo / "run.log")
    assert held(repo, commands) == ["git clean -fdx"]
    write(repo / "new/c.py")
    assert held(repo, [*commands, "git clean -nfd", "git reset --hard"]) == commands[1:3]
    assert held(repo, ["git add -A && git reset --hard"])


def test_a_stash_may_be_dropped_once_its_work_is_back(repo):
    commands = ["git stash drop", "git stash drop stash@{0}", "git stash clear"]
    assert held(repo, commands) == []
    write(repo / "b.py")
    write(repo / "new.py")
    git(repo, "stash", "-u")
    assert held(repo, commands) == commands
    git(repo, "stash", "apply")
    assert held(repo, commands) == []
    (repo / "new.py").unlink()
    assert held(repo, commands) == commands


def test_a_tree_that_cannot_be_seen_gets_a_flag(repo):
    for command in ("cd ../gone && git reset --hard", "cd $X && git reset --hard"):
        assert decide(repo, command=command) == "flag"


def test_the_look_writes_nothing_and_runs_none_of_the_repositorys_programs(repo):
    write(repo / ".gitattributes", "* filter=x")
    write(repo / "b.py", "c")
    git(repo, "stash")
    write(repo / "b.py", "d")
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(repo, "config", key, f"touch {repo}/ran")
    index = (repo / ".git/index").stat().st_mtime_ns
    assert len(held(repo, ["git reset --hard", "git stash drop", "git clean -f"])) == 3
    assert not (repo / "ran").exists()
    assert (repo / ".git/index").stat().st_mtime_ns == index


OURS = {"matcher": "*", "hooks": [{"type": "command", "command": "python hushtrail-hook.py"}]}
HOOKED = json.dumps({"model": "a", "hooks": {"PreToolUse": [OURS]}})


@pytest.mark.parametrize("name", ["../.claude/settings.json", ".claude/settings.local.json"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"model": "a"', '"model": "b"', "allow"),
        ('"PreToolUse": [', '"PreToolUse": [{"hooks": [{"command": "lint"}]}, ', "allow"),
        ('"model": "a"', '"disableAllHooks": true', "deny"),
        ('"model": "a"', '"disableAllHooks": false', "allow"),
        ('"model": "a"', '"webhooks": false', "allow"),
        ('"model": "a"', '"env": {"HUSHTRAIL_POLICY": "lax.yaml"}', "deny"),
        ('"model": "a"', "broken", "deny"),
        ('"*"', '"Read"', "deny"),
        ("PreToolUse", "Unused", "deny"),
        ("python", "true", "deny"),
    ],
)
def test_a_change_to_settings_is_judged_by_what_it_does(tmp_path, name, old, new, expected):
    project = tmp_path / "shop"
    project.mkdir()
    write(project / name, HOOKED)
    patch = f"*** Update File: {name}\n@@\n-{HOOKED}\n+{HOOKED.replace(old, new)}\n*** End Patch"
    assert decide(project, "Edit", file_path=name, old_string=old, new_string=new) == expected
    assert decide(project, "Write", file_path=name, content=HOOKED.replace(old, new)) == expected
    edits = [{"oldText": old, "newText": new}]
    assert decide(project, "Edit", file_path=name, edits=edits, content=HOOKED) == expected
    assert decide(project, "apply_patch", patch=patch) == expected


def test_a_projects_settings_without_our_hooks_are_ordinary_files(tmp_path):
    project, name = tmp_path / "shop", ".claude/settings.json"
    assert decide(project, "Write", file_path=name, content='{"hooks": {}}') == "allow"
    write(project / name, "{}")
    assert decide(project, command=f"echo '{{}}' > {name}") == "allow"
    assert decide(project, command="rm -r .claude") == "allow"
    assert decide(project, command=f"cp /tmp/a.json {name}") == "ask"
    write(project / ".claude/settings.local.json", HOOKED)
    assert decide(project, command="rm -r .claude") == "deny"


def test_the_client_looks_in_its_own_directory(local, repo, monkeypatch):
    monkeypatch.chdir(repo)
    run = local.run()
    assert run.decide("a", "Bash", {"command": "git reset --hard"}).decision == "allow"
    write(repo / "b.py")
    assert run.decide("b", "Bash", {"command": "git reset --hard"}).rule_ids == ["git.discard"]


def test_the_hook_looks_for_the_relay_and_no_file_reaches_the_record(hooked):
    token, settings = secret(), repository(hooked.project) / ".claude/settings.local.json"
    write(hooked.project / "b.py")
    write(settings, HOOKED.replace('"a"', f'"{token}"'))

    def answer(tool, **args):
        event = hooked.claude("PreToolUse", tool_name=tool, tool_input=args, tool_use_id=tool)
        return hooked.hook(event)["hookSpecificOutput"]["permissionDecision"]

    assert answer("Bash", command="git checkout -- .") == "ask"
    assert answer("Edit", file_path=str(settings), old_string="*", new_string="x") == "deny"
    assert token.encode() not in hooked.written()
