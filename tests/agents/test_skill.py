"""What `setup` does for the search: trace.key, and the offer to tell the agent."""

import os
import pty
import subprocess

import pytest

from hushtrail.agents.registry import DIALECTS

EVERY_AGENT = [f"--agent={name}" for name in DIALECTS if name not in ("hermes", "copilot")]
SKILL = ".claude/skills/hushtrail-search/SKILL.md"


def test_setup_makes_the_key_and_tells_nobody_unasked(box):
    assert "--tell-agent" in box.cli("setup", "--agent=claude-code", stdin="y\n").stdout
    key = box.home.root / "trace.key"
    assert (key.stat().st_size, key.stat().st_mode & 0o777) == (32, 0o600)
    assert not (box.user_home / SKILL).exists()


@pytest.mark.parametrize("scope", [[], ["--project"]])
def test_uninstall_takes_every_skill_back(box, scope):
    folder = box.project if scope else box.user_home
    box.cli("setup", *EVERY_AGENT, *scope, "--tell-agent")
    assert len(list(folder.rglob("skills/hushtrail-search/SKILL.md"))) == len(EVERY_AGENT)
    assert "already told" in box.cli("setup", *EVERY_AGENT, *scope, "--tell-agent").stdout
    skill = folder / SKILL
    skill.write_bytes(b"\xef\xbb\xbf" + skill.read_bytes().replace(b"\n", b"\r\n"))
    box.cli("uninstall", *scope)
    assert list(folder.iterdir()) == []


def test_a_skill_of_the_users_own_is_left_alone(box):
    skill = box.user_home / SKILL
    skill.parent.mkdir(parents=True)
    skill.write_text("Mine.")
    assert "left alone" in box.cli("setup", "--agent=claude-code", "--tell-agent", code=1).stderr
    box.cli("uninstall")
    assert skill.read_text() == "Mine."


@pytest.mark.parametrize("answer", ["y", ""])
def test_on_a_terminal_setup_asks(box, answer):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = ["hushtrail", "setup", "--agent=claude-code", "--no-shield"]
    subprocess.run(command, stdin=terminal, stdout=terminal, env=box.env, check=True)
    os.close(terminal)
    os.close(keyboard)
    assert (box.user_home / SKILL).exists() == (answer == "y")
