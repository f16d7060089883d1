"""Ask the fork server for a process. A copy of this file lies beside the server's socket.

Python imports that copy as it starts, so a signer that a hook starts can hand itself over.
"""

import _socket
import gc
import marshal
import os
import sys

SOCKET = "socket"
LANG = "C.UTF-8"
SELDOM = (50_000, 20, 20)  # by default, collecting garbage is a quarter of importing an SDK

_READ_AT_START = ("PYTHON", "LD_", "LC_", "OPENSSL_", "COVERAGE_")
_ENTRY_POINTS = (["-m", "hushtrail"], ["-m", "hushtrail.daemon"])


class connect(_socket.socket):
    """The fork waits until this is closed."""

    def __init__(self, address):
        super().__init__(_socket.AF_UNIX)
        self.connect(address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def module_and_arguments(command):
    return command[command.index("-m") + 1 :]


def can_fork(command, env, folder, python=sys.executable, preloaded=""):
    options = [word for word in command[1:4] if word not in ("-P", "-I")][:2]
    if command[0] != python or options not in _ENTRY_POINTS:
        return False
    special = {(name, value) for name, value in env.items() if name.startswith(_READ_AT_START)}
    imitated = {("PYTHONPATH", ""), ("PYTHONPATH", folder), ("LD_PRELOAD", preloaded)}
    return env.get("LANG") == LANG and special <= imitated


def circumstances():
    """What a process inherits, and a fork would have from the server instead."""
    namespaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid", "user")]
    with open("/proc/self/limits", "rb") as limits, open("/proc/self/status", "rb") as status:
        inherited = [line for line in status if line.startswith((b"Umask", b"Uid", b"Gid"))]
        return [sys.executable, *namespaces, limits.read(), *inherited]


def fork(server, streams, request, entering=()):
    """Return the fork's pid, or 0 if the server is in other circumstances than this process."""
    descriptors = b"".join(stream.to_bytes(4, sys.byteorder) for stream in streams)
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    server.sendall(marshal.dumps((circumstances(), entering, request)))
    return int(server.recv(32))


def _hand_over_signer():
    folder, env = os.path.dirname(__file__), dict(os.environ)
    if "hushtrail.daemon" in sys.orig_argv and can_fork(sys.orig_argv, env, folder):
        try:
            with connect(os.path.join(folder, SOCKET)) as server:
                if fork(server, (0, 1, 2), (sys.orig_argv, env, os.getcwd(), True)):
                    os._exit(0)  # as the signer's first process does
        except OSError:
            pass


if __name__ == "sitecustomize":
    gc.set_threshold(*SELDOM)
    _hand_over_signer()
