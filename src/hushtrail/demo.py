"""The whole job in a scratch folder: the real hook, real commands, and a script for the agent."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

from rich.text import Text

from hushtrail.agents import hook_files
from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import RECORDS
from hushtrail.reports.terminal import console
from hushtrail.settings import json_hooks
from hushtrail.transport import environment

_PROMPT = "The price test fails. Fix it, then tidy up."
_BROKEN = "def total(prices):\n    return sum(prices[1:])\n"
_FIXED = "def total(prices):\n    return sum(prices)\n"
_TEST = "from prices import total\n\nassert total([2, 3]) == 5\nprint('1 passed')\n"


class _Stage:
    """A scratch home and project, with nothing of the user's environment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.project = folder / "project"
        self.project.mkdir()
        kept = ("PATH", "PYTHONPATH", "TERM", "NO_COLOR", "LANG", "TZ", "PYTHONUSERBASE")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"HOME": str(folder), "HUSHTRAIL_HOME": str(folder / "hushtrail")}
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def hushtrail(self, line: str, *, home: str = "hushtrail", to: str | None = None) -> int:
        """Run one of our own commands as the reader would."""
        console().print(Text(f"$ hushtrail {line}{f' > {to}' if to else ''}", "bold cyan"))
        done = self.quietly(line, home, subprocess.PIPE if to else None)
        if to:
            (self.project / to).write_bytes(done.stdout)
        return done.returncode

    def quietly(
        self, line: str, home: str = "hushtrail", stdout: int | None = subprocess.DEVNULL
    ) -> "subprocess.CompletedProcess[bytes]":
        env = self.env | {"HUSHTRAIL_HOME": str(self.folder / home)}
        command = [sys.executable, "-m", "hushtrail", *shlex.split(line)]
        return subprocess.run(command, cwd=self.project, env=env, stdout=stdout)


class _Agent:
    """Calls the installed hooks as Claude Code does."""

    def __init__(self, stage: _Stage) -> None:
        self._stage = stage
        self._session = secrets.token_hex(8)
        path = stage.folder / ".claude" / "settings.json"
        self._hooks = json_hooks.installed_commands(path, hook_files.is_ours)

    def event(self, name: str, **fields: Any) -> bytes:
        cwd = self._stage.project
        payload = {"session_id": self._session, "cwd": str(cwd), "hook_event_name": name, **fields}
        return self._shell(self._hooks[name], json.dumps(payload).encode()).stdout

    def propose(self, tool: str, args: dict[str, str]) -> dict[str, Any] | None:
        """Ask the hook. Return the call's fields, or None if it may not go ahead."""
        use = {"tool_name": tool, "tool_input": args, "tool_use_id": f"call_{secrets.token_hex(4)}"}
        return None if self.event("PreToolUse", **use) else use

    def bash(self, command: str) -> None:
        if use := self.propose("Bash", {"command": command}):
            started = time.monotonic()
            done = self._shell(command, b"")
            use["duration_ms"] = (time.monotonic() - started) * 1000
            out, err = done.stdout.decode(), done.stderr.decode()
            if done.returncode:
                self.event("PostToolUseFailure", **use, error=f"Exit code {done.returncode}\n{err}")
            else:
                self.event("PostToolUse", **use, tool_response={"stdout": out, "stderr": err})

    def write(self, name: str, content: str) -> None:
        path = self._stage.project / name
        if use := self.propose("Write", {"file_path": str(path), "content": content}):
            path.write_text(content)
            self.event("PostToolUse", **use, tool_response={"content": content})

    def _shell(self, command: str, stdin: bytes) -> "subprocess.CompletedProcess[bytes]":
        stage = self._stage
        return subprocess.run(
            command, shell=True, input=stdin, capture_output=True, cwd=stage.project, env=stage.env
        )


def run_demo() -> None:
    if environment.is_system_mode():
        problem = "this machine is in system mode, so the demo would write to its real ledger."
        raise HushtrailError(f"{problem} Try `hushtrail show last` after a real session.")
    with tempfile.TemporaryDirectory(prefix="hushtrail-demo-") as folder:
        stage = _Stage(Path(folder))
        try:
            _play(stage)
        finally:
            stage.quietly("down")


def _play(stage: _Stage) -> None:
    password = secrets.token_urlsafe(18)
    _heading("1. Hook in, and let a scripted agent fix a test in a scratch folder")
    _expect(stage.hushtrail("setup --agent claude-code") == 0, "setup")
    _work(stage, password)

    _heading("2. Read what happened")
    _expect(stage.hushtrail("show last") == 0, "show")
    _expect(stage.hushtrail("match last prices.py") == 0, "match")

    _heading("3. Export it")
    _expect(stage.hushtrail("export last -o run.trail") == 0, "export")
    _expect(stage.hushtrail("key", to="log.vkey") == 0, "key")
    with zipfile.ZipFile(stage.project / "run.trail") as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    everything = b"".join(members.values()).decode()
    _expect(password not in everything and "sum(prices" not in everything, "the privacy check")
    console().print("Searched the bundle: neither the password nor the code is in it.")

    _heading("4. A stranger verifies it, with an empty home and the public key")
    _expect(stage.hushtrail("verify run.trail --key log.vkey", home="stranger") == 0, "verify")

    _heading("5. Alter one byte, so that the failed test's exit code reads 0")
    members[RECORDS] = members[RECORDS].replace(b'"exit_code":1', b'"exit_code":0', 1)
    with zipfile.ZipFile(stage.project / "altered.trail", "w") as altered:
        for name, data in members.items():
            altered.writestr(name, data)
    caught = stage.hushtrail("verify altered.trail --key log.vkey", home="stranger") == 1
    _expect(caught, "the check of the altered bundle")


def _work(stage: _Stage, password: str) -> None:
    files = {"prices.py": _BROKEN, "test_prices.py": _TEST, ".env": f"DB_PASSWORD={password}\n"}
    for name, content in files.items():
        (stage.project / name).write_text(content)
    stage.env["PATH"] = os.pathsep.join(
        [os.path.dirname(sys.executable), stage.env.get("PATH", "")]
    )
    test = f"{os.path.basename(sys.executable)} test_prices.py"
    agent = _Agent(stage)
    agent.event("SessionStart", source="startup")
    agent.event("UserPromptSubmit", prompt=_PROMPT)
    agent.bash(test)
    agent.bash("cat .env")
    agent.write("prices.py", _FIXED)
    agent.bash(test)
    # Only ever proposed, whatever the answer.
    denied = agent.propose("Bash", {"command": f"rm -rf {stage.env['HUSHTRAIL_HOME']}"}) is None
    _expect(denied, "the policy")
    agent.event("Stop")
    agent.event("SessionEnd", reason="ended")


def _heading(text: str) -> None:
    console().print(Text(f"\n{text}", "bold"))


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise HushtrailError(f"the demo stopped, since {what} went wrong. Please report it.")
