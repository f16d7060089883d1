"""Where a run takes place: the machine, the user and the git checkout."""

import getpass
import json
import socket
import subprocess
from contextlib import suppress


def facts(cwd: str) -> dict[str, str | None]:
    user = None
    with suppress(KeyError, OSError):  # a container's uid may have no name
        user = getpass.getuser()
    remotes = _git(cwd, "config", "--get-regexp", r"^remote\..*\.url$") or ""
    urls = {name: url for name, _, url in (line.partition(" ") for line in remotes.splitlines())}
    return {
        "host": socket.gethostname(),
        "os_user": user,
        "commit": _git(cwd, "rev-parse", "--verify", "--quiet", "HEAD"),
        "repo": urls.get("remote.origin.url") or next(iter(urls.values()), None),
    }


def facts_frame(cwd: str) -> bytes:
    return json.dumps(facts(cwd)).encode()


def _git(cwd: str, *args: str) -> str | None:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = ["git", "-C", cwd or ".", *args]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=3)
        return done.stdout.decode(errors="replace").strip() or None
    return None
