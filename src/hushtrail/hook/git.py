"""Run git in a repository that is not trusted, and leave it as it is."""

import copy
import os
import subprocess
import time

SECONDS = 5.0  # for all that a hook asks at once

# A repository's own settings can name programs for git to run, and the agent can write those.
_QUIET_GIT = ("git", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_NO_FILTER = {"clean": "", "process": "", "required": "false"}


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

    def in_folder(self, folder: str) -> "Git":
        """The same repository, asked from another of its folders."""
        other = copy.copy(self)
        other._root = folder
        return other

    def ask(self, *args: str, may_fail: bool = False) -> list[str]:
        return os.fsdecode(self.run(*args, may_fail=may_fail)).split("\0")

    def run(self, *args: str, given: bytes = b"", may_fail: bool = False) -> bytes:
        return subprocess.run(
            [*_QUIET_GIT, "-C", self._root, *args],
            input=given,
            capture_output=True,
            env=self._env,
            timeout=max(0, self._deadline - time.monotonic()),
            check=not may_fail,
        ).stdout
