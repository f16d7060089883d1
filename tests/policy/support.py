"""Every command in these tests is a string to decide on. None is ever run."""

from pathlib import Path

from hushtrail.agents import AGENTS
from hushtrail.policy import Call, Places, load_policy
from hushtrail.tools import kind_of

HOME = "/home/dev"
PROJECT = "/home/dev/shop"
RECORDER = "/home/dev/.local/state/hushtrail"
PLACES = Places(HOME, (RECORDER, "/home/dev/team.yaml", "/opt/tools/lib/hushtrail"), 4242)
DEFAULT = load_policy("default", Path.read_bytes, AGENTS)


def policy_of(text):
    return load_policy("policy.yaml", lambda _: text.encode(), AGENTS)


def use(tool, policy=DEFAULT, cwd=PROJECT, **args):
    return policy.decide(Call(tool, kind_of(tool), args, cwd), PLACES)


def run(command, policy=DEFAULT, cwd=PROJECT):
    return use("Bash", policy, cwd, command=command)


def commands(name):
    """Read a model-labelled list: one command a line, with ⏎ for a line break within one."""
    lines = (Path(__file__).parent / "commands" / f"{name}.txt").read_text("utf-8").split("\n")
    return [line.replace("⏎", "\n") for line in lines if line]
