"""The screen may only pass a call that would be allowed if it were followed in full."""

import random
import re

from msgspec.structs import replace

from hushtrail.policy import Call
from tests.policy.support import DEFAULT, HOME, PLACES, PROJECT, commands, policy_of

LISTED = [
    c for name in ("deny", "ask", "flag", "allow", "risky", "ordinary") for c in commands(name)
]
STRICT = policy_of(
    """
    rules:
      - {id: a, decision: ask, path: [src/*.py, ~/notes]}
      - {id: b, decision: ask, command: [ls -l, make ** *ean, cat]}
      - {id: c, decision: ask, host: example.com}
    """
)


def recombined(count):
    """Listed commands with their programs and words swapped about."""
    rng = random.Random(0)
    words = sorted({word for command in LISTED for word in re.findall(r"'[^']*'|\S+", command)})
    words += ["'.e'nv", "'a && b'", "..", "/", "~", "'~'", "''", "-r", "password", "&&", "|"] * 30
    programs = sorted(DEFAULT.analyzer.handlers)
    for _ in range(count):
        parts = rng.choice(LISTED).split(" ")[: rng.randint(1, 6)]
        if rng.random() < 0.5:
            parts[0] = rng.choice(programs)
        for _ in range(rng.randint(0, 2)):
            parts.insert(rng.randint(1, len(parts)), rng.choice(words))
        yield " ".join(parts), rng.choice([PROJECT, PROJECT, HOME, "/etc/ssl", "/proc/1", "/tmp"])


def disagreements(policy, cases):
    passed = [(c, cwd) for c, cwd in cases if policy._screen.passes(c, cwd, PLACES)]
    assert len(passed) > len(cases) / 20
    # An argument that the screen does not know sends the call to the parser.
    calls = [Call("Bash", "shell", {"command": c, "parse": True}, cwd) for c, cwd in passed]
    decided = [(call, policy.decide(call, PLACES).rule_ids) for call in calls]
    return [(call.args["command"], call.cwd, rules) for call, rules in decided if rules]


def test_the_screen_agrees_with_the_parser():
    cases = [(command, PROJECT) for command in LISTED] + list(recombined(40_000))
    assert disagreements(DEFAULT, cases) == []
    assert disagreements(STRICT, cases) == []


def test_the_screen_passes_only_reads_that_no_rule_could_match():
    rng = random.Random(0)
    paths = sorted({path for c in LISTED for path in re.findall(r"[^\s'\"]*[./][^\s'\"]*", c)})
    paths += ["src/a.py", "../notes", "../../notes/a", ".ENV", "a b/.env", "../keys", "", ".."] * 30
    folders = [PROJECT, PROJECT, HOME, f"{HOME}/notes", "/etc/ssl", "/proc/1", "/tmp", ""]
    tools = [("Read", "read", "file_path"), ("Grep", "search", "path"), ("Glob", "search", "path")]
    calls = [
        Call(tool, kind, {name: rng.choice(paths)}, rng.choice(folders))
        for tool, kind, name in rng.choices(tools, k=20_000)
    ]
    for policy in (DEFAULT, STRICT):
        passed = [call for call in calls if policy._passes_screen(call, PLACES)]
        assert len(passed) > len(calls) / 20
        # An address, even one that is no text, sends the call the long way.
        followed = [replace(call, args={**call.args, "url": None}) for call in passed]
        assert [call for call in followed if policy.decide(call, PLACES).rule_ids] == []
