"""Ask git which paths differ from the last commit."""

import json
import os
import subprocess
import time

MAX_PATHS = 5000
MISSING = 0  # the stamp of a path that does not exist
SECONDS = 5.0

# A repository's own settings can name programs for git to run, and the agent can write those.
_QUIET_GIT = ("git", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_NO_FILTER = {"clean": "", "process": "", "required": "false"}
_SAME_PATHS = ("-z", "--no-renames", "--ignore-submodules=all")


def look(question: bytes) -> bytes:
    """Answer with HEAD and the time of each path's last change, or with nothing if git cannot.

    The question names a work tree, the HEAD of the last look and the paths that were dirty then.
    """
    root, earlier_head, earlier_paths = json.loads(question)
    try:
        git = Git(root, time.monotonic() + SECONDS)
        head = git.ask("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True)[0].strip()
        status = git.ask("status", "--porcelain", "--untracked-files=all", *_SAME_PATHS)
        committed = []
        if head and earlier_head and head != earlier_head:
            commits = "-r", "--name-only", *_SAME_PATHS, earlier_head, head
            committed = git.ask("diff-tree", *commits, may_fail=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return b""
    dirty = [line[3:] for line in status if line][:MAX_PATHS]
    paths = {*dirty, *earlier_paths, *committed[:MAX_PATHS]} - {""}
    return json.dumps([head, dirty, {path: _stamp(root, path) for path in paths}]).encode()


def _stamp(root: str, path: str) -> int:
    try:
        return os.lstat(os.path.join(root, path)).st_ctime_ns
    except OSError:
        return MISSING


class Git:
    """Takes no lock, and runs no program that a repository names."""

    def __init__(self, root: str, deadline: float) -> None:
        self._root = root
        self._deadline = deadline
        self._env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        self._env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
        self._switch_off_filters()

    def _switch_off_filters(self) -> None:
        keys = self.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        filters = {key.rpartition(".")[0] for key in keys if key}
        settings = [(f"{name}.{key}", off) for name in filters for key, off in _NO_FILTER.items()]
        self._env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings):
            self._env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    def ask(self, *args: str, may_fail: bool = False) -> list[str]:
        done = subprocess.run(
            [*_QUIET_GIT, "-C", self._root, *args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=self._env,
            timeout=max(0, self._deadline - time.monotonic()),
            check=not may_fail,
        )
        return os.fsdecode(done.stdout).split("\0")
