"""A git repository in which runs and a person take turns."""

import os
import subprocess
import time

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.repository import Repository
from hushtrail.evidence.times import stamp
from hushtrail.protocol import requests, steps


def text(name, count=4):
    return "".join(f"{name}_total_{n} = compute_{name}(rows, limit={n})\n" for n in range(count))


class Project:
    def __init__(self, root, signer, *, init=True):
        self.root, self.signer = root, signer
        self.now = None  # the time of commits and imported calls, if not the clock's
        if init:
            root.mkdir(exist_ok=True)
            self.git("init", "-qb", "main")

    def git(self, *args):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "t", f"GIT_{role}_EMAIL": "t@example.com"}
            env |= {f"GIT_{role}_DATE": f"{self._tick():.0f} +0000"} if self.now else {}
        command = ["git", "-c", "protocol.file.allow=always", *map(str, args)]
        return subprocess.check_output(command, cwd=self.root, env=env, text=True).strip()

    def _tick(self):
        self.now = self.now and self.now + 60
        return self.now or time.time()

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def append(self, path, content):
        self.write(path, (self.root / path).read_bytes() + content.encode())

    def commit(self, files=None):
        for path, content in (files or {}).items():
            self.write(path, content)
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def run(self, *calls, cwd=None, origin="sdk", facts=None):
        """Each call is a tool, its arguments, and perhaps a result and an outcome."""
        cwd = str(cwd or self.root)
        start = requests.Start("test", origin, cwd=cwd, facts={"model": "m1", **(facts or {})})
        run_id = self.signer.call(start).run_id
        batch = [steps.Prompt("Go on.", occurred_at=stamp(self._tick()))]
        for number, (tool, args, *rest) in enumerate(calls):
            result, outcome = (*rest, *("", "ok")[len(rest) :])
            kind = steps.Called if origin == "import" else steps.Decide
            use = steps.ToolUse(f"c{number}", tool, args)
            batch += [kind(use, occurred_at=stamp(self._tick()))]
            batch += [steps.Complete(use.call_id, outcome, result)]
        self.signer.call(requests.Report(run_id, [*batch, steps.End()], cwd, "/home/dev"))
        return run_id

    def writes(self, path, content, *more, **options):
        self.write(path, content)
        return self.run(("Write", {"file_path": path, "content": content}), *more, **options)

    def lines(self, path):
        file = self.root / path
        return Blamer(self.signer, Repository(file.parent)).file(file)

    def blame(self, path):
        return [line.run_id for line in self.lines(path)]
