"""The signer's requests. Each names the type of its answer."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from hushtrail.protocol.steps import AnyStep, End, Note, ToolUse

Answer = TypeVar("Answer")
Origin = Literal["hook", "sdk", "gateway", "import", "router"]
Count = Annotated[int, Meta(ge=0, le=2**53)]

MAX_SEQS = 1000
MAX_RUNS = 256
MAX_OWN_PATHS = 8


class Request(Struct, Generic[Answer], tag=True, omit_defaults=True):
    pass


# Recording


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


# Reading


class RunInfo(Struct):
    run_id: str
    agent: str
    origin: str
    started: str
    ended: str | None = None
    cwd: str | None = None
    repo: str | None = None
    continues: str | None = None
    replay_of: str | None = None
    analyzes: str | None = None
    records: int = 0
    calls: int = 0
    flagged: int = 0
    asked: int = 0
    denied: int = 0
    failed: int = 0
    gaps: int = 0
    tenant: str = "default"
    principal: str | None = None
    late: int = 0  # records that were handed over after an outage
    log: str | None = None  # its origin, if another signer writes it
    incidents: int = 0
    scrubbed: int = 0  # records from which something was removed
    cited_policy: str | None = None  # the snapshot that a verifier needs, if it needs one
    erased: list[str] = []  # its destroyed keys: vault by retention, and on request salt too
    title: str | None = None  # only once a reader has asked for it


class ListRuns(Request[list[RunInfo]]):
    """A page of runs, oldest first."""

    after: str | None = None


class RunFilter(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A run must fit all that is given."""

    file: str = ""  # with forward slashes; a relative one is the end of a path
    command: str = ""
    grep: str = ""
    directories: list[str] = []  # it started in or below one of them
    agent: str = ""
    principal: str = ""
    since: str = ""  # as records write times
    until: str = ""
    failed: bool = False
    denied: bool = False
    flagged: bool = False
    rule: str = ""


class Cursor(Struct, frozen=True):
    run: Count = 0  # the number of the next run to look at; 0 for the newest
    run_seq: Count = 0


class RunPage(Struct):
    runs: list[RunInfo]  # newest first; there may be none, and yet a next page
    next: Cursor | None
    logs: int  # how many there are to ask about
    unindexed: int = 0  # records that must be indexed before the search can begin


class FindRuns(Request[RunPage]):
    where: RunFilter
    search: Annotated[str, Meta(max_length=64)]  # the same on every page, which makes one read
    log: Count = 0
    cursor: Cursor = Cursor()


class Titles(Request[dict[str, str]]):
    """For those of these runs whose first prompt the vault has, and the caller may read."""

    run_ids: Annotated[list[str], Meta(max_length=MAX_RUNS)]


class Flags(Struct):
    rule_ids: dict[int, list[str]]  # by the run_seq of a tool.call
    next: int | None = None


class ReadFlags(Request[Flags]):
    """What the run's policy objects to in calls that it never saw, from a run_seq on."""

    run_id: str
    start: Count = 0


class Resolve(Request[RunInfo]):
    run: str  # an id, a unique prefix or "last"


class Line(Struct, array_like=True):
    seq: int
    text: bytes


class ReadRun(Request[list[Line]]):
    """A page of a run's records, from a run_seq on."""

    run_id: str
    start: Count = 0


class ReadElided(Request[list[Line]]):
    """A page of the log with its events left out, from a seq on."""

    start: Count


class LogSize(Request[int]):
    pass


class Cosigning(Struct):
    note: str  # empty if no cosigned checkpoint is large enough
    troubles: list[str]  # one for each configured witness that is not on it


class Cosigned(Request[Cosigning]):
    """The newest cosigned checkpoint of at least this size. The daemon waits a moment for one."""

    size: int


class PolicySnapshots(Request[dict[str, bytes]]):
    """The policies, by hash, that a bundle of these runs must carry."""

    run_ids: list[str]


class Seal(Request[dict[str, bytes]]):
    """The members that vouch for a bundle of these runs, as of a size of the log."""

    run_ids: list[str]
    size: Count
    chain: bool
    digests: dict[str, str]
    period: tuple[str, str] | None = None  # prove that these are all the runs from then to then


class PeriodListing(Struct):
    run_ids: list[str]
    until: str


class PeriodRuns(Request[PeriodListing]):
    """The runs that the caller's tenant started from `since` up to `until`."""

    since: str
    until: str


class Hit(Struct):
    seq: int
    run_seq: int
    type: str
    field: str
    about: str | None = None  # the path or command of its call
    note: str | None = None  # how the match differs, or why it cannot be confirmed


class Matches(Struct):
    run_id: str
    matches: list[Hit]
    unconfirmed: list[Hit]


class Match(Request[Matches]):
    run_id: str
    data: bytes


