"""A scratch HOME with a cleared environment, in which tests run the real command and hooks."""

import functools
import importlib.util
import json
import marshal
import os
import signal
import struct
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from hushtrail.agents import hook_files
from hushtrail.client import control
from hushtrail.home.layout import Home
from hushtrail.transport import launch
from tests.support.forks import FORKS


class Sandbox:
    def __init__(self, folder, home_name="state"):
        self.folder = folder
        self.user_home, self.project = folder / "user", folder / "project"
        self.home = Home(folder / home_name)
        for made in (self.user_home, self.project):
            made.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.user_home),
            "HUSHTRAIL_HOME": str(self.home.root),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **FORKS.env,
        }

    def cli(self, *args, code=0, env=None, stdin=""):
        """Run `hushtrail`, and check its exit code unless `code` is None."""
        done = subprocess.run(
            [sys.executable, "-m", "hushtrail", *map(str, args)],
            input=stdin,
            env=self.env | (env or {}),
            cwd=self.project,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stdout + done.stderr
        if args[:1] == ("setup",) and FORKS.is_on:
            _cache_bytecode(self.home.hook)
        return done

    def json(self, *args, **options):
        lines = self.cli(*args, "--json", **options).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def events(self, run="last", of=None):
        """A run's events, or the data of those of one type."""
        events = [record["event"] for record in self.json("show", run)]
        return [event["data"] for event in events if event["type"] == of] if of else events

    def configure(self, text):
        self.home.create()
        self.home.config.write_text(text)

    def policy(self, text):
        """Write a policy file, and return the environment that names it."""
        path = self.folder / "policy.yaml"
        path.write_text(text)
        return {"HUSHTRAIL_POLICY": str(path)}

    def start_hook(self, payload, agent="claude-code", env=None):
        """Start the command that `setup` installs, on a payload: an object, or raw bytes."""
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        source = self.folder / f"payload-{os.urandom(8).hex()}"
        source.write_bytes(raw)
        with source.open("rb") as stdin:
            source.unlink()
            return subprocess.Popen(
                hook_files.command(self.home, agent),
                shell=True,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self.env | (env or {}),
                cwd=self.project,
            )

    def hook(self, payload, agent="claude-code", env=None):
        """Run a hook to its end. Return its reply, or None if it is silent."""
        return reply_of(self.start_hook(payload, agent, env))

    def claude(self, event, session="s1", **fields):
        """A Claude Code payload."""
        return {"session_id": session, "cwd": str(self.project), "hook_event_name": event, **fields}

    def kill_signer(self):
        """kill -9 this sandbox's signer, and wait until it has gone."""
        if status := control.status(self.home):
            os.kill(status.pid, signal.SIGKILL)
            launch.lock(str(self.home.root), launch.SIGNER_LOCK, 10).close()

    def written(self, *bundles):
        """Every byte under the home, and in these bundles' members."""
        parts = []
        for path in self.home.root.rglob("*"):
            with suppress(OSError):  # a folder, a socket, or gone meanwhile
                parts.append(path.read_bytes())
        for bundle in bundles:
            with zipfile.ZipFile(bundle) as archive:
                parts += map(archive.read, archive.namelist())
        return b"\n".join(parts)


def _cache_bytecode(folder):
    """Leave what the hook's first run would, since compiling costs more than five runs do."""
    for module in folder.glob("*/**/*.py"):
        status, cached = module.stat(), Path(importlib.util.cache_from_source(module))
        header = struct.pack("<3I", 0, int(status.st_mtime), status.st_size)
        cached.parent.mkdir(0o700, exist_ok=True)
        cached.touch(0o600)
        cached.write_bytes(importlib.util.MAGIC_NUMBER + header + _compiled(module.read_bytes()))


@functools.cache
def _compiled(source):
    return marshal.dumps(compile(source, "", "exec"))


def children_of(pid, module=""):
    """The processes that this one has started, perhaps only those that run a module. Linux only."""
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # one has ended meanwhile
            for child in task.read_text().split():
                found += [int(child)] * (module in Path(f"/proc/{child}/cmdline").read_text())
    return found


def has_ended(pid):
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def reply_of(process):
    out, err = process.communicate(timeout=90)
    assert process.returncode == 0 and b"Traceback" not in err, err
    return json.loads(out) if out else None


def eventually(look, seconds=30):
    """Return what look() gives as soon as it is true."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return seen
