"""What a client can report about a run. Values are raw: the signer scrubs them."""

from typing import Any, Literal

from msgspec import Struct

Outcome = Literal["ok", "failed", "done", "denied", "rejected", "interrupted", "no_result"]
# What came of the agent's own prompt: it let the call run, the person said no, or it asked nobody.
Permission = Literal["granted", "refused", "unasked"]
TRANSCRIPT_SOURCE = "transcript"  # the source of a prompt as the transcript has it
NoText = Literal["binary", "too_large", "unreadable", "secret"]
NoteType = Literal[
    "subagent.start",
    "subagent.stop",
    "context.compacted",
    "turn.end",
    "model.usage",
    "input.opaque",
    "capture.gap",
    "error",
    "trace.tamper",
    "transcript.rewritten",
]


class Mark(Struct, frozen=True):
    """How far a transcript has been read, and the digest of those bytes."""

    file: str  # an id that stays the same when the file moves
    path: str
    length: int
    digest: str
    behind: int = 0
    history: int = 0  # lines that end within these first bytes are from before the recording


class Tokens(Struct, frozen=True):
    """What one response of a model used. No token is in two counts."""

    response: str  # the same wherever a transcript repeats it; empty if it is stated only once
    input: int
    output: int  # with reasoning
    cache_read: int
    cache_write: int = 0


class Step(Struct, tag=True, tag_field="step", kw_only=True, omit_defaults=True):
    agent_id: str | None = None
    model: str | None = None
    mark: Mark | None = None
    occurred_at: str | None = None
    tokens: Tokens | None = None
    odd: tuple[str, ...] = ()  # what the client had to change in order to send the step


class Prompt(Step):
    text: Any
    dotenv: bool = False  # the agent may have put a .env file into it


class Observe(Step):
    value: Any
    source: str
    trusted: bool
    dotenv: bool = False  # as for a prompt


class ToolUse(Struct, omit_defaults=True):
    call_id: str
    tool: str
    args: Any
    kind: str | None = None
    seen: dict[str, bool] = {}  # the answers of a survey of the disk, made beside the agent


class Message(Step):
    """What the model said."""

    value: Any
    parts: tuple[str, ...] = ("text",)
    calls: tuple[ToolUse, ...] = ()


class WriteState(Step):
    name: str
    value: Any


class Decide(Step):
    call: ToolUse
    can_prompt: bool = False  # the agent can put an `ask` to the person itself
    patience_s: float | None = None  # after this long the agent would run the call unanswered
    misplaces_marker: bool = False  # it would write one of the shield's markers for a secret


class Called(Step):
    """A call that is known only after the fact, and so gets no decision."""

    call: ToolUse


class Claim(Struct):
    """A client's word that it scrubbed a result before sending it."""

    rules: dict[str, int] = {}
    count: int = 0


class Complete(Step):
    call_id: str
    outcome: Outcome
    result: Any = None
    exit_code: int | None = None
    duration_ms: int | None = None
    child_agent_id: str | None = None
    claim: Claim | None = None
    call: ToolUse | None = None  # recorded as late, if the signer never saw the call
    permission: Permission | None = None  # only where the agent shows it
    second_hand: bool = False  # ignored if the call already has its result
    unpaired: bool = False  # the id is a guess: take the oldest open call with these arguments
    background: bool = False  # it goes on running, and the outcome is that of its start


class Note(Step):
    """An event that is only a few labels and numbers, and perhaps an opaque content."""

    type: NoteType
    fields: dict[str, str | int | None] = {}
    content: Any = None


class Exchange(Step):
    """A request to a model, and its response as far as it came."""

    provider: str
    api: str
    via: str  # what saw it: the gateway, instrument(), a framework
    request: Any
    response: Any
    status: int | None = None
    stop_reason: str | None = None
    usage: dict[str, int] = {}
    calls: tuple[ToolUse, ...] = ()  # those that the response asks for
    earlier_calls: tuple[ToolUse, ...] = ()  # those in the request's history
    streamed: bool = False
    cut: str | None = None  # who broke off the stream: "caller" or "provider"
    duration_ms: int | None = None
    first_byte_ms: int | None = None


class Finding(Step):
    """What an analysis found in the run that this one `analyzes`. It has no room for content."""

    rule: str
    severity: Literal["info", "low", "medium", "high", "critical"]
    tier: str
    cites: list[int]  # run_seqs


class Effects(Step):
    """The paths that an observer reports as changed."""

    observer: str
    paths: list[str]
    baseline: bool = False  # they were so before the agent began


class Changed(Step):
    """A file in the working tree, before and after a turn. `occurred_at` is its last change."""

    root: str
    path: str
    status: Literal["added", "modified", "deleted"]
    since: str  # when the turn began
    old: str = ""
    new: str = ""
    no_text: NoText | None = None


class Withheld(Step):
    """The model is known to have been given these markers, or nothing, in place of secrets."""

    source: Literal["result", "prompt", "request"]
    marker_ids: list[str]
    call_id: str | None = None


class End(Step):
    reason: str = "ended"
    unchecked: list[str] = []  # for an analysis, the rules that could not run in full


AnyStep = (
    Prompt
    | Observe
    | Message
    | WriteState
    | Decide
    | Called
    | Complete
    | Note
    | Exchange
    | Finding
    | Effects
    | Changed
    | Withheld
    | End
)


def too_large(event: str | None, size: int) -> list[AnyStep]:
    """What is recorded in place of a message over the limit."""
    return [
        Note("input.opaque", {"event": event, "reason": "too_large", "size": size}),
        Note("capture.gap", {"reason": "too_large", "missed": 1}),
    ]