class Identities(Struct):
    ids: list[str | None]  # equal for equal secrets; None where the run's keys are gone
    rotated: list[tuple[int, int]]  # the run's sightings that have been marked


class Identify(Request[Identities]):
    """Which secrets these fingerprints in a run's manifests are of."""

    run_id: str
    fingerprints: Annotated[list[str], Meta(max_length=MAX_SEQS)]


class MarkRotated(Request[None]):
    run_id: str
    sighting: tuple[Count, Count]  # a record's run_seq, and a place in its manifest


class Writing(Struct, array_like=True):
    """Where and when a run wrote to a file."""

    path: str  # absolute, on the agent's machine
    run_seq: int
    since: float  # the earliest that it can have been
    at: float
    how: str  # an `edit` or a `write` of the whole by a call, or seen in the `tree`
    model: str | None
    prompt_seq: int | None


class FoundEdit(Struct):
    run_id: str
    writing: Writing
    lines: dict[int, int]  # from 0, each with the number of characters that bear it out
    repeats: set[int]  # for an imported run, the other lines that equal one of its own


class Writer(Struct):
    run_id: str
    agent: str
    cwd: str | None
    repo: str | None
    commit: str | None


class FoundEdits(Struct):
    edits: list[FoundEdit]
    writers: list[Writer]
    earlier: list[str]  # the paths of new files that had much the same text
    scrubbed: dict[int, str]  # the lines that the scrub changes
    damaged: dict[str, int]  # by run, a record whose edit could not be read


class FindEdits(Request[FoundEdits]):
    """The edits whose lines stand in a file's text."""

    paths: Annotated[list[str], Meta(min_length=1, max_length=1000)]  # its own, then former ones
    text: str
    born: Annotated[float, Meta(ge=0, le=2**40)]  # it existed by then


class FingerprintOlderRuns(Request[int]):
    """Take on some of the runs that have no line fingerprints yet. Answer how many remain."""


# Approvals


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


# The vault


class ContentGet(Request[list[dict[str, Any]]]):
    run_id: str
    seqs: list[Count]
    purpose: str
    cursor: Annotated[str, Meta(max_length=32)] = ""  # with one, the answer is only a first page


class ContentMore(Request[list[dict[str, Any]]]):
    """The next page of a read, from this place in its seqs. Empty if the signer has lost it."""

    cursor: str
    start: Count


class Erased(Struct):
    run_id: str
    keys: list[str]


class ContentErase(Request[list[Erased]]):
    run_id: str
    reason: str = "request"


class ErasedWith(Request[list[str]]):
    """The runs that an erasure of this one would take, itself included."""

    run_id: str


class Salts(Struct):
    by_field: dict[str, str]  # in hex; empty for a plain digest
    withheld: bool = False  # because it would open more than was asked for


class SaltsFor(Request[Salts]):
    """For those of a record's contents that have these digests, by name."""

    run_id: str
    run_seq: Count
    digests: dict[str, str]


class Reveal(Request[str]):
    seq: int
    field: str = ""  # one of its other commitments


# The signer itself


class PublicKeys(Request[list[str]]):
    pass


class KeyProof(Struct):
    log_id: str
    first_key: str
    handovers: list[dict[str, Any]]
    signature: bytes  # by the newest key
    principal: str
    tenant: str


class ProveKey(Request[KeyProof]):
    """Show that the signer has the log's newest key now, and whom it takes the caller for."""

    nonce: Annotated[bytes, Meta(min_length=32, max_length=32)]

    @property
    def message(self) -> bytes:
        return b"hushtrail/key-proof/v1\0" + self.nonce


class SignedPolicy(Struct):
    snapshot: bytes
    signature: bytes

    @property
    def message(self) -> bytes:
        return b"hushtrail/policy/v1\0" + self.snapshot


class SignPolicy(Request[SignedPolicy | None]):
    """The policy in force, to decide by in an outage. None if it has the `known` signature."""

    known: bytes = b""


class Contact(Struct):
    tenant: str
    name: str
    last_heard: str


class ListContacts(Request[list[Contact]]):
    """When each remote identity last called. Changes to the tokens are signed first."""


class RotateKey(Request[str]):
    pass


class AcknowledgeLoss(Request[list[str]]):
    """The answer has the losses that were not acknowledged before."""

    reason: str


class SignerStatus(Struct):
    pid: int
    version: str
    mode: str
    origin: str
    records: int
    open_runs: int
    fail_mode: str
    retain: bool
    retention_days: float
    losses: list[str] = []  # of the store or the keyring, until someone acknowledges them
    policy_fault: str | None = None  # why the last good policy stands in for its file


class Status(Request[SignerStatus]):
    pass


class DiskUse(Struct):
    ledger_bytes: int
    vault_bytes: int


class MeasureDisk(Request[DiskUse]):
    pass


class Stop(Request[None]):
    pass
