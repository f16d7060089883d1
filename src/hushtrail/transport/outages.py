"""Notes of the events that reached no signer: a time and a hashed session id, never the payload."""

import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from . import link

FOLDER = link.MISSED_FOLDER
NO_SESSION = "none"
MAX_HANDED = 64  # notes that one hook brings to a signer elsewhere; the next brings more

_MAX_NOTE_BYTES = 1024 * 1024
_NAME = re.compile(r"([a-z-]{1,32})\.([0-9a-f]{64}|none)(?:\.([0-9a-f]{32}))?")


class Outage(NamedTuple):
    agent: str
    session: str | None
    claim: str  # the request's id, so that a note is signed once whatever fails on the way
    missed: int
    since_ms: int
    until_ms: int


def session_hash(agent: str, session: str) -> str:
    return hashlib.sha256(f"{agent}\0{session}".encode(errors="replace")).hexdigest()


def peek(payload: bytes, key: str) -> str | None:
    """One top-level string of a payload, also if the payload is cut or broken."""
    with suppress(ValueError, RecursionError, AttributeError):
        value = json.loads(payload).get(key)
        return value if isinstance(value, str) else None
    found = re.search(rb'"%s"\s*:\s*"([^"\\]{1,256})"' % re.escape(key.encode()), payload)
    return found[1].decode(errors="replace") if found else None


def note(home: str, agent: str, session: str | None) -> None:
    """Raises the home's error if no spare folder takes the note either."""
    name = f"{agent}.{session_hash(agent, session) if session else NO_SESSION}"
    folder = os.path.join(home, FOLDER)
    tried = [os.path.join(folder, name)]
    try:
        for each in (os.path.dirname(home), home, folder):  # makedirs closes only the last folder
            os.makedirs(each, 0o700, exist_ok=True)
        _add_time(tried[0])
    except OSError:
        for spare in link.spare_folders(home):
            with suppress(OSError):
                with suppress(FileExistsError):
                    os.mkdir(spare, 0o700)
                if link.is_private(spare):
                    tried.append(os.path.join(spare, name))
                    _add_time(tried[-1])
                    _remove_empty(tried)
                    return
        raise


def _add_time(path: str) -> None:
    with open(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600), "ab") as file:
        if file.tell() < _MAX_NOTE_BYTES:
            file.write(b"%d\n" % (time.time() * 1000))
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "darwin":  # there, that only reaches the drive's cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def _remove_empty(paths: list[str]) -> None:
    """What a full disk left would count as one more miss."""
    for path in paths:
        with suppress(OSError):
            if not os.path.getsize(path):
                os.unlink(path)


def _files(home: str) -> list[tuple[str, str]]:
    found = []
    for folder in link.note_folders(home):
        with suppress(OSError):
            found += [(folder, name) for name in sorted(os.listdir(folder))]
    return found


def has_notes(home: str) -> bool:
    return bool(_files(home))


def claim(home: str, only: str | None = None) -> Iterator[Outage]:
    """Take the notes, so that later misses start new ones. `forget` each once it is signed."""
    for folder, name in _files(home):
        if not (parts := _NAME.fullmatch(name)) or only not in (None, parts[2]):
            continue
        agent, session, claimed = parts.groups()
        path = os.path.join(folder, name)
        with suppress(OSError):  # someone else took it, or it must wait for its disk to recover
            if not claimed:
                claimed = os.urandom(16).hex()
                os.rename(path, path := f"{path}.{claimed}")
            times, named = _times(path), None if session == NO_SESSION else session
            yield Outage(agent, named, claimed, len(times), min(times), max(times))


def forget(home: str, outage: Outage) -> None:
    name = f"{outage.agent}.{outage.session or NO_SESSION}.{outage.claim}"
    for folder in link.note_folders(home):
        with suppress(OSError):  # it is in another, or stays and is still signed only once
            os.unlink(os.path.join(folder, name))


def _times(path: str) -> list[int]:
    with open(path, "rb") as file:
        times = [int(line) for line in file.read().split() if line.isdigit() and len(line) == 13]
    return times or [int(os.path.getmtime(path) * 1000)]  # a full disk leaves the note empty
