"""Run `python -m hushtrail` in a fork of an interpreter that has imported it already.

Starting Python is most of what a command costs. The fork runs the real entry point with the
caller's arguments, environment, folder and pipes, and is the caller's child like any other.
Whatever a fork could not imitate starts a fresh interpreter, as does a test marked `fresh`.

A library in LD_PRELOAD has a server of its own. So do system mode's scratch machines, which all
have the same installation: there the fork does what `nsenter` would.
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

_ROOT = Path(__file__).parents[3]
_PR_SET_CHILD_SUBREAPER = 36
_NEED_EXEC = ("executable", "preexec_fn", "pass_fds", "shell", "gid", "gids", "uid")
_execute_child = subprocess.Popen._execute_child
_PARAMETERS = list(inspect.signature(_execute_child).parameters)[1:]


class ForkServer:
    def __init__(self):
        self.is_on = False
        self._folder = None
        self._servers = {}
        self._one_at_a_time = threading.Lock()

    @contextmanager
    def installed(self):
        """Take over what `subprocess` starts. A server starts when first needed."""
        with tempfile.TemporaryDirectory(prefix="hushtrail-forks-") as self._folder:
            for name in ("sitecustomize.py", "server.py"):  # a scratch machine may hide these
                shutil.copy(Path(__file__).with_name(name), self._folder)
            subprocess.Popen._execute_child = lambda popen, *given: self._execute(popen, given)
            self.is_on = sys.platform == "linux"
            yield
            subprocess.Popen._execute_child = _execute_child
            for _, process in self._servers.values():
                process.stdin.close()
                process.wait()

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
        entering, command = _split_nsenter(command)
        python = command[0] if entering else sys.executable
        preloaded = env.get("LD_PRELOAD", "")
        if not handover.can_fork(command, env, self._folder, python, preloaded):
            return _execute_child(popen, *given)
        ends = (call["p2cread"], call["c2pwrite"], call["errwrite"])
        streams = [standard if end == -1 else end for standard, end in enumerate(ends)]
        cwd = "/" if entering else os.path.abspath(call["cwd"] or ".")
        request = (command, env, cwd, call["start_new_session"])
        with self._one_at_a_time:
            address = self._server(python, preloaded, entering)
            with handover.connect(address) as server, _adopting_orphans():
                pid = handover.fork(server, streams, request, entering)
        if not pid:
            return _execute_child(popen, *given)
        popen.pid, popen._child_created = pid, True
        pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        return popen._close_pipe_fds(*map(call.get, pipes))

    def _server(self, python, preloaded, entering):
        """The address of the server for these, which starts if need be."""
        if (python, preloaded) not in self._servers:
            name = str(len(self._servers)) if entering or preloaded else handover.SOCKET
            address = os.path.join(self._folder, name)
            enter = ["nsenter", "-t", str(entering[0]), "-m", "-n"] if entering else []
            env = {"LANG": handover.LANG, "PYTHONPATH": self._folder, "PATH": os.defpath}
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen(128)
                process = subprocess.Popen(
                    [*enter, python, "-P", Path(self._folder, "server.py"), _ROOT],
                    env=env | {"LD_PRELOAD": preloaded},
                    stdin=subprocess.PIPE,
                    stdout=listener,
                )
            self._servers[python, preloaded] = address, process
        return self._servers[python, preloaded][0]


def _split_nsenter(command):
    """The process whose namespaces to enter with the user and group to be, and the rest."""
    match command:
        case ["nsenter", "-t", pid, "-m", "-n", "-S", uid, "-G", gid, *rest]:
            return (int(pid), int(uid), int(gid)), rest
    return (), command


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


FORKS = ForkServer()
