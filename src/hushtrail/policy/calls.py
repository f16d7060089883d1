"""A tool call in the terms that all agents share."""

from collections.abc import Mapping
from typing import Any

import msgspec


class Call(msgspec.Struct, frozen=True):
    """`tool` is the agent's own name for it; `args` are unscrubbed, under Claude Code's names."""

    tool: str
    kind: str
    args: Mapping[str, Any]
    cwd: str
    untrusted: frozenset[str] = frozenset()  # kinds of its values that came from untrusted content
