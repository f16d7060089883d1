"""Type into a real agent's interactive screen, which runs in the rig's tmux, and read it."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.support.programs import ROOT, agents_prefix, need

PATIENCE = 90  # seconds; only a failing test waits so long
_BUSY = re.compile(r"(?i)esc (?:to )?interrupt|esc to cancel, |Executing Hook")


@contextmanager
def terminal(box, agent, env=None):
    """A `Screen` for an agent that is hooked in this sandbox. All that it starts is ended."""
    need("tmux")
    (scripts := box.folder / "scripts").mkdir()
    env = {"HUSHTRAIL_HOME": box.home.root, **(env or {})}
    command = [sys.executable, ROOT / "tests/rig/terminal.py", agent, "--scripts", scripts]
    command += ["--npm-prefix", agents_prefix(agent), "--home", box.user_home, "--cwd", box.project]
    command += [f"--env={name}={value}" for name, value in env.items()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as rig:
        yield Screen(scripts, **json.loads(rig.stdout.readline()))


class Screen:
    def __init__(self, scripts, tmux, command, env):
        self._scripts, self._tmux, self._command, self._env = scripts, tmux, command, env

    def _do(self, *words):
        options = {"env": self._env, "cwd": self._env["PWD"], "encoding": "utf-8"}
        return subprocess.run([*self._tmux, *words], capture_output=True, **options).stdout

    def open(self, *arguments):
        self._do("new-session", "-d", "-x", "160", "-y", "60", *self._command, *arguments)

    def close(self):
        """As when the terminal's window is closed."""
        self._do("kill-session")

    @property
    def text(self):
        return self._do("capture-pane", "-p", "-J")

    def until(self, look):
        deadline = time.monotonic() + PATIENCE
        while not (seen := look()):
            assert time.monotonic() < deadline, f"it never happened. The screen:\n{self.text}"
            time.sleep(0.1)
        return seen

    def _soon(self, look):
        deadline = time.monotonic() + 5
        while not (seen := look()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return seen

    def shows(self, pattern):
        return self.until(lambda: re.search(pattern, self.text, re.DOTALL))

    def shows_last(self, pattern):
        """Below the latest prompt."""
        return self.until(
            lambda: re.search(pattern, re.split(r"[>\u203a\u276f] Do task", self.text)[-1])
        )

    def rests(self):
        """Wait until the agent has stopped working and drawing."""
        seen = []

        def look():
            seen.append(self.text)
            return seen[-3:] == [seen[-1]] * 3 and not _BUSY.search(seen[-1])

        self.until(look)

    def press(self, *keys):
        self._do("send-keys", *keys)

    def choose(self, key, dialog):
        """Answer a dialog, which may ignore keys for its first moments."""
        for _ in range(PATIENCE // 5):
            self.rests()
            self.press(key)
            if self._soon(lambda: not re.search(dialog, self.text, re.DOTALL)):
                return
        raise AssertionError(f"the dialog stays. The screen:\n{self.text}")

    def enter(self, line):
        """Agents take an early Enter for part of a paste, and ignore one while they start."""
        before = self.text
        self.press("-l", line)
        self.until(lambda: (now := self.text) != before and line.strip() in now)
        for _ in range(PATIENCE // 5):
            time.sleep(0.2)
            typed = self.text
            self.press("Enter")
            if self._soon(lambda typed=typed: self.text != typed):
                return

    def shell(self, command):
        """Run a command as the person does, after `!`."""
        self.press("!")
        self.rests()
        self.enter(command)
        self.shows(rf"{command}.*\n\W*{command.split()[-1]}\b")
        self.rests()
        if "shell mode enabled" in self.text:
            self.press("Escape")
            self.until(lambda: "shell mode enabled" not in self.text)

    def script(self, *steps):
        """Give the model steps to take. Return the prompt for them, and its closing words."""
        number = len(list(self._scripts.iterdir())) + 1
        steps = [{"shell": step} if isinstance(step, str) else step for step in steps]
        script = {"prompt": f"Do task {number} now", "steps": steps, "final": f"Task {number} over"}
        (draft := self._scripts / f"{number}.draft").write_text(json.dumps(script))
        draft.rename(draft.with_suffix(".json"))
        return script["prompt"], script["final"]

    def ask(self, *steps):
        prompt, closing_words = self.script(*steps)
        self.enter(prompt)
        return closing_words
