"""The scrub's entry points."""

import json
from dataclasses import dataclass
from typing import Any

from hushtrail.scrub.custom import CustomRules
from hushtrail.scrub.engine import Job, profile_named
from hushtrail.scrub.learned import Learned
from hushtrail.scrub.printers import Printer, Printers
from hushtrail.scrub.removals import Found, Removal
from hushtrail.scrub.results import Conversation, secrets_in
from hushtrail.scrub.spans import PASSWORD
from hushtrail.scrub.values import Learner, as_one_text, scrub_json

VERSION = 2


@dataclass(slots=True)
class ScrubbedText:
    text: str
    rules: dict[str, int]  # how many markers of each kind were written
    names: tuple[str, ...]  # of the secrets that were found by name
    removals: tuple[Removal, ...] = ()  # only a run's Scrubber tells them apart


@dataclass(slots=True)
class ScrubbedValue:
    value: Any
    rules: dict[str, int]
    names: tuple[str, ...]
    removals: tuple[Removal, ...] = ()


def scrub(
    text: str,
    profile: str = "ledger",
    dotenv: bool = False,
    host: str | None = None,
    account: str | None = None,
) -> ScrubbedText:
    """Replace each secret in text with [REDACTED:kind].

    The "trace" profile also removes email addresses, home paths' accounts, environment listings,
    and the given host and account. With dotenv, the value of every NAME=value line goes.
    Raises ValueError for an unknown profile.
    """
    job = Job(profile_named(profile), {}, set(), dotenv, host, account)
    return ScrubbedText(job.text(text), job.rules, job.safe_names())


def scrub_value(
    value: Any,
    profile: str = "ledger",
    dotenv: bool = False,
    host: str | None = None,
    account: str | None = None,
) -> ScrubbedValue:
    """Scrub a JSON value: its strings, its keys, and whatever stands under a secret's name.

    The argument is never changed, and may itself be the result if it holds no secret.
    """
    job = Job(profile_named(profile), {}, set(), dotenv, host, account)
    return ScrubbedValue(scrub_json(job, value, sealed=True), job.rules, job.safe_names())


class Scrubber:
    """The ledger profile for one run. A secret that the run has shown goes wherever it recurs.

    Use it from one thread at a time.
    """

    __slots__ = ("_conversation", "_custom", "learned", "printers")

    def __init__(self, custom: CustomRules | None = None, learned: Learned | None = None) -> None:
        self._custom = custom
        self._conversation = Conversation()
        self.printers = Printers()
        self.learned = learned or Learned()

    @property
    def forgot(self) -> bool:
        """Whether the bound on learned secrets has pushed one out."""
        return self.learned.forgot

    def is_clean(self, text: str) -> bool:
        """A quick test that most texts pass: no rule could fire, but that of a .env file."""
        try:
            data = text.encode()
        except UnicodeError:
            return False
        if self._custom and self._custom.has_patterns():
            return False
        has_candidate = profile_named("ledger").search(data, 0, len(data))[0][0] >= 0
        return not (has_candidate or self.learned.occurs_in(data))

    def are_clean(self, texts: list[str]) -> bool:
        """The same, for all the keys and strings of a JSON value."""
        return self.is_clean(as_one_text(texts))

    def text(self, text: str, *, dotenv: bool = False, learn: bool = True) -> ScrubbedText:
        job = self.job(dotenv, learn, {})
        return ScrubbedText(job.text(text), job.rules, job.safe_names(), job.removals())

    def value(
        self, value: Any, *, dotenv: bool = False, sealed: bool = False, learn: bool = True
    ) -> ScrubbedValue:
        """With sealed, sealed reasoning stays byte for byte. That is not for tool arguments."""
        job = self.job(dotenv, learn, {})
        value = scrub_json(job, value, sealed)
        return ScrubbedValue(value, job.rules, job.safe_names(), job.removals())

    def result(
        self, value: Any, printer: Printer, *, dotenv: bool = False, failed: bool = False
    ) -> ScrubbedValue:
        """Scrub the result of a call whose job is to print secrets."""
        job = self.job(dotenv, True, {})
        job.printed = secrets_in(printer, value, failed=failed)
        job.learn_secrets(job.printed)
        if not job.printed:
            self.printers.await_output(printer, value)
        value = scrub_json(job, value, sealed=False)
        job.printed = None
        return ScrubbedValue(value, job.rules, job.safe_names(), job.removals())

    def learn_secret(self, secret: bytes) -> None:
        """Take in a value that the caller knows to be a secret."""
        self.learned.learn(secret, secret, PASSWORD, b"")

    def learn_history(self, history: Any) -> None:
        """Learn what the calls in a request to a model have printed."""
        self.job(False, True, None).learn_secrets(Conversation().read(history))

    def learn(self, text: str | bytes, *, dotenv: bool = False) -> None:
        """Only learn: from plain text, or from JSON lines, of which the outer two may be cut.

        Bytes must be sound UTF-8.
        """
        job = self.job(dotenv, True, None)
        plain, learner = [], Learner(job)
        data = text if isinstance(text, bytes) else text.encode("utf-8", "surrogatepass")
        for line in data.split(b"\n"):
            if not line.startswith(b'{"'):
                plain.append(line)
                continue
            has_candidate, prints = job.has_candidate(line), self._conversation.concerns(line)
            try:
                value = json.loads(line) if has_candidate or prints else None
            except (ValueError, RecursionError):
                plain.append(line)
                continue
            if prints:
                job.learn_secrets(self._conversation.read(value))
            if has_candidate:
                learner.learn(value)
        job.learn_from(b"\n".join(plain))

    def job(self, dotenv: bool, learn: bool, found: dict[Found, None] | None) -> Job:
        profile = profile_named("ledger")
        self.learned.texts += 1
        return Job(profile, {}, set(), dotenv, None, None, self._custom, self.learned, learn, found)
