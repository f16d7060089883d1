"""A scratch machine: a private mount namespace with its own /etc, /var/lib, /run and users."""

import compileall
import functools
import importlib.metadata
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

import hushtrail
from tests.support.programs import ROOT, absent, need
from tests.support.sandbox import eventually, reply_of

SCRATCH = "/run/scratch"
VENV = f"{SCRATCH}/venv"
PYTHON = f"{VENV}/bin/python"
CLIENT_FILE = "/etc/hushtrail/client.json"
SOCKET = "/run/hushtrail/signer.sock"
PEOPLE = {"alice": 51001, "bob": 51002}
DENIED = "rm -rf ~"

_MOUNTS = f"""
for folder in /run /var/lib /var/log; do mount -n -t tmpfs -o mode=755 scratch $folder; done
mkdir -p {SCRATCH}/upper {SCRATCH}/work {SCRATCH}/root
mount -n -t overlay -o lowerdir=/etc,upperdir={SCRATCH}/upper,workdir={SCRATCH}/work scratch /etc
"""


def _reachable(places):
    """Shell lines that cover each closed folder, such as /root, with one that has only these."""
    stage, cover, restore = [], {}, []
    for number, place in enumerate(sorted(places)):
        if closed := [up for up in place.parents if not up.stat().st_mode & 0o001]:
            held, name = f"{SCRATCH}/held{number}", shlex.quote(str(place))
            stage.append(f"mkdir {held}; mount -n --bind {name} {held}")
            cover[f"mount -n -t tmpfs -o mode=755 scratch {shlex.quote(str(closed[-1]))}"] = None
            restore.append(f"mkdir -p {name}; mount -n --bind {held} {name}")
    return "\n".join([*stage, *cover, *restore])


def _hidden(places):
    """Shell lines that cover these folders with empty ones."""
    quoted = [shlex.quote(str(place)) for place in places if place.is_dir()]
    return "\n".join(f"mount -n -t tmpfs -o mode=755 scratch {place}" for place in quoted)


@functools.cache
def _installed_with(name):
    """The entries of site-packages that a distribution and all that it needs are made of."""
    distribution = importlib.metadata.distribution(name)
    entries = {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
    requires = distribution.requires or ()
    if name == "hushtrail":  # an editable installation's own list can be out of date
        requires = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for needed in map(Requirement, requires):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            entries |= _installed_with(needed.name)
    return entries


class Machine:
    def __init__(self):
        if sys.platform != "linux" or os.geteuid() != 0:
            absent("system mode's tests need root, on Linux")
        if os.path.lexists("/etc/hushtrail"):
            absent("this machine is itself in system mode")
        for program in ("unshare", "nsenter"):
            need(program)
        libraries = Path(sysconfig.get_path("purelib"))
        reachable = _reachable({Path(sys.base_prefix), libraries})
        # `migrate` inspects every file that Python could import, so there are only those needed.
        unused = {Path(sysconfig.get_path("stdlib"), name) for name in ("site-packages", "test")}
        hidden = _hidden(unused - {libraries})
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--net", "--propagation", "private", "sh", "-ec",
             f"umask 022\n{_MOUNTS}\n{reachable}\n{hidden}\necho ready; read _"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd="/",
        )  # fmt: skip
        if (said := self._holder.stdout.readline()) != b"ready\n":
            absent(f"cannot make a private mount namespace: {said.decode()}")
        assert not os.path.samefile("/etc", self.path("/etc"))
        self.signer = None
        self._started = []
        self._install(libraries)
        for name, uid in PEOPLE.items():
            self.sh("root", f"useradd -l -m -U -u {uid} -d {SCRATCH}/{name} {name}")

    def _install(self, libraries):
        """A root-owned copy of the package, whoever owns the checkout."""
        self.run("root", sys._base_executable, "-m", "venv", "--without-pip", VENV)
        (packages,) = self.path(VENV).glob("lib/*/site-packages")
        compileall.compile_dir(hushtrail.__path__[0], quiet=1)  # only root could, in the copy
        subprocess.run(["cp", "-r", "--preserve=timestamps", *hushtrail.__path__, packages])
        for entry in _installed_with("hushtrail"):
            if not entry.endswith(".pth") and not (packages / entry).exists():
                (packages / entry).symlink_to(libraries / entry)
        self.sh("root", f"chmod -R go=rX {VENV}")

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()
        self._holder.communicate(b"\n")

    def path(self, name):
        """The name, from outside, of a file of this machine."""
        return Path(f"/proc/{self._holder.pid}/root{name}")

    def write(self, name, text, mode=0o644):
        self.path(name).write_text(text)
        self.path(name).chmod(mode)

    def start(self, user, *argv, env=None, stdin=subprocess.PIPE):
        users = [line.split(":") for line in self.path("/etc/passwd").read_text().splitlines()]
        uid, gid = next(fields[2:4] for fields in users if fields[0] == user)
        enter = ["nsenter", "-t", str(self._holder.pid), "-m", "-n", "-S", uid, "-G", gid]
        own = {"HOME": f"{SCRATCH}/{user}", "PATH": "/usr/sbin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        process = subprocess.Popen(
            [*enter, *map(str, argv)],
            env=own | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._started.append(process)
        return process

    def run(self, user, *argv, code=0, env=None):
        """Return all that the program printed, and check its exit code unless `code` is None."""
        process = self.start(user, *argv, env=env)
        said = b"".join(process.communicate(timeout=90)).decode()
        self._started.remove(process)
        assert "Traceback" not in said and code in (None, process.returncode), said
        return said

    def sh(self, user, line, **options):
        return self.run(user, "sh", "-c", line, **options)

    def cli(self, user, *args, **options):
        return self.run(user, PYTHON, "-m", "hushtrail", *args, **options)

    def json(self, user, *args, **options):
        return list(map(json.loads, self.cli(user, *args, "--json", **options).splitlines()))

    def events(self, user, run="last", of=None):
        events = [record["event"] for record in self.json(user, "show", run)]
        return [event["data"] for event in events if event["type"] == of] if of else events

    def migrate(self, **options):
        return self.cli("root", "migrate", "--system", **options)

    def start_signer(self, user="root"):
        self.signer = self.start(user, PYTHON, "-I", "-m", "hushtrail", "signer", "serve")
        assert self.signer.stdout.readline(), self.signer.stderr.read()  # it has ended

    def stop_signer(self):
        self.signer.terminate()
        assert (self.signer.wait(30), self.signer.stderr.read()) == (0, b"")

    def hook_command(self, user):
        settings = json.loads(self.path(f"{SCRATCH}/{user}/.claude/settings.json").read_text())
        return settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def start_hook(self, user, payload, env=None):
        with tempfile.TemporaryFile() as stdin:
            stdin.write(json.dumps(payload).encode())
            stdin.seek(0)
            hook = self.start(user, "sh", "-c", self.hook_command(user), env=env, stdin=stdin)
        self._started.remove(hook)  # it ends by itself
        return hook

    def hook(self, user, payload, **options):
        return decision_of(self.start_hook(user, payload, **options))

    def held_call(self, user):
        return eventually(lambda: self.json(user, "approvals", "list"))[0]


def event(name, session, **fields):
    return {"session_id": session, "cwd": SCRATCH, "hook_event_name": name, **fields}


def call(session, command="ls"):
    fields = {"tool_input": {"command": command}, "tool_use_id": os.urandom(8).hex()}
    return event("PreToolUse", session, tool_name="Bash", **fields)


def decision_of(hook):
    return (reply_of(hook) or {}).get("hookSpecificOutput", {}).get("permissionDecision", "allow")
