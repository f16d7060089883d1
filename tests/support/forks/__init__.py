"""Run `python -m hushtrail` in a fork of an interpreter that has imported it already.

Starting Python is most of what a command costs. The fork runs the real entry point with the
caller's arguments, environment, folder and pipes, and is the caller's child like any other.
Whatever a fork could not imitate starts a fresh interpreter, as does a test marked `fresh`.
"""

import ctypes
import inspect
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from tests.support.forks import sitecustomize as handover

_PR_SET_CHILD_SUBREAPER = 36
_NEED_EXEC = ("executable", "preexec_fn", "pass_fds", "shell", "gid", "gids", "uid")
_execute_child = subprocess.Popen._execute_child
_PARAMETERS = list(inspect.signature(_execute_child).parameters)[1:]


class ForkServer:
    def __init__(self):
        self.is_on = False
        self._folder = self._process = None
        self._one_at_a_time = threading.Lock()

    @contextmanager
    def installed(self):
        """Take over what `subprocess` starts. The server itself starts when first needed."""
        with tempfile.TemporaryDirectory(prefix="hushtrail-forks-") as self._folder:
            shutil.copy(handover.__file__, self._folder)
            subprocess.Popen._execute_child = lambda popen, *given: self._execute(popen, given)
            self.is_on = sys.platform == "linux"
            yield
            subprocess.Popen._execute_child = _execute_child
            if self._process:
                self._process.stdin.close()
                self._process.wait()

    @property
    def env(self):
        """With this in its environment, a signer that a real hook starts is a fork too."""
        return {"PYTHONPATH": self._folder} if self.is_on else {}

    def _execute(self, popen, given):
        call = dict(zip(_PARAMETERS, given, strict=True))
        is_plain = isinstance(call["args"], list) and not any(map(call.get, _NEED_EXEC))
        if not (self.is_on and is_plain and call["env"] and call["umask"] < 0):
            return _execute_child(popen, *given)
        command = list(map(os.fsdecode, call["args"]))
        env = {name: os.fsdecode(value) for name, value in call["env"].items()}
        if not handover.can_fork(command, env, self._folder):
            return _execute_child(popen, *given)
        ends = (call["p2cread"], call["c2pwrite"], call["errwrite"])
        streams = [standard if end == -1 else end for standard, end in enumerate(ends)]
        cwd = os.path.abspath(call["cwd"] or ".")
        with self._one_at_a_time:
            self._start()
            with handover.connect(self._folder) as server, _adopting_orphans():
                pid = handover.fork(server, command, env, cwd, streams, call["start_new_session"])
        if not pid:
            return _execute_child(popen, *given)
        popen.pid, popen._child_created = pid, True
        pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        return popen._close_pipe_fds(*map(call.get, pipes))

    def _start(self):
        if self._process:
            return
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(os.path.join(self._folder, handover.SOCKET))
            listener.listen(128)
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("server.py")],
                env={"LANG": handover.LANG, "PYTHONPATH": self._folder},
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=listener,
            )


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


FORKS = ForkServer()
