"""Requests that list and answer held calls."""

from typing import Any, Literal

from msgspec import Struct

from hushtrail.protocol.requests.base import Request


class HeldBy(Struct):
    id: str
    reason: str
    rationale: str


class Held(Struct, omit_defaults=True):
    """A call that waits for an answer. Its arguments are scrubbed."""

    id: str
    run_id: str
    call_id: str
    agent: str
    tool: str
    arguments: dict[str, Any]
    rules: list[HeldBy]
    requested_at: str
    expires_at: str
    cwd: str | None = None
    view: str | None = None  # "approval_review" for an agent, which also gets the next two
    bounds: dict[str, Any] | None = None
    budget_left: int | None = None
    tenant: str | None = None


class ListApprovals(Request[list[Held]]):
    pass


class AnswerApproval(Request[Held]):
    approval_id: str
    approve: bool
    channel: Literal["tty", "cli", "viewer"] = "cli"
    note: str | None = None
