"""A record in the making. Whatever a client sent gets into a record only through here."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, overload

from hushtrail import scrub
from hushtrail.evidence.canonical import canonical, encode_event, texts_if_plain
from hushtrail.evidence.commitments import commit, digest_of
from hushtrail.evidence.events import (
    ClientRedaction,
    Content,
    EventData,
    Redaction,
    RuleCount,
    Tokens,
    TranscriptMark,
)
from hushtrail.evidence.times import restamped
from hushtrail.protocol.plain import MAX_DEPTH, MAX_INTEGER, plain, plain_text
from hushtrail.protocol.steps import Claim, Mark, Step
from hushtrail.scrub import Printer, Removal, ScrubbedValue
from hushtrail.signer import salts, secret_ids
from hushtrail.signer.recall import forgotten, recall
from hushtrail.signer.run import OpenRun
from hushtrail.vault.items import Item

MAX_LABEL = 256
MAX_CLEAR_BYTES = 16 * 1024
MAX_NAMES = 64
ODDITIES = frozenset({"non_finite", "big_integer", "surrogate", "too_deep", "not_json"})


class _Tally:
    """What the scrub has taken out of one record."""

    def __init__(self) -> None:
        self.rules: Counter[str] = Counter()
        self.names: set[str] = set()
        self.removals: list[Removal] = []


class Draft:
    """Sign one draft before making the next of the same run: its salt goes by its place."""

    # Most drafts leave these as they are.
    kept: Any = None  # the main content, scrubbed
    _tally: _Tally | None = None
    _item: tuple[str, Item] | None = None
    _agent_id: str | None = None
    _model: str | None = None
    _occurred_at: str | None = None
    _transcript: TranscriptMark | None = None
    _tokens: Tokens | None = None

    def __init__(
        self, run: OpenRun, step: Step | None = None, *, repeats_model: bool = False
    ) -> None:
        self.run = run
        self._odd: set[str] = set()
        if step:
            self._take_shared_fields(step, repeats_model)

    def _take_shared_fields(self, step: Step, repeats_model: bool) -> None:
        if step.odd:
            self._odd.update(ODDITIES.intersection(step.odd))
        if step.agent_id:
            self._agent_id = identifier(self.run, step.agent_id)
        if step.model and (repeats_model or step.model != self.run.state.model):
            self._model = self.label(step.model)
        if step.occurred_at:
            self._occurred_at = _as_recorded(step.occurred_at)
        if used := step.tokens:
            counts = used.input, used.output, used.cache_read, used.cache_write
            response = used.response and self.run.ids.of_text(plain_text(used.response))[:16]
            self._tokens = Tokens(response, *(max(0, whole_number(count)) for count in counts))
        if step.mark:
            self._transcript = self._mark(step.mark)

    def _mark(self, mark: Mark) -> TranscriptMark:
        shows_path = "transcript_path" in self.run.policy.clear_fields
        return TranscriptMark(
            file=self.label(mark.file),
            length=whole_number(mark.length),
            hash=self.commit(plain_text(mark.digest), salts.TRANSCRIPT),
            path=self.label(mark.path, MAX_CLEAR_BYTES) if shows_path else None,
            behind=whole_number(mark.behind),
            history=whole_number(mark.history) if mark.history > mark.length else None,
        )

    def label_if_known(self, text: str | None, limit: int = MAX_LABEL) -> str | None:
        return None if text is None else self.label(text, limit)

    def label(self, text: str, limit: int = MAX_LABEL) -> str:
        """Scrub first: a cut can part a secret from what gives it away."""
        if self.run.scrubber.is_clean(text):
            return cut(text, limit)
        scrubbed = self.run.scrubber.text(plain_text(text))
        if scrubbed.rules:
            self._count(scrubbed.rules, scrubbed.names, scrubbed.removals)
        return cut(scrubbed.text, limit)

    def plain(self, value: Any) -> Any:
        return plain(value, self._odd)

    def is_untouched(self, raw: Any) -> bool:
        """Whether a value is plain and has nothing to scrub, as most are. It takes one walk."""
        texts = texts_if_plain(raw, MAX_DEPTH)
        return texts is not None and self.run.scrubber.are_clean(texts) and not forgotten(self.run)

    def scrub(self, value: Any, *, dotenv: bool = False, sealed: bool = False) -> tuple[Any, bool]:
        """Return a plain value without its secrets, and whether it had any."""
        recall(self.run, value)
        return self._taken(self.run.scrubber.value(value, dotenv=dotenv, sealed=sealed))

    def printed(self, raw: Any, printer: Printer, *, dotenv: bool, failed: bool) -> Content:
        """As `body`, for the result of a call whose job is to print a secret."""
        scrubbed = self.run.scrubber.result(self.plain(raw), printer, dotenv=dotenv, failed=failed)
        return self.content(*self._taken(scrubbed), keep=True)

    def _taken(self, scrubbed: ScrubbedValue) -> tuple[Any, bool]:
        if scrubbed.rules:
            self._count(scrubbed.rules, scrubbed.names, scrubbed.removals)
        return scrubbed.value, bool(scrubbed.rules)

    def _count(
        self, rules: dict[str, int], names: tuple[str, ...], removals: tuple[Removal, ...]
    ) -> None:
        tally = self._tally = self._tally or _Tally()
        tally.rules.update(rules)
        tally.names.update(names, (each.name for each in removals if each.name))
        tally.removals += removals

    def count(self, removals: Iterable[Removal]) -> None:
        """Have the manifest list secrets that were removed from something else."""
        for each in removals:
            self._count({each.kind: 1}, (), (each,))

    def commit(self, digest: str, field: str = salts.MAIN) -> str:
        return commit(self.run.next_salt(field), digest)

    def content(
        self,
        scrubbed: Any,
        redacted: bool,
        *,
        keep: bool = False,
        readable: bool = True,
        field: str = salts.MAIN,
        encoded: bytes | None = None,
    ) -> Content:
        """Stand for a scrubbed value. `keep` makes it the record's item in the vault."""
        encoded = encoded or canonical(scrubbed)
        digest = digest_of(encoded)
        is_text = isinstance(scrubbed, str)
        content = Content(
            digest if self.run.policy.digests == "plain" else self.commit(digest, field),
            len(scrubbed.encode() if is_text else encoded),
            redacted,
        )
        if readable and self.run.policy.content_capture == "full":
            content.text, content.json = scrubbed if is_text else encoded.decode(), not is_text
        if keep:
            self.kept = scrubbed
            self.keep(content.hash, Item(encoded))
        return content

    def body(
        self, raw: Any, *, dotenv: bool = False, sealed: bool = False, readable: bool = True
    ) -> Content:
        """Scrub the record's main content, commit to it and keep it."""
        if not dotenv and self.is_untouched(raw):
            return self.content(raw, False, keep=True, readable=readable, encoded=encode_event(raw))
        scrubbed, redacted = self.scrub(self.plain(raw), dotenv=dotenv, sealed=sealed)
        return self.content(scrubbed, redacted, keep=True, readable=readable)

    def keep(self, commitment: str, item: Item) -> None:
        self._item = commitment, item

    def manifest(self, claim: Claim | None = None) -> Redaction:
        manifest = Redaction([], 0, [], scrub.VERSION, client_claimed=False)
        if tally := self._tally:
            manifest.rules, manifest.count = rule_counts(tally.rules), tally.rules.total()
            manifest.names = sorted(tally.names)[:MAX_NAMES]
            manifest.removed = secret_ids.listed(self.run, tally.removals)
        if claim is not None:
            manifest.client_claimed, manifest.client_redaction_incomplete = True, bool(tally)
            rules = {self.label(kind): n for kind, n in list(claim.rules.items())[:MAX_NAMES]}
            manifest.client = ClientRedaction(rule_counts(rules), max(0, min(claim.count, 2**31)))
        return manifest

    def sign(self, data: EventData) -> None:
        """Add the fields that all events share, and append the record."""
        data.agent_id, data.occurred_at = self._agent_id, self._occurred_at
        data.transcript, data.tokens = self._transcript, self._tokens
        if self.run.late_at:
            data.recorded_late, data.occurred_at = True, self._occurred_at or self.run.late_at
        if data.model is None:
            data.model = self._model
        if (self._tally or self.run.late_claim) and data.redaction is None:
            data.redaction, self.run.late_claim = self.manifest(self.run.late_claim), None
        if self._odd:
            data.odd = sorted(self._odd)
            data.opaque |= "too_deep" in self._odd
        self.run.append(data, self._item)


