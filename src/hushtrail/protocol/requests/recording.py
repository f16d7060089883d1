"""Requests that find, start and write to a run."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from hushtrail.protocol.requests.base import Count, Request
from hushtrail.protocol.steps import AnyStep, End, Note, ToolUse

Origin = Literal["hook", "sdk", "gateway", "import", "router"]

MAX_OWN_PATHS = 8


class MarkRef(Struct, frozen=True):
    """The record that holds a transcript's furthest mark."""

    run_id: str
    run_seq: int
    length: int
    history: int


class Opened(Struct):
    run_id: str
    memory: str  # changes whenever the signer has lost what it had learned about the run
    marks: dict[str, MarkRef]
    policy_error: str | None
    shield: bool = False


class Found(Struct):
    run: Opened | None
    has_ended: bool = False


class Find(Request[Found]):
    """The session's open run, unless its policy has changed since it started."""

    session: str
    cwd: str = ""
    policy: str | None = None
    joins: bool = False  # take the run whatever its policy, as a gateway does with a hook's


class Past(Struct):
    origins: list[str]  # of the session's runs, newest first
    marks: dict[str, MarkRef]
    runs: list[str] = []  # their ids


class SessionPast(Request[Past]):
    """What the ledger already has of a session."""

    session: str


class Rank(Struct, frozen=True):
    """Where a run is listed among those of one import, which starts the newest first."""

    batch: Annotated[str, Meta(max_length=32)]
    number: Annotated[int, Meta(ge=0, lt=2**24)]


class Start(Request[Opened]):
    agent: str
    origin: Origin = "sdk"
    session: str | None = None
    resumed: bool = False
    cwd: str = ""
    policy: str | None = None
    facts: dict[str, str | None] = {}  # model, host, os_user, repo, commit, sandbox
    replay_of: str | None = None
    analyzes: str | None = None
    occurred_at: str | None = None
    is_afterthought: bool = False  # it only adds to the ended run that it continues
    rank: Rank | None = None


class Verdict(Struct):
    """The policy's answer to one call."""

    call_id: str
    decision: Literal["allow", "flag", "ask", "deny"]
    rule_ids: list[str]
    reasons: list[str]
    approval_id: str | None = None  # set while the call is held; otherwise an ask is the agent's
    send_result: bool = False  # the signer needs the result itself, not its digest


class AwaitApproval(Request[Verdict]):
    """Wait a little for an answer. The verdict is `ask` while there is none."""

    run_id: str
    approval_id: str
    seconds: float  # for how long the caller will go on asking
    gives_up: bool = False  # the caller has gone, so a call that is still held is denied


class Recorder(Struct, frozen=True):
    """Hushtrail on a remote caller's machine, for the policy to protect. Its home comes first."""

    paths: Annotated[
        tuple[Annotated[str, Meta(min_length=1, max_length=4096)], ...],
        Meta(max_length=MAX_OWN_PATHS),
    ] = ()
    pid: int | None = None


class Report(Request[Verdict | None]):
    """Record steps in one commit. The answer is the verdict on the last call decided."""

    run_id: str
    steps: list[AnyStep]
    cwd: str = ""
    home: str = ""
    learn: str = ""  # transcript text to learn secrets from
    caught_up: bool | None = None  # whether all of the transcript has now been given; None: no file
    recorder: Recorder | None = None
    memory: str | None = None  # refuse as `stale` unless Find would still give this run and memory

    @property
    def count(self) -> int:
        return len(self.steps)

    @property
    def ends(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[-1], End)


class Consult(Request[Verdict | None]):
    """For a call that could not be recorded: its denial, if it has one. Nothing is written."""

    session: str
    call: ToolUse
    cwd: str
    home: str
    policy: str | None = None
    recorder: Recorder = field(default_factory=Recorder)


class Passage(Struct):
    """Something that a model is about to be given, and the calls that it may be the result of."""

    value: Any
    calls: tuple[ToolUse, ...] = ()
    failed: bool = False


class Shielded(Struct):
    value: Any  # None if the passage has no secret
    written: list[tuple[str, str]]  # each marker's id, and the text that it replaced


class Withhold(Request[list[Shielded]]):
    """Each passage with markers in place of its secrets."""

    run_id: str
    passages: list[Passage]
    dotenv_files: list[str] = []  # the text of those that the calls name


class PolicyInForce(Request[bytes | None]):
    """The snapshot of the signer's policy, or None if the caller may use the one that it names."""

    names_its_own: bool = False


class HandOver(Request[Verdict | None]):
    """One hook's event from an outage, scrubbed. Its answer is a Report's, whose ticket it has."""

    spool: Annotated[str, Meta(max_length=64)]
    number: Count  # rising within a spool, so that none is recorded twice
    time: str
    start: Start  # for a session that has no open run
    steps: list[AnyStep]
    verdicts: list[Verdict]  # one for each Decide
    policy_hash: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
    removed: dict[str, int] = {}  # by the laptop's scrub, where no result has a claim of its own


class ReportStray(Request[None]):
    """Record something that names no session."""

    note: Note


class ReportGap(Request[None]):
    agent: str
    session: str | None
    reason: str
    missed: int
    since: str
    until: str


class ConfirmMark(Request[bool | None]):
    """Whether a record's transcript mark commits to this digest; None if its salt is gone."""

    run_id: str
    run_seq: int
    digest: str
