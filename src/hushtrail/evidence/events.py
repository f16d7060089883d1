"""Every event, for the signer that writes it and for all readers. It follows docs/events.md.

A field without a default is always written. One that has its default is left out.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Generic, TypeGuard, TypeVar

from msgspec import Meta, Struct

from hushtrail.evidence.canonical import MAX_INTEGER

Integer = Annotated[int, Meta(ge=-MAX_INTEGER, le=MAX_INTEGER)]
Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]

# Shared fields


class Content(Struct, omit_defaults=True):
    """Stands for a scrubbed value. Only `content_capture: full` adds its text."""

    hash: str
    size: Count
    redacted: bool
    text: str | None = None
    json: bool = False


class RuleCount(Struct):
    kind: str
    count: Integer


class ClientRedaction(Struct):
    rules: list[RuleCount]
    count: Count


class Removed(Struct, omit_defaults=True):
    kind: str
    name: str | None = None
    sure: bool = False  # that it is a secret
    fingerprint: str | None = None  # encrypted, in base64; only the signer can compare two


class Redaction(Struct, omit_defaults=True):
    rules: list[RuleCount]
    count: Count
    names: list[str]
    version: int
    client_claimed: bool
    client: ClientRedaction | None = None
    client_redaction_incomplete: bool = False
    removed: list[Removed] = []

    @property
    def removed_any(self) -> bool:
        return bool(self.count or self.client)


class TranscriptMark(Struct, omit_defaults=True):
    file: str
    length: Integer
    hash: str
    path: str | None = None
    behind: Integer = 0
    history: Integer | None = None


class Tokens(Struct):
    response: str
    input: Count
    output: Count
    cache_read: Count
    cache_write: Count


DATA_TYPES: dict[str, type["EventData"]] = {}


class EventData(Struct, kw_only=True, omit_defaults=True):
    """What any event may hold, and all that is read of one whose type is not known."""

    TYPE: ClassVar[str]

    content: Content | None = None
    redaction: Redaction | None = None
    transcript: TranscriptMark | None = None
    odd: Sequence[str] = ()
    opaque: bool = False
    agent_id: str | None = None
    model: str | None = None
    occurred_at: str | None = None
    tokens: Tokens | None = None
    recorded_late: bool = False

    def __init_subclass__(cls) -> None:
        if "TYPE" in cls.__dict__:
            DATA_TYPES[cls.TYPE] = cls

    @property
    def body(self) -> Content | None:
        """The content that the vault keeps for this record."""
        return self.content

    def contents(self) -> Iterator[tuple[str, Content]]:
        """Every content, under the name of its field or argument."""
        if self.content:
            yield "content", self.content


D = TypeVar("D", bound=EventData, covariant=True)
Wanted = TypeVar("Wanted", bound=EventData)


class Event(Struct, Generic[D], frozen=True, omit_defaults=True):
    """The envelope of docs/format.md."""

    type: str
    run_id: str
    run_seq: Count
    run_prev: str
    time: str
    data: D
    mistyped: Sequence[str] = ()  # never written: the fields that a reader had to pass over

    @property
    def happened_at(self) -> str:
        return self.data.occurred_at or self.time


AnyEvent = Event[EventData]


def holds(event: AnyEvent, kind: type[Wanted]) -> TypeGuard[Event[Wanted]]:
    return isinstance(event.data, kind)


# A run


class Carried(Struct, omit_defaults=True):
    """What still binds a session when a run continues it."""

    constraints: list[tuple[str, Count]] = []  # run_id, run_seq
    incidents: list[tuple[str, str]] = []  # rule, action


class RunStart(EventData, kw_only=True):
    TYPE = "run.start"
    agent: str
    origin: str
    session: str | None = None
    principal: str | None = None  # whom the signer authenticated
    # These eight are null where they are not known. Only the signer's own run leaves them out.
    model: str | None = ""
    host: str | None = ""
    os_user: str | None = ""
    cwd: str | None = ""
    repo: str | None = ""
    commit: str | None = ""
    sandbox: str | None = ""
    policy_hash: str | None = ""
    policy: str | None = None
    signer_mode: str | None = None
    fail_mode: str | None = None
    content_capture: str | None = None
    reasoning_capture: bool | None = None
    digests: str | None = None
    continues: str | None = None
    replay_of: str | None = None
    analyzes: str | None = None
    carried: Carried | None = None
    field_salts: bool = False


class UserPrompt(EventData):
    TYPE = "user.prompt"


class InputObserved(EventData):
    TYPE = "input.observed"
    trusted: bool
    source: str | None = None


class ModelMessage(EventData):
    TYPE = "model.message"
    parts: list[str]
    call_ids: list[str] = []


class ModelUsage(EventData):
    """Carries `tokens` that a transcript states apart from any message."""

    TYPE = "model.usage"


class Usage(Struct, omit_defaults=True):
    input_tokens: Integer | None = None
    output_tokens: Integer | None = None
    reasoning_tokens: Integer | None = None
    cache_read_tokens: Integer | None = None
    cache_write_tokens: Integer | None = None


class RequestedCall(Struct):
    call_id: str
    name: str
    args_commitment: str


class ModelExchange(EventData):
    TYPE = "model.exchange"
    provider: str
    api: str
    via: str
    streamed: bool
    usage: Usage
    tool_uses: list[RequestedCall]
    request: Content
    response: Content
    status: Integer | None = None
    stop_reason: str | None = None
    cut: str | None = None
    duration_ms: Integer | None = None
    first_byte_ms: Integer | None = None

    def contents(self) -> Iterator[tuple[str, Content]]:
        yield from super().contents()
        yield from (("request", self.request), ("response", self.response))


class StateWrite(EventData):
    TYPE = "state.write"
    name: str


class SubagentStart(EventData):
    TYPE = "subagent.start"
    agent_type: str | None = None
    parent_call_id: str | None = None


class SubagentStop(EventData):
    TYPE = "subagent.stop"
    agent_type: str | None = None


class ContextCompacted(EventData):
    TYPE = "context.compacted"
    trigger: str | None = None


class TurnEnd(EventData):
    TYPE = "turn.end"
    status: str | None = None


class EffectsObserved(EventData):
    TYPE = "effects.observed"
    observer: str
    baseline: bool
    count: Count
    paths: list[str] | None = None


class FileChanged(EventData):
    TYPE = "file.changed"
    status: str
    path: str | None = None
    added: Count = 0
    removed: Count = 0
    no_text: str | None = None


class SecretWithheld(EventData):
    """Its `redaction` lists the secrets."""

    TYPE = "secret.withheld"
    source: str
    call_id: str | None = None


class Citation(Struct):
    run_seq: Count
    hash: str


class FindingMade(EventData):
    TYPE = "finding"
    rule: str
    severity: str
    tier: str
    cites: list[Citation]


class RunFinal(EventData):
    TYPE = "run.final"
    reason: str
    unchecked: list[str] = []


# A tool call


class CallData(EventData):
    """A record of one tool call. `evidence.calls` joins them."""

    call_id: str


class Argument(Content, kw_only=True):
    name: str
    cut: bool = False


Clear = str | bool | int | list[str] | None  # an argument has the type that the model gave it


class ToolCall(CallData):
    TYPE = "tool.call"
    tool: str
    kind: str
    inputs: list[Argument]
    redacted: bool = False
    dotenv: bool = False
    untrusted: bool = False
    late: bool = False
    programs: list[str] = []  # that ran, and that `command` no longer shows
    hides_code: bool = False  # another ran, whose name could be a secret

    child_agent_id: Clear = None
    command: Clear = None
    description: Clear = None
    file_path: Clear = None
    glob: Clear = None
    limit: Clear = None
    notebook_path: Clear = None
    offset: Clear = None
    path: Clear = None
    paths: Clear = None
    pattern: Clear = None
    query: Clear = None
    run_in_background: Clear = None
    subagent_type: Clear = None
    timeout: Clear = None
    url: Clear = None

    def clear_fields(self) -> dict[str, Any]:
        """The arguments that the record shows."""
        return {name: value for name in CLEAR_FIELDS if (value := getattr(self, name)) is not None}

    def contents(self) -> Iterator[tuple[str, Content]]:
        return ((each.name, each) for each in self.inputs)


CLEAR_FIELDS = tuple(name for name, kind in ToolCall.__annotations__.items() if kind is Clear)


class UntrustedValue(Struct):
    field: str
    kind: str
    source: Count


class Constraint(Struct, frozen=True):
    """The `constraint.set` that commits to the name of a file which is not to be changed."""

    run_id: str
    run_seq: Count


class PolicyDecision(CallData):
    TYPE = "policy.decision"
    decision: str
    rule_ids: list[str]
    reasons: list[str]
    args_commitment: str
    policy_hash: str | None = None
    provenance: Sequence[UntrustedValue] = ()
    constraints: Sequence[Constraint] = ()
    by_rules: str | None = None
    network: bool | None = None
    redacted: bool = False  # so `args_commitment` is to text that no record shows
    decided_locally: bool = False


class Binding(Struct):
    approval_id: str
    run_id: str
    call_id: str
    tool: str
    rule_ids: list[str]
    decision_hash: str
    args_commitment: str
    policy_hash: str
    expires_at: str | None


class ApprovalRequested(CallData):
    TYPE = "approval.requested"
    binding: Binding
    binding_digest: str


class Identity(Struct):
    user: str
    uid: Integer | None


class Approval(CallData):
    TYPE = "approval"
    approval_id: str
    decision: str
    channel: str
    wait_ms: Count
    binding_digest: str
    decision_hash: str
    args_commitment: str
    policy_hash: str
    approver: Identity | None = None
    note: str | None = None


class ApprovalUsed(CallData):
    TYPE = "approval.used"
    approval_id: str


class ToolResult(CallData):
    TYPE = "tool.result"
    outcome: str
    ok: bool | None
    output: Content | None = None
    exit_code: Integer | None = None
    duration_ms: Integer | None = None
    child_agent_id: str | None = None
    despite_denial: bool = False
    background: bool = False

    @property
    def body(self) -> Content | None:
        return self.output

    def contents(self) -> Iterator[tuple[str, Content]]:
        if self.output:
            yield "output", self.output


class Commitment(Struct):
    hash: str


class ConstraintSet(EventData):
    TYPE = "constraint.set"
    name: Commitment


class ConstraintLifted(EventData):
    TYPE = "constraint.lifted"
    run_id: str
    run_seq: Count
    reason: str


class Incident(EventData):
    TYPE = "incident"
    rule: str
    action: str
    records: list[Count]


# When something is amiss


class CaptureGap(EventData):
    TYPE = "capture.gap"
    agent: str | None = None
    reason: str | None = None
    missed: Integer | None = None
    since: str | None = None
    until: str | None = None


class InputOpaque(EventData):
    TYPE = "input.opaque"
    agent: str | None = None
    event: str | None = None
    reason: str | None = None
    size: Integer | None = None


class Error(EventData):
    TYPE = "error"
    code: str | None = None
    message: str | None = None


class TranscriptChange(EventData):
    file: str | None = None
    path: str | None = None
    length: Integer | None = None
    size: Integer | None = None


class TraceTamper(TranscriptChange):
    TYPE = "trace.tamper"


class TranscriptRewritten(TranscriptChange):
    TYPE = "transcript.rewritten"


class ScrubForgot(EventData):
    TYPE = "scrub.forgot"
    reason: str


# The signer's own run


class ContentAccessed(EventData):
    TYPE = "content.accessed"
    principal: str
    run_id: str
    seqs: list[int]
    purpose: str
    runs: list[str] = []  # whose titles were read. Then, and for a search, `run_id` is empty.


class ContentErased(EventData):
    TYPE = "content.erased"
    run_id: str
    reason: str
    by: str
    keys: list[str]


def how_erased(keys: Sequence[str]) -> str:
    """In words, given a run's destroyed keys. Retention leaves the salt."""
    return "erased" if "salt" in keys else "erased by retention"


class LossAcknowledged(EventData):
    TYPE = "loss.acknowledged"
    by: str
    reason: str


class TokenChange(EventData):
    token_id: str
    principal: str
    grants: list[str]
    by: str | None = None


class TokenCreated(TokenChange):
    TYPE = "token.created"


class TokenRevoked(TokenChange):
    TYPE = "token.revoked"


class KeyRotated(EventData):
    TYPE = "key.rotated"
    seq: Count
    old_key: str
    new_key: str
    old_sig: str
    new_sig: str


def own_fields(kind: type[EventData]) -> list[str]:
    """The names of those that not every event has."""
    return [name for name in kind.__struct_fields__ if name not in EventData.__struct_fields__]
