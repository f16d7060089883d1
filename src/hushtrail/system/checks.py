"""What `doctor` checks in system mode, as an ordinary user can."""

import os
import shutil
from collections.abc import Callable, Iterator
from typing import Literal

from hushtrail.agents import AGENTS, hook_files
from hushtrail.client import control
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.hook import fallback
from hushtrail.policy import Policy, load_policy
from hushtrail.signer.policies import read_policy_file
from hushtrail.system import client_file
from hushtrail.system.ownership import Inspector, NotOnlyRoots
from hushtrail.transport import environment, routes

Result = tuple[Literal["ok", "warn", "fail"], str, str | None]

_LOW_DISK_BYTES = 200 * 1024 * 1024


def for_this_machine() -> dict[str, Callable[[Home], Iterator[Result]]]:
    """The checks to add to dev mode's, or to put in their place."""
    if not environment.is_system_mode():
        return {"D-SYSTEM": _files} if os.path.lexists(system.CLIENT_FILE) else {}
    return {
        "D-SYSTEM": _files,
        "D-KEYS": _keys,
        "D-POLICY": _policy,
        "D-DISK": _disk,
        "D-CONTENT-VAULT": _vault,
    }


def _files(home: Home) -> Iterator[Result]:
    if not environment.is_system_mode():
        message = f"System mode is off, since {system.CLIENT_FILE} does not belong to root."
        yield "fail", message, "Check what it says, and give it to root or remove it."
        return
    try:
        Inspector().check_tree(system.SHARED.root)
    except NotOnlyRoots as problem:
        yield "fail", f"System mode is not safe: {problem}.", system.MIGRATE
        return
    status = control.status()
    if not (system.SHARED.hook / hook_files.SCRIPT).exists():
        yield "fail", f"The hook is missing from {system.SHARED.hook}.", system.MIGRATE
    elif status and status.version != fallback.settings(str(system.SHARED.hook))["version"]:
        yield "warn", "The system's hook and signer differ in version.", system.MIGRATE
    else:
        yield "ok", f"System mode is on, and only root can change {system.SHARED.root}.", None


def _keys(home: Home) -> Iterator[Result]:
    folder = system.SIGNER_HOME.root
    status = folder.stat()
    if status.st_mode & 0o077 or status.st_uid != routes.system_signer()[1]:
        yield "fail", f"Other users have permissions on {folder}.", system.MIGRATE
    else:
        yield "ok", f"Only the user {system.USER} can read the keys.", None


def _policy(home: Home) -> Iterator[Result]:
    pin = system.read_pin()
    pinned = Policy.from_snapshot(pin.snapshot.encode(), AGENTS)
    yield (
        "ok",
        f"The pinned policy is {pin.name} (content_capture: {pinned.content_capture}).",
        None,
    )
    if (named := client_file.named_policy()) != pin.name:
        yield "warn", f"client.json names the policy {named}, which is not pinned.", system.MIGRATE
        return
    try:
        has_changed = load_policy(pin.name, read_policy_file, AGENTS).hash != pinned.hash
    except HushtrailError as error:
        yield "warn", f"Cannot tell whether it has changed: {error}", None
        return
    if has_changed:
        message = f"{pin.name} has changed since it was pinned. The change is not in force."
        yield "warn", message, system.MIGRATE


def _disk(home: Home) -> Iterator[Result]:
    free = shutil.disk_usage(system.SIGNER_HOME.root).free
    message = f"{free / 2**20:,.0f} MiB are free under {system.SIGNER_HOME.root}."
    if free < _LOW_DISK_BYTES:
        yield "warn", message, "Free some space: on a full disk, hooks deny every call."
    else:
        yield "ok", message, None


def _vault(home: Home) -> Iterator[Result]:
    if status := control.status():
        days = f"keeps scrubbed content for {status.retention_days:g} days"
        state = f"on, and {days}" if status.retain else "off: no content is kept"
        yield "ok", f"The vault is {state}.", f"Root sets `content` in {system.SIGNER_HOME.config}."
    else:
        yield "warn", "Only the running signer can say whether the vault is on.", None
