"""Tell from a request which session of which agent it belongs to, as the agent's hooks name it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from hushtrail.descriptor import Descriptor, SessionHeaders
from hushtrail.models.api import as_dict, as_text
from hushtrail.models.capture import COPY_HEADER, Headers, header

_RUN_ID = re.compile("[0-9a-f]{32}")

COPIER = "hushtrail"  # its session is the id of the run that it copies


class AgentSession(NamedTuple):
    agent: str
    session: str
    subagent: str | None


def session_of(
    agents: Iterable[Descriptor], headers: Headers, request: Any = None
) -> AgentSession | None:
    client = header(headers, "originator") + header(headers, "user-agent")
    for agent in agents:
        names = agent.session_headers
        if names and names.client in client and (session := _session(names, headers, request)):
            if names.parent and (parent := header(headers, names.parent)):
                return AgentSession(agent.name, parent, session)
            subagent = names.subagent and header(headers, names.subagent)
            return AgentSession(
                agent.name, session, None if subagent in ("", session) else subagent
            )
    copied = header(headers, COPY_HEADER)
    return AgentSession(COPIER, copied, None) if _RUN_ID.fullmatch(copied) else None


def _session(names: SessionHeaders, headers: Headers, request: Any) -> str:
    session = next(filter(None, (header(headers, name) for name in names.session)), "")
    if session or not names.in_user_id:
        return session
    user_id = as_text(as_dict(as_dict(request).get("metadata")).get("user_id"))
    return found[1] if (found := re.search(names.in_user_id, user_id)) else ""
