"""The ids that leave the machine. The prefixes are the Jevlin client's, so that its ids match."""

import hashlib
import hmac
from dataclasses import dataclass

from hushtrail.descriptor import Descriptor

_DIGITS = 32


def hashed(*parts: str) -> str:
    text = "|".join(("tokendrop-trace-v1", *parts))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_DIGITS]


def shell_session(key: bytes, host: str, parent_pid: int) -> str:
    """The session of a search that no hook saw. Without the key, no guess at the host checks."""
    text = f"jevlin-trace-local-v1|{host}|{parent_pid}"
    return hmac.new(key, text.encode(errors="replace"), "sha256").hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Ids:
    """An agent's own ids, as its hook gives them. In a subagent, `session` is the parent's."""

    agent: Descriptor
    session: str
    turn: str | None = None
    call: str | None = None
    subagent: str | None = None

    @property
    def session_id(self) -> str:
        if not self.subagent:
            return hashed(self.session)
        if self.agent.has_unique_subagent_ids:
            return hashed(self.subagent)
        return hashed(self.session, self.subagent)

    @property
    def parent_session_id(self) -> str:
        return hashed(self.session) if self.subagent else ""

    @property
    def turn_id(self) -> str:
        return hashed(self.session, self.turn) if self.turn else ""

    @property
    def call_id(self) -> str:
        return hashed(self.session, self.call) if self.call else ""
