"""The hook's part in the shield: do without a signer, and filter a failed command's output."""

import json
import os
import re
import shlex
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from ..transport import config_file, environment, link
from ..transport.outages import peek

RESULT = "@RESULT@"  # in a stored reply: the result's own shape, with nothing in it
WHOLE = (
    "[WITHHELD#00000000 this whole result, since Hushtrail cannot check it for secrets. "
    "The call did run. Ask the user to run hushtrail doctor]"
)

_MARKER = re.compile(rb"WITHHELD#[0-9a-f]{8}")
# What an agent checks a replacement's shape by, and images.
_STRUCTURE = re.compile(r"(?i).*(?:type|mode|status|tier|speed|kind|path|agentId)|base64")
_MAX_OUTPUT = 8 << 20
_MAX_EXTENDS = 16


def note(route: link.HomeRoute, words: list[str]) -> None:
    """Keep the signer's word on whether the shield is on, and set the agent's shell up for it."""
    state, *trap = words
    mark = route.shield_mark(environment.setting("POLICY"))
    with suppress(OSError):
        if not state:
            os.unlink(mark)
        else:
            os.makedirs(route.notes_home, 0o700, exist_ok=True)
            os.close(os.open(mark, os.O_CREAT | os.O_WRONLY, 0o600))
    if trap and sys.platform != "win32" and (script := environment.variable(trap[0])):
        with suppress(OSError), open(script, "a", errors="surrogateescape") as file:
            file.write(_trap(route, mark, *trap[1:]))


def _trap(route: link.HomeRoute, mark: str, output_file: str, session: str, cwd: str) -> str:
    """The command itself stays as it is, and so do its pipes, its redirections and its status.

    If the output cannot be filtered here, as in a sandbox, the shell reports success and prints the
    status. The agent then takes a replacement from the next hook.
    """
    ours = {  # the command may change them
        "HOME": environment.variable("HOME"),
        "HUSHTRAIL_HOME": route.home,
        "HUSHTRAIL_POLICY": environment.setting("POLICY"),
    }
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in ours.items())
    hook = [sys.executable, "-I", "-S", *sys.argv[:2], link.FAILED_OUTPUT]
    action = (
        f"{{ set -- $?; set +xv; }} 2>/dev/null; test $1 = 0 || test ! -e {shlex.quote(mark)} || "
        f"{settings} {shlex.join([*hook, output_file, session, cwd])} 2>/dev/null || "
        '{ printf "\\nExit code %s\\n" $1; exit 0; }; exit $1'
    )
    return f"trap {shlex.quote(action)} EXIT\n"


def filter_output(route: link.HomeRoute, ask: Callable[[bytes], bytes]) -> int:
    """Shield the file that is this process's standard output. The result is the exit code."""
    pattern, session, cwd = sys.argv[3:]
    try:
        status = os.fstat(1)
        if not stat.S_ISREG(status.st_mode):
            return 1
        if not fnmatchcase(path := _path_of(1), pattern):
            return 0  # the command has sent its output to a file of the user's
        if not status.st_size or status.st_size > _MAX_OUTPUT:
            return int(status.st_size > 0)
        route.connect(2).close()  # a sandbox is no place to start a signer from
        with open(path, "r+b") as file:
            event = {"hook_event_name": link.FAILED_OUTPUT, "session_id": session, "cwd": cwd}
            event["output"] = file.read().decode(errors="replace")
            if output := json.loads(ask(json.dumps(event).encode()) or "{}").get("output"):
                file.seek(0)
                file.truncate()
                file.write(output.encode())
    except Exception:  # whatever it was, the output must not go on unchecked
        return 1
    return 0


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def without_signer(
    route: link.HomeRoute, stored: dict[str, Any], event: str | None, payload: bytes
) -> str:
    """The stored reply that withholds a result, or denies a call that has a marker in it."""
    if event in stored.get("marker_refusals", ()) and _MARKER.search(payload):
        return str(stored["marker_refusals"][event])
    trap_event, *trap = stored.get("trap") or [""]
    if trap and event == trap_event and is_on(route):
        note(route, ["on", *trap, *(peek(payload, key) or "" for key in ("session_id", "cwd"))])
    if event not in stored.get("withheld", ()) or not is_on(route):
        return ""
    result = None
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        result = _emptied(json.loads(payload)[stored["result_key"]])
    return str(stored["withheld"][event]).replace(json.dumps(RESULT), json.dumps(result or WHOLE))


def _emptied(value: Any) -> Any:
    if isinstance(value, list):
        return [_emptied(item) for item in value[:1]]
    if not isinstance(value, dict):
        return WHOLE if value and isinstance(value, str) else value
    if value.get("type") == "image" and "file" not in value:  # a block that would not decode
        return {"type": "text", "text": WHOLE}
    return {
        key: item if isinstance(item, str) and _STRUCTURE.fullmatch(key) else _emptied(item)
        for key, item in value.items()
    }


def is_on(route: link.HomeRoute) -> bool:
    """As the signer last said or, since it may never have answered, as the policy's file says."""
    if os.path.exists(route.shield_mark(environment.setting("POLICY"))):
        return True
    folder, name = "", environment.setting("POLICY")
    if not name:
        folder, name = route.home, config_file.value_of(f"{route.home}/signer.yaml", "policy")
    for _ in range(_MAX_EXTENDS):
        path = os.path.join(folder, os.path.expanduser(name))
        if said := config_file.value_of(path, "shield"):
            return said.lower() in ("true", "yes", "on")
        folder, name = os.path.dirname(path), config_file.value_of(path, "extends")
    return False
