"""What the hook does when no signer answers: start one, or note the outage. It may be slow."""

import errno
import json
import os
import sys
from contextlib import suppress
from typing import Any

from ..transport import config_file, environment, launch, link, outages, routes
from . import shield

SETTINGS_FILE = "settings.json"
BLANK = "@MESSAGE@"  # in a stored reply

_NO_REFUSAL = (
    "hushtrail: denied, since the signer did not answer and the system's hook files are damaged. "
    "Run `sudo hushtrail migrate --system`."
)
_DAMAGED = "Hushtrail is not recording: the hook's settings are damaged. Run `hushtrail setup`."

_handed: list[tuple[str, outages.Outage]] = []  # each with its home, until the signer has signed it


class NotRecorded(launch.StartFailed):
    """The signer could not write. It may have denied the call all the same."""

    def __init__(self, message: str, denial: str = "") -> None:
        super().__init__(message)
        self.denial = denial


def settings(folder: str) -> dict[str, Any]:
    """What `setup` stored beside the hook."""
    with open(os.path.join(folder, SETTINGS_FILE), "rb") as file:
        stored: dict[str, Any] = json.load(file)
    return stored


def start_daemon(folder: str, route: link.HomeRoute, timeout: float) -> link.Link:
    relay_folder = route.notes_home if route.is_remote else ""
    installation = settings(folder)["installation"]
    return launch.start_and_connect(route.home, installation, timeout, relay_folder)


def session_of(folder: str, agent: str, payload: bytes) -> str | None:
    """The hashed id of an event's session."""
    with suppress(OSError, ValueError, KeyError):
        if session := outages.peek(payload, settings(folder)["agents"][agent]["session_key"]):
            return outages.session_hash(agent, session)
    return None


def take_notes(home: str, session: str | None) -> str:
    """Notes for a signer that cannot read this home. This session's go first: it may be ending."""
    _handed.clear()
    with suppress(OSError):
        notes = sorted(outages.claim(home), key=lambda outage: outage.session != session)
        _handed.extend((home, outage) for outage in notes[: outages.MAX_HANDED])
    return json.dumps([outage for _, outage in _handed])


def forget_notes() -> None:
    with suppress(OSError):  # a note that is handed over twice is still signed once
        while _handed:
            outages.forget(*_handed.pop())


def _cause(error: Exception, home: str) -> str:
    if isinstance(error, launch.StartFailed | routes.Refused):
        return str(error).rstrip(".") + "."
    if isinstance(error, OSError) and error.errno in (errno.EROFS, errno.ENOSPC, errno.EDQUOT):
        return f"cannot write in {home} ({error.strerror}). Check its disk."
    if isinstance(error, TimeoutError):
        return "the signer did not answer in time. If that lasts, `hushtrail down` ends it."
    return "the signer did not answer. Run `hushtrail doctor`."


def shielded(folder: str, route: link.HomeRoute, agent: str, payload: bytes, said: bytes) -> bytes:
    """The reply to a spooled event. Only a signer can tell what the shield may let through."""
    (output, denial), dialect = link.unpack(said), settings(folder)["agents"][agent]
    event = outages.peek(payload, dialect["event_key"])
    return (denial or shield.without_signer(route, dialect, event, payload) or output).encode()


def do_without(
    folder: str, route: link.HomeRoute, agent: str, payload: bytes, error: Exception, *, held: bool
) -> bytes:
    """Note that an event went unrecorded. The reply says so, and is what fail_mode asks for."""
    is_closed = held or route.is_system or route.said_closed()
    is_closed = is_closed or config_file.asks_for_closed(route.home)
    try:
        stored = settings(environment.SYSTEM_HOOK if route.is_system else folder)
        dialect = stored["agents"][agent]
        is_closed = is_closed or stored["fail_mode"] == "closed"
    except (OSError, ValueError, KeyError, TypeError):
        with suppress(OSError):
            outages.note(route.notes_home, agent, outages.peek(payload, "session_id"))
        print(_NO_REFUSAL if route.is_system else _DAMAGED, file=sys.stderr)
        raise SystemExit(2 if is_closed else 1) from None  # a denial, or an error that agents show
    outcome = "The ledger will show a gap."
    try:
        outages.note(route.notes_home, agent, outages.peek(payload, dialect["session_key"]))
    except OSError as problem:
        outcome = f"Nor could the gap be noted in {route.home}: {problem.strerror}."
    cause = _cause(error, route.home)
    print(f"hushtrail: this event was not recorded: {cause} {outcome}", file=sys.stderr, flush=True)
    event = outages.peek(payload, dialect["event_key"])
    stop = error.denial if isinstance(error, NotRecorded) else ""
    stop = stop or shield.without_signer(route, dialect, event, payload)
    if is_closed and not stop:
        stop = dialect["refusals"].get(event, "")
    fate = "Calls are denied meanwhile." if is_closed else "Calls go on meanwhile."
    message = json.dumps(f"Hushtrail is not recording: {cause} {fate}")[1:-1]
    notice = dialect.get("notices", {}).get(event, "").replace(BLANK, message)
    reply = json.loads(notice or "{}") | json.loads(stop or "{}")
    return json.dumps(reply).encode() if reply else b""
