"""The envelope: what a search tells the router about where it came from."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hushtrail.trace import text
from hushtrail.trace.ids import Ids
from hushtrail.trace.text import Machine

MAX_ENVELOPE_BYTES = 48 * 1024

_ROLES = ("assistant", "reasoning")
_HARNESS = re.compile("[a-z-]+")
_ENCODED = re.compile(f"[A-Za-z0-9_-]{{1,{MAX_ENVELOPE_BYTES * 4 // 3}}}")


class Entry(Struct, frozen=True, kw_only=True):
    role: str = "assistant"
    text: str = ""


class Envelope(Struct, frozen=True, omit_defaults=True):
    v: Literal[1]
    harness: str = ""
    session_id: str = ""
    parent_session_id: str = ""
    turn_id: str = ""
    call_id: str = ""
    window: str = ""
    seq: int = 0
    history: tuple[Entry, ...] = ()
    host_meta: Any = None


def is_off(setting: str) -> bool:
    """Whether this value of HUSHTRAIL_TRACE turns off the trace and the turn end."""
    return setting.strip().lower() in ("off", "0", "false", "no")


def build(
    ids: Ids,
    machine: Machine,
    history: Sequence[Entry] = (),
    *,
    compactions: int = 0,
    seq: int = 0,
    host_meta: Mapping[str, Any] | None = None,
) -> Envelope | None:
    """The envelope for raw ids and raw history, oldest first. None if it cannot be made to fit."""
    raw = Envelope(
        v=1,
        harness=ids.agent.name,
        session_id=ids.session_id,
        parent_session_id=ids.parent_session_id,
        turn_id=ids.turn_id,
        call_id=ids.call_id,
        window=str(compactions or "none"),
        seq=seq,
        history=tuple(history) if ids.agent.traces_history else (),
        host_meta=host_meta,
    )
    return prepared(raw, machine)


def prepared(envelope: Envelope, machine: Machine) -> Envelope | None:
    """Scrub and cap every field. Whoever receives an envelope does so again."""
    is_a_name = _HARNESS.fullmatch(envelope.harness)  # it stays on a host of that name
    clean = Envelope(
        v=1,
        harness=text.label(envelope.harness, Machine() if is_a_name else machine),
        session_id=text.safe_id(envelope.session_id, machine),
        parent_session_id=text.safe_id(envelope.parent_session_id, machine),
        turn_id=text.safe_id(envelope.turn_id, machine),
        call_id=text.safe_id(envelope.call_id, machine),
        window=text.label(envelope.window, machine),
        seq=envelope.seq,
        history=_end_of(envelope.history, machine),
        host_meta=text.scrubbed_value(envelope.host_meta, machine) or None,
    )
    choices = (clean, replace(clean, history=()))
    return next((e for e in choices if len(msgspec.json.encode(e)) <= MAX_ENVELOPE_BYTES), None)


def _end_of(history: Sequence[Entry], machine: Machine) -> tuple[Entry, ...]:
    """The last 32 KiB of all the entries together. Older ones are not even scrubbed."""
    kept: list[Entry] = []
    room = text.MAX_TEXT_BYTES
    for entry in reversed(history):
        if room <= 0:
            break
        if entry.role in _ROLES:
            clean = text.scrubbed(entry.text, machine)
            if end := text.tail(clean, room):
                kept.append(Entry(role=entry.role, text=end))
            room -= len(clean.encode())
    return tuple(reversed(kept))


def encode(envelope: Envelope) -> str:
    """The bridge's value. No shell gives any of its characters a meaning."""
    return base64.urlsafe_b64encode(msgspec.json.encode(envelope)).decode().rstrip("=")


def encode_within(envelope: Envelope, length: int) -> str | None:
    """Encode a prepared envelope, giving up as much of its oldest history as `length` demands."""
    while len(value := encode(envelope)) > length:
        if not envelope.history:
            return None
        oldest, *newer = envelope.history
        excess = (len(value) - length) * 3 // 4 + 1
        end = text.tail(oldest.text, len(oldest.text.encode()) - excess)
        shorter = [replace(oldest, text=end)] if end else []
        envelope = replace(envelope, history=(*shorter, *newer))
    return value


def decode(value: str) -> Envelope | None:
    """The envelope in a bridge's value, not yet prepared. None if it is garbled or oversized."""
    if not _ENCODED.fullmatch(value):
        return None
    try:
        return text.read_json(base64.urlsafe_b64decode(value + "=="), Envelope)
    except ValueError:
        return None
