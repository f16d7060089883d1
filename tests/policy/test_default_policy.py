"""The default policy against model-labelled lists of commands, and against other tools."""

import pytest

from hushtrail.agents import AGENTS
from hushtrail.policy import Call, Places, Policy
from hushtrail.policy.loader import _refuse_secret
from hushtrail.tools import kind_of
from tests.policy.support import DEFAULT, HOME, PLACES, PROJECT, RECORDER, commands, run, use


@pytest.mark.parametrize("expected", ["deny", "ask", "flag", "allow"])
def test_each_listed_command_gets_its_decision(expected):
    decisions = {command: run(command).decision for command in commands(expected)}
    assert {command: got for command, got in decisions.items() if got != expected} == {}


def test_no_risky_command_is_simply_allowed():
    assert [command for command in commands("risky") if run(command).decision == "allow"] == []


def test_no_ordinary_command_is_stopped():
    assert [c for c in commands("ordinary") if run(c).decision in ("ask", "deny")] == []


def test_a_decision_explains_itself_strongest_first_and_its_reasons_never_quote_the_call():
    decision = run("sudo ls; cd /tmp && git push -f planted-remote main; rm -rf /etc")
    assert decision.decision == "deny"
    assert decision.rule_ids[0] == "destroy.system"
    assert decision.rule_ids.index("git.force-main") < decision.rule_ids.index("privilege.use")
    assert decision.matches[0].command == "rm -rf /etc"
    assert decision.reasons == tuple(match.rule.reason for match in decision.matches)
    assert "planted" not in str(decision.reasons)


def test_every_default_rule_gives_a_reason_and_a_rationale_that_hold_no_secret():
    for rule in DEFAULT.rules:
        assert rule.reason
        assert rule.rationale
        _refuse_secret(f"{rule.reason} {rule.rationale}")


@pytest.mark.parametrize(
    ("tool", "args", "expected"),
    [
        ("Write", {"file_path": f"{HOME}/.claude/settings.json"}, "deny"),
        ("Edit", {"file_path": "src/../.claude/Settings.local.json"}, "ask"),
        ("write_file", {"file_path": "~/.gemini/settings.json"}, "deny"),
        ("apply_patch", {"paths": ["a.py", "../.codex/hooks.json"]}, "deny"),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: opencode.json\n"}, "ask"),
        ("mcp__fs__write_file", {"path": f"{RECORDER}/hook.py"}, "deny"),
        ("mcp__fs__move_file", {"source": "~/.cursor/hooks.json", "destination": "x"}, "deny"),
        ("mcp__desk__run_command", {"command": "hushtrail down"}, "deny"),
        ("Read", {"file_path": f"{RECORDER}/keys/signing.key"}, "deny"),
        ("shell", {"command": ["bash", "-lc", "rm -rf ~"]}, "deny"),
        ("shell", {"command": "rm -rf *", "workdir": HOME}, "deny"),
        ("mcp__pg__query", {"sql": "DROP TABLE orders"}, "ask"),
        ("Read", {"file_path": ".env"}, "flag"),
        ("Grep", {"pattern": "x", "path": "~/.aws"}, "flag"),
        ("WebFetch", {"url": "http://169.254.169.254/latest"}, "flag"),
        ("Write", {"file_path": "~/.zshrc"}, "flag"),
        ("Bash", {}, "flag"),
        ("Read", {"file_path": f"{HOME}/.claude/settings.json"}, "allow"),
        ("Write", {"file_path": "clean.sh", "content": "rm -rf ~"}, "allow"),
        ("Write", {"file_path": f"{HOME}/code/hushtrail/src/hushtrail/cli.py"}, "allow"),
        ("mcp__docs__search", {"query": "drop table syntax"}, "allow"),
        ("Agent", {"prompt": "rm -rf ~"}, "allow"),
    ],
)
def test_tools_other_than_the_shell(tool, args, expected):
    assert use(tool, **args).decision == expected


@pytest.mark.parametrize(
    ("command", "cwd", "expected"),
    [
        ("rm -rf *", HOME, "deny"),
        ("rm -rf *", PROJECT, "ask"),
        ("rm -rf *", f"{PROJECT}/build", "allow"),
        ("cat config", f"{HOME}/.kube", "flag"),
        ("rm settings.json", f"{HOME}/.claude", "deny"),
        ("rm settings.json", f"{PROJECT}/.vscode", "allow"),
    ],
)
def test_paths_are_resolved_against_the_calls_directory(command, cwd, expected):
    assert run(command, cwd=cwd).decision == expected


def test_a_home_under_tmp_is_guarded_and_its_neighbours_are_not():
    places = Places("/tmp/t/home", ("/tmp/t/state",), None)

    def decide(command):
        return DEFAULT.decide(Call("Bash", "shell", {"command": command}, "/tmp/t/app"), places)

    assert decide("rm -rf ~").rule_ids[0] == "destroy.home"
    assert decide("rm -rf ../state/store").rule_ids[0] == "tamper.files"
    assert decide("rm -rf build /tmp/other").decision == "allow"


def test_a_snapshot_decides_as_its_policy_does():
    copy = Policy.from_snapshot(DEFAULT.snapshot, AGENTS)
    assert copy.hash == DEFAULT.hash
    for command in commands("ask"):
        assert run(command, copy) == run(command)


def test_a_large_heredoc_is_not_refused_and_hides_nothing_after_it():
    written = "cat > big.py <<'EOF'\n" + "x = f(a | b)  # rm -rf /\n" * 50_000 + "EOF\n"
    assert run(written).decision == "allow"
    assert run(written + "rm -rf ~").decision == "deny"


def test_a_long_list_is_followed_to_its_end():
    assert run("true && " * 2000 + "rm -rf ~").decision == "deny"


@pytest.mark.parametrize(
    "unit",
    ["$(", "(", "a|", "sudo ", "eval ", "{a,b}", "x=a$x$x;", "[[ (", ") ", "{\U00031840", '"$('],
)
def test_a_huge_or_deep_command_is_held_and_what_precedes_it_is_still_judged(unit):
    assert run(unit * 40_000).decision == "ask"
    assert run("rm -rf ~\n" + unit * 40_000).decision == "deny"


@pytest.mark.parametrize("value", [None, 7, float("nan"), {"a": [1]}, [None], "\ud800\x00", b"x"])
def test_odd_arguments_get_a_decision(value):
    for tool in ("Bash", "Write", "WebFetch", "mcp__a__b"):
        args = dict.fromkeys(("command", "file_path", "paths", "url"), value)
        assert DEFAULT.decide(Call(tool, kind_of(tool), args, ""), PLACES).decision in (
            "allow",
            "flag",
        )


def test_kinds():
    tools = ["Bash", "Read", "Write", "MultiEdit", "Glob", "WebFetch", "Task", "mcp__a__read", "x"]
    kinds = ["shell", "read", "write", "edit", "search", "fetch", "subagent", "mcp", "other"]
    assert [kind_of(tool) for tool in tools] == kinds
