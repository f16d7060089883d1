"""A record in the making. Whatever a client sent gets into a record only through here."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, overload

from hushtrail import scrub
from hushtrail.evidence.canonical import canonical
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
from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol.plain import MAX_INTEGER, plain, plain_text
from hushtrail.protocol.steps import Claim, Mark, Step
from hushtrail.scrub import Printer, Removal, ScrubbedValue
from hushtrail.signer import salts, secret_ids
from hushtrail.signer.recall import recall
from hushtrail.signer.run import OpenRun
from hushtrail.vault.items import Item

MAX_LABEL = 256
MAX_CLEAR_BYTES = 16 * 1024
MAX_NAMES = 64
ODDITIES = frozenset({"non_finite", "big_integer", "surrogate", "too_deep", "not_json"})


class Draft:
    """Sign one draft before making the next of the same run: its salt goes by its place."""

    def __init__(
        self, run: OpenRun, step: Step | None = None, *, repeats_model: bool = False
    ) -> None:
        self.run = run
        self.removed: Counter[str] = Counter()
        self.kept: Any = None  # the main content, scrubbed
        self._names: set[str] = set()
        self._removals: list[Removal] = []
        self._odd: set[str] = set()
        self._item: tuple[str, Item] | None = None
        self._agent_id: str | None = None
        self._model: str | None = None
        self._occurred_at: str | None = None
        self._transcript: TranscriptMark | None = None
        self._tokens: Tokens | None = None
        if step:
            self._take_shared_fields(step, repeats_model)

    def _take_shared_fields(self, step: Step, repeats_model: bool) -> None:
        self._odd.update(ODDITIES.intersection(step.odd))
        if step.agent_id:
            self._agent_id = identifier(self.run, step.agent_id)
        if step.model and (repeats_model or step.model != self.run.state.model):
            self._model = self.label(step.model)
        if step.occurred_at:
            with suppress(ValueError, OverflowError, OSError):
                self._occurred_at = stamp(seconds_of(step.occurred_at))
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
        scrubbed = self.run.scrubber.text(plain_text(text))
        if scrubbed.rules:
            self._count(scrubbed.rules, scrubbed.names, scrubbed.removals)
        return cut(scrubbed.text, limit)

    def plain(self, value: Any) -> Any:
        return plain(value, self._odd)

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
        self.removed.update(rules)
        self._names.update(names, (each.name for each in removals if each.name))
        self._removals += removals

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
    ) -> Content:
        """Stand for a scrubbed value. `keep` makes it the record's item in the vault."""
        encoded = canonical(scrubbed)
        digest = digest_of(encoded)
        is_text = isinstance(scrubbed, str)
        content = Content(
            hash=digest if self.run.policy.digests == "plain" else self.commit(digest, field),
            size=len(scrubbed.encode()) if is_text else len(encoded),
            redacted=redacted,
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
        scrubbed, redacted = self.scrub(self.plain(raw), dotenv=dotenv, sealed=sealed)
        return self.content(scrubbed, redacted, keep=True, readable=readable)

    def keep(self, commitment: str, item: Item) -> None:
        self._item = commitment, item

    def manifest(self, claim: Claim | None = None) -> Redaction:
        manifest = Redaction(
            rules=rule_counts(self.removed),
            count=self.removed.total(),
            names=sorted(self._names)[:MAX_NAMES],
            version=scrub.VERSION,
            client_claimed=False,
            removed=secret_ids.listed(self.run, self._removals) if self._removals else [],
        )
        if claim is not None:
            manifest.client_claimed, manifest.client_redaction_incomplete = True, bool(self.removed)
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
        if (self.removed or self.run.late_claim) and data.redaction is None:
            data.redaction, self.run.late_claim = self.manifest(self.run.late_claim), None
        if self._odd:
            data.odd = sorted(self._odd)
            data.opaque |= "too_deep" in self._odd
        self.run.append(data, self._item)


def identifier(run: OpenRun, text: str) -> str:
    """An agent's id as it is or, if it cannot be shown, a stand-in that is as distinct."""
    text = plain_text(text)
    if text in run.state.open_calls or text in run.state.closed_calls:
        return text  # it is in the ledger already, and must go on naming the same call
    if len(text) <= MAX_LABEL and not run.scrubber.text(text, learn=False).rules:
        return text
    return run.ids.of_text(text)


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
