"""Ask after the signer, and stop it, without starting one."""

import os
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.transport import launch, link, routes

STATUS_SECONDS = 15

_ANSWER_SECONDS = 3
_STOP_SECONDS = 10


def status(home: Home | None = None) -> requests.SignerStatus | None:
    """The signer's status, or None if it is not running."""
    with Channel(home, start=False, timeout=STATUS_SECONDS) as channel:
        try:
            return channel.call(requests.Status())
        except HushtrailError as error:
            if error.code != "down":
                raise
    return None


def stop_relays(home: Home) -> bool:
    """Stop the relays to remote signers, and wait for them. Return whether one was running."""
    was_running = False
    for folder in home.root.glob(f"{routes.NOTES_FOLDER}-*"):
        pid, seconds = _holder(folder), 0
        with suppress(OSError), closing(link.connect(str(folder), "", _ANSWER_SECONDS)) as relay:
            relay.send(link.pack(link.STOP_GREETING))
            seconds = _ANSWER_SECONDS
        if seconds or pid:
            was_running = True
            _await_end(folder, pid, seconds)
    return was_running


def stop(home: Home) -> bool:
    """Stop the home's signer and wait until it has gone. Return whether one was running."""
    pid, seconds = _holder(home.root), _STOP_SECONDS
    with Channel(home, start=False, timeout=_ANSWER_SECONDS) as channel:
        try:
            if channel.route.is_system:
                channel.call(requests.Status())
                message = "the system signer serves every user, so only root may stop it."
                raise HushtrailError(f"{message} {system.how_to_stop()}", "forbidden")
            channel.call(requests.Stop())
        except HushtrailError as error:
            if error.code == "down" and not pid:
                return False
            if error.code not in ("down", "unreachable") or channel.route.is_system:
                raise
            seconds = 1
    _await_end(home.root, pid, seconds)
    return True


def _await_end(folder: Path, pid: int | None, seconds: float) -> None:
    """A daemon that hangs is killed. That loses nothing, since it answers only after a commit."""
    if _is_free(folder, seconds):
        return
    if pid and pid == _holder(folder):
        with suppress(OSError):
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    if not _is_free(folder, _STOP_SECONDS):
        message = "a signer is still running; an agent may have started it again."
        raise HushtrailError(f"{message} Close the agent, or run `hushtrail uninstall`.")


def _is_free(folder: Path, seconds: float) -> bool:
    """A daemon holds this lock until its process ends."""
    try:
        launch.lock(str(folder), launch.SIGNER_LOCK, seconds).close()
    except TimeoutError:
        return False
    return True


def _holder(folder: Path) -> int | None:
    """The process that has the folder's lock."""
    path = folder / link.RUN_FOLDER / launch.SIGNER_LOCK
    with suppress(OSError, ValueError):
        pid = int(path.read_bytes())
        if pid > 1 and not _is_free(folder, 0) and _has_open(pid, path):
            return pid
    return None


def _has_open(pid: int, path: Path) -> bool:
    """A number that was written in a container means another process outside it."""
    if sys.platform != "linux":
        return True
    files = Path(f"/proc/{pid}/fd").iterdir()
    return os.path.realpath(path) in map(os.path.realpath, files)
