"""`migrate --system`: set up the system signer, or bring it up to date."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from hushtrail.agents import hook_files
from hushtrail.client import control
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home import system
from hushtrail.home.config import load_config
from hushtrail.home.version import installed_version
from hushtrail.policy import Policy
from hushtrail.system import account, client_file, installation, unit
from hushtrail.system.account import Account
from hushtrail.system.ownership import Inspector, NotOnlyRoots

_ROOT = Account(0, 0)
_START_SECONDS = 20
_SIGNER_YAML = """\
# The system signer's settings. Restart it after a change.
# Its policy is not set here, but in /etc/hushtrail/client.json.
authorize:
  "uid:0": [approve, runs_read]
# content: {retain: true, retention_days: 30}
"""


def migrate() -> Iterator[str]:
    """Yield what has been done, step by step. Every check comes before the first change."""
    if sys.platform != "linux":
        raise HushtrailError("system mode needs Linux. Dev mode works here: `hushtrail setup`.")
    if os.geteuid() != 0:
        message = "only root can set up system mode. Run `sudo hushtrail migrate --system`."
        raise HushtrailError(message, "forbidden")
    os.umask(0o022)
    code = installation.checked_places()
    _check_shared_folder()
    name = client_file.named_policy()
    policy = client_file.load_roots_policy(name)
    load_config(system.SIGNER_HOME, dev=False)  # a mistake in it would keep the signer down

    signer = account.find()
    if signer is None:
        signer = account.create()
        yield f"Added the system user {system.USER} (uid {signer.uid})."
    yield from _provide_home(signer)
    account.provide_folder(system.SHARED.root, 0o755, _ROOT)
    hook_files.install_for_all(installed_version())
    yield f"The hook is in {system.SHARED.hook}, where only root can change it."
    yield _pin(name, policy)
    system.UNIT_FILE.parent.mkdir(parents=True, exist_ok=True)
    yield _write(system.UNIT_FILE, unit.text(sys.executable, code).encode())
    # Last, since this is what switches every hook over.
    client = client_file.ClientFile(str(system.SOCKET), signer.uid, name)
    yield _write(system.CLIENT_FILE, client.encode())
    yield _start()
    yield "Each user now runs `hushtrail setup`. Their dev ledgers stay where they are."


def _check_shared_folder() -> None:
    try:
        if system.SHARED.root.exists():
            Inspector().check_tree(system.SHARED.root)
    except NotOnlyRoots as problem:
        message = f"only root may be able to change {system.SHARED.root}, but {problem}."
        raise HushtrailError(f"{message} Check it, then run this again.", "not_roots") from None


def _provide_home(signer: Account) -> Iterator[str]:
    home = system.SIGNER_HOME
    account.provide_folder(home.root, 0o700, signer)
    account.provide_folder(system.PUBLIC_KEYS.parent, 0o755, signer)
    account.provide_folder(system.SOCKET.parent, 0o755, signer)
    yield f"The signer's home is {home.root}, closed to other users."
    if not os.path.lexists(home.config):
        with home.config.open("x") as file:  # "x" follows no link that the signer's user has left
            os.fchown(file.fileno(), *signer)
            os.fchmod(file.fileno(), 0o600)
            file.write(_SIGNER_YAML)
        yield f"Wrote {home.config}: root may approve calls and read every run."


def _pin(name: str, policy: Policy) -> str:
    _write(system.PIN_FILE, system.Pin(name, policy.snapshot.decode()).encode())
    return f"Pinned the policy {name} ({policy.hash[:19]})."


def _write(path: Path, data: bytes) -> str:
    is_new = not path.is_file() or path.read_bytes() != data
    write_durably(path, data, 0o644)
    path.chmod(0o644)
    return f"Wrote {path}." if is_new else f"{path} is up to date."


def _start() -> str:
    if not system.has_systemd():
        if running := control.status():
            return (
                "No systemd runs here, and the signer keeps its earlier policy until you restart "
                f"it: `sudo kill {running.pid}`, then `sudo hushtrail signer serve`."
            )
        return (
            "No systemd runs here, so the signer is not running, and hooks deny every call until "
            f"it is. {system.how_to_start()}"
        )
    unit.enable_and_restart()
    deadline = time.monotonic() + _START_SECONDS
    while (running := control.status()) is None:
        if time.monotonic() > deadline:
            message = "the signer did not start, so hooks deny every call."
            raise HushtrailError(f"{message} See `journalctl -u {system.SERVICE}`.", "unreachable")
        time.sleep(0.1)
    return f"Enabled and restarted {system.UNIT_FILE.name} (pid {running.pid})."
