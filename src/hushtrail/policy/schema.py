"""The keys of a policy file, and of a resolved policy's snapshot."""

import re
from typing import Literal, get_args

import msgspec
import re2
from msgspec import UNSET, UnsetType

from hushtrail.descriptor import Footprint
from hushtrail.evidence.oversight import Approvals, ApprovalsFile, Detection, ValueKind
from hushtrail.scrub import CustomRules
from hushtrail.shell.locations import Fact

Verdict = Literal["allow", "flag", "ask", "deny"]
Access = Literal["read", "write", "delete"]
Capture = Literal["hashed", "full"]
Digests = Literal["salted", "plain"]
ClearField = Literal[
    "command", "file_path", "notebook_path", "path", "paths", "url", "pattern", "query", "glob",
    "description", "subagent_type", "child_agent_id", "timeout", "run_in_background", "offset",
    "limit", "host", "os_user", "cwd", "repo", "transcript_path",
]  # fmt: skip
Texts = str | tuple[str, ...]

STRENGTH: dict[str, int] = {verdict: rank for rank, verdict in enumerate(get_args(Verdict))}
_RULE_ID = re.compile(r"[A-Za-z0-9][\w.:/-]{0,79}", re.ASCII)


def listed(value: Texts) -> tuple[str, ...]:
    """Return a key's values: one may be written without a list."""
    return (value,) if isinstance(value, str) else value


def compile_regex(pattern: str) -> "re2._Regexp":
    """Compile a user's expression on RE2, where none can be slow. It searches UTF-8 bytes."""
    options = re2.Options()
    options.log_errors = False  # the log line would quote the pattern
    return re2.compile(pattern.encode(), options)


class Rule(msgspec.Struct, frozen=True, omit_defaults=True):
    """All of a rule's conditions must hold; within one condition, any listed value will do."""

    id: str
    decision: Verdict | UnsetType = UNSET
    reason: str = ""
    rationale: str = ""
    enabled: bool = True
    tool: Texts = ()
    argument: dict[str, str] = {}
    command: Texts = ()
    path: Texts = ()
    access: Access | tuple[Access, ...] = ()
    host: Texts = ()
    fact: Fact | tuple[Fact, ...] = ()
    untrusted: ValueKind | tuple[ValueKind, ...] = ()
    unless_command: Texts = ()
    unless_path: Texts = ()
    unless_host: Texts = ()
    overrides: Texts = ()  # the rules that an `allow` is an exception to; none means any

    def __post_init__(self) -> None:
        if not _RULE_ID.fullmatch(self.id):
            raise ValueError("'id' must be up to 80 letters, digits, dots, dashes or underscores")
        if not self.enabled:
            return
        if self.decision is UNSET:
            raise ValueError("this rule needs a 'decision': allow, flag, ask or deny")
        if self.overrides and self.decision != "allow":
            raise ValueError("'overrides' belongs in a rule whose decision is allow")
        if not any(getattr(self, key) for key in _CONDITIONS):
            raise ValueError(f"this rule needs one of: {', '.join(_CONDITIONS)}")
        for key in ("tool", "command", "path", "host", *(f"unless_{k}" for k in _EXCEPTIONS)):
            if not all(text.strip() for text in listed(getattr(self, key))):
                raise ValueError(f"'{key}' has an empty value")
        for pattern in self.argument.values():
            try:
                compile_regex(pattern)
            except re2.error:
                raise ValueError(
                    "'argument' has an expression that is not valid RE2 "
                    "(check its brackets; RE2 has no lookaround or backreferences)"
                ) from None


_CONDITIONS = ("tool", "argument", "command", "path", "host", "fact", "untrusted")
_EXCEPTIONS = ("command", "path", "host")


class Scrub(msgspec.Struct, frozen=True, omit_defaults=True):
    patterns: dict[str, str] = {}
    allow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.compiled()

    def compiled(self) -> CustomRules | None:
        return CustomRules(self.patterns, self.allow) if self.patterns or self.allow else None


class PolicyFile(msgspec.Struct, frozen=True):
    """One file. A setting that it leaves out is inherited."""

    extends: str = "default"
    content_capture: Capture | UnsetType = UNSET
    reasoning_capture: bool | UnsetType = UNSET
    digests: Digests | UnsetType = UNSET
    clear_fields: tuple[ClearField, ...] | UnsetType = UNSET
    scrub: Scrub = msgspec.field(default_factory=Scrub)
    rules: tuple[Rule, ...] = ()
    approvals: ApprovalsFile = msgspec.field(default_factory=ApprovalsFile)
    untrusted_tools: tuple[str, ...] | UnsetType = UNSET
    constraints: bool | UnsetType = UNSET
    shield: bool | UnsetType = UNSET
    incidents: tuple[Detection, ...] = ()

    def __post_init__(self) -> None:
        for key in ("rules", "incidents"):
            seen = set()
            for rule in getattr(self, key):
                if rule.id.lower() in seen:
                    raise ValueError(f"'{key}' has two rules with the id {rule.id}")
                seen.add(rule.id.lower())


class Resolved(msgspec.Struct, frozen=True):
    """A policy with everything that it extends folded in. Its canonical JSON is the snapshot."""

    version: Literal[1] = 1
    content_capture: Capture = "hashed"
    reasoning_capture: bool = False
    digests: Digests = "salted"
    clear_fields: tuple[ClearField, ...] = tuple(sorted(get_args(ClearField)))
    scrub: Scrub = msgspec.field(default_factory=Scrub)
    rules: tuple[Rule, ...] = ()
    approvals: Approvals = msgspec.field(default_factory=Approvals)
    untrusted_tools: tuple[str, ...] = ()
    constraints: bool = True
    shield: bool | UnsetType = UNSET  # so that a policy without it keeps its hash
    incidents: tuple[Detection, ...] = ()
    hook_settings: tuple[str, ...] = ()
    agents: tuple[Footprint, ...] | UnsetType = UNSET  # the earliest snapshots have none
