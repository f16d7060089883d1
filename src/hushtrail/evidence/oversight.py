"""The policy keys for approvals and incidents."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Globs = str | tuple[str, ...]
ValueKind = Literal["address", "url", "host", "path"]
Response = Literal["notify", "hold", "quarantine"]
Positive = Annotated[int, Meta(ge=1, le=10**9)]


def matches_any(name: str, globs: Globs) -> bool:
    patterns = (globs,) if isinstance(globs, str) else globs
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


class Approver(Struct, frozen=True, omit_defaults=True):
    """An agent that may answer approvals: for these rules and tools, so many times a run."""

    identity: Annotated[str, Meta(pattern=r"^(uid:[0-9]+|user:\S+)$")]
    rules: Globs
    budget: Positive
    tools: Globs = "*"

    def is_caller(self, uid: int | None, user: str) -> bool:
        return self.identity in (f"uid:{uid}", f"user:{user}")

    def covers(self, tool: str, asking_rules: list[str]) -> bool:
        in_bounds = all(matches_any(rule, self.rules) for rule in asking_rules)
        return bool(asking_rules) and in_bounds and matches_any(tool, self.tools)


class Approvals(Struct, frozen=True):
    timeout_s: Annotated[float, Meta(gt=0, le=7 * 86400)] = 300
    agent_prompt: bool = True  # use the agent's own prompt, where it has one
    agents: tuple[Approver, ...] = ()

    def approver_for(
        self, uid: int | None, user: str, tool: str, rules: list[str]
    ) -> Approver | None:
        """The first entry that lets this identity answer a call which these rules hold."""
        fitting = (a for a in self.agents if a.is_caller(uid, user) and a.covers(tool, rules))
        return next(fitting, None)


class ApprovalsFile(Struct, frozen=True):
    """The same keys in a file, where one that is left out is inherited."""

    timeout_s: Annotated[float, Meta(gt=0, le=7 * 86400)] | UnsetType = UNSET
    agent_prompt: bool | UnsetType = UNSET
    agents: tuple[Approver, ...] | UnsetType = UNSET


class Trigger(Struct, frozen=True, omit_defaults=True):
    """A kind of record. Every condition that is given must hold."""

    event: Literal["policy.decision", "trace.tamper", "capture.gap"] = "policy.decision"
    decision: Literal["allow", "flag", "ask", "deny"] | None = None
    rule: Globs = ()
    network: bool = False


class Detection(Struct, frozen=True, omit_defaults=True):
    """An incident is `count` records like `when`, all within `within_s` and following `after`."""

    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$")]
    when: Trigger | None = None
    action: Response = "notify"
    count: Annotated[int, Meta(ge=1, le=1000)] = 1
    after: Trigger | None = None
    within_s: Positive | None = None
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.enabled and self.when is None:
            raise ValueError("this incident needs a 'when', such as {decision: deny}")