def identifier(run: OpenRun, text: str) -> str:
    """An agent's id as it is or, if it cannot be shown, a stand-in that is as distinct."""
    text, scrubber = plain_text(text), run.scrubber
    if text in run.state.open_calls or text in run.state.closed_calls:
        return text  # it is in the ledger already, and must go on naming the same call
    if len(text) > MAX_LABEL or (
        not scrubber.is_clean(text) and scrubber.text(text, learn=False).rules
    ):
        return run.ids.of_text(text)
    return text


def _as_recorded(time: str) -> str | None:
    try:
        return restamped(time)
    except (ValueError, OverflowError, OSError):
        return None


def rule_counts(rules: dict[str, int]) -> list[RuleCount]:
    """A list, since a kind can be the user's word and those never become keys."""
    return [RuleCount(kind, whole_number(count)) for kind, count in sorted(rules.items())]


@overload
def whole_number(value: int) -> int: ...
@overload
def whole_number(value: None) -> None: ...
def whole_number(value: int | None) -> int | None:
    return None if value is None else max(-MAX_INTEGER, min(value, MAX_INTEGER))


def cut(text: str, limit: int) -> str:
    """At most `limit` bytes of text, ending on a whole character."""
    if len(text) <= limit // 4:
        return text
    return text[:limit].encode()[:limit].decode(errors="ignore")
