"""Start the dev signer or a relay, once however many ask at the same moment."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import IO

from . import environment, link

START_SECONDS = 20.0
READY = "ready"
SIGNER_LOCK = "signer.lock"

_START_LOCK = "start.lock"
_PASSED_ON = ("HOME", "USERPROFILE", "SYSTEMROOT", "LANG", "LC_ALL", "LD_LIBRARY_PATH")
_TRUST_STORE = ("SSL_CERT_FILE", "SSL_CERT_DIR")


class StartFailed(OSError):
    """The signer did not come up. The message is the signer's own, where it gave one."""


def this_python() -> dict[str, str]:
    """What another process needs in order to run this installation."""
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {"python": sys.executable, "path": os.pathsep.join(map(os.path.abspath, folders))}


def start_and_connect(
    home: str, installation: Mapping[str, str], timeout: float, relay_folder: str = ""
) -> link.Link:
    place = relay_folder or home
    for folder in (home, place, os.path.join(place, link.RUN_FOLDER)):
        os.makedirs(folder, 0o700, exist_ok=True)
    with lock(place, _START_LOCK, START_SECONDS):
        try:
            return link.connect(place, "", timeout)  # whoever held the lock may have started it
        except TimeoutError:
            raise
        except OSError:
            _spawn(home, installation, relay_folder)
    return link.connect(place, "", timeout)


def _spawn(home: str, installation: Mapping[str, str], relay_folder: str) -> None:
    # The agent's environment holds its keys, and one session's policy must not become everyone's.
    env = {name: os.environ[name] for name in _PASSED_ON + _TRUST_STORE if os.environ.get(name)}
    env["HUSHTRAIL_HOME"] = home
    env["HUSHTRAIL_DEV_CONTENT"] = environment.setting("DEV_CONTENT")
    env["PYTHONPATH"] = installation["path"]
    try:
        said = subprocess.run(
            [installation["python"], "-P", "-m", "hushtrail.daemon", relay_folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.path.abspath(os.sep),
            env=env,
            start_new_session=True,
            timeout=START_SECONDS,
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise StartFailed("the signer did not start in time. Run `hushtrail doctor`.") from None
    except FileNotFoundError:
        said = ""
    if said.strip() != READY:
        gone = "Hushtrail's Python environment is gone. Reinstall it, then run `hushtrail setup`."
        raise StartFailed(said.strip() or gone)


def lock(home: str, name: str, seconds: float) -> IO[bytes]:
    """Take a lock, which lasts until the returned file is closed or this process ends."""
    path = os.path.join(home, link.RUN_FOLDER, name)
    file = open(os.open(path, os.O_CREAT | os.O_RDWR, 0o600), "r+b")  # noqa: SIM115
    deadline = time.monotonic() + seconds
    while not _try_lock(file):
        if time.monotonic() >= deadline:
            file.close()
            raise TimeoutError(f"another process holds {path}")
        time.sleep(0.01)
    return file


def _try_lock(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
