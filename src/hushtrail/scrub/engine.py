"""One pass finds the candidates, the rules read them, and what they found is replaced."""

import dataclasses
import re
from collections.abc import Sequence
from functools import cache

from hushtrail.scrub import (
    assignments,
    flags,
    identity,
    listings,
    shapes,
    stdin,
    stores,
    utf16,
    web,
)
from hushtrail.scrub.certainty import secret_in
from hushtrail.scrub.custom import CustomRules
from hushtrail.scrub.dotenv import read_dotenv
from hushtrail.scrub.learned import Learned
from hushtrail.scrub.linear import classifier, searcher
from hushtrail.scrub.looks import is_random
from hushtrail.scrub.removals import Found, Removal, removals_in
from hushtrail.scrub.results import Secrets
from hushtrail.scrub.spans import Rule, Scan, Span, covers, marker, merge, replace

_SECRETS = (
    *shapes.RULES,
    *web.RULES,
    *assignments.RULES,
    *flags.RULES,
    *stdin.RULES,
    *stores.RULES,
    *utf16.RULES,
    listings.BRIDGE_RULE,
)
_PROFILES = {
    "ledger": (*_SECRETS, *assignments.LEDGER_RULES, *flags.LEDGER_RULES),
    "trace": (*_SECRETS, *identity.RULES, *listings.RULES),
}
_MAX_ROUNDS = 8
_LONG_WORD = re.compile(rb"[A-Za-z0-9]{20,}")
MAX_NAMES, MAX_NAME_SIZE = 64, 64


def _unless_random(word: re.Match[bytes]) -> bytes:
    """A token can be glued into a name, where no shape would be seen."""
    return marker("assignment").encode() if is_random(word[0]) else word[0]


class Profile:
    """A set of rules, with one search for all their triggers."""

    def __init__(self, rules: Sequence[Rule], ledger: bool) -> None:
        self.ledger = ledger
        self.search = searcher(b"|".join(b"(?:%b)" % rule.trigger for rule in rules))
        self._triggered = classifier([rule.trigger for rule in rules])
        self._readers = [rule.read for rule in rules]

    def read(self, scan: Scan) -> None:
        data, size, search = scan.data, len(scan.data), self.search
        start, end = search(data, 0, size)[0]
        while start >= 0:
            triggered = self._triggered(data[start:end])
            for index in triggered if len(triggered) == 1 else sorted(triggered):
                self._readers[index](scan, start, end)
            start, end = search(data, start + 1, size)[0]


@cache
def profile_named(name: str) -> Profile:
    if name not in _PROFILES:
        raise ValueError(f"unknown profile {name!r}: use 'ledger' or 'trace'")
    return Profile(_PROFILES[name], ledger=name == "ledger")


@dataclasses.dataclass(slots=True)
class Job:
    """One call's settings, and the tally of what it has removed."""

    profile: Profile
    rules: dict[str, int]
    names: set[bytes]
    dotenv: bool = False
    host: str | None = None
    account: str | None = None
    custom: CustomRules | None = None
    learned: Learned | None = None
    learning: bool = False
    found: dict[Found, None] | None = None  # each removal in order, if the caller wants them
    printed: Secrets | None = None  # what the call says that its result is

    def find(self, data: bytes) -> Scan:
        """Apply every rule, and learn from what they find."""
        scan = Scan(data, self.profile.ledger)
        self.profile.read(scan)
        if self.dotenv:
            read_dotenv(scan)
        for value, (name, trust) in self.printed.items() if self.printed else ():
            for place in re.finditer(re.escape(value), data) if value in data else ():
                scan.take(*place.span(), "assignment", trust)
                scan.names[place.start()] = (-len(name), name)
        if not scan.ledger:
            listings.read_variable_lines(scan)
            identity.read_own_names(scan, self.host, self.account)
        if self.custom:
            self.custom.read(scan)
        self._learn(scan, scan.spans)
        return scan

    def learn_from(self, data: bytes) -> None:
        if (scan := self.find(data)).pads:
            self.find(utf16.Narrowed(scan).data)

    def learn_secrets(self, secrets: Secrets) -> None:
        for value, (name, trust) in secrets.items():
            scan, whole = Scan(value, self.profile.ledger), Span(0, len(value), "assignment", trust)
            scan.names[0] = (-len(name), name)
            self._learn(scan, [whole])

    def _learn(self, scan: Scan, spans: list[Span]) -> None:
        if self.learned is None or not self.learning:
            return
        for span in spans:
            written = scan.data[span.start : span.end]
            if not self.learned.knows(written, span.trust) and (secret := secret_in(scan, span)):
                name = scan.names[span.start][1] if span.start in scan.names else span.kind.encode()
                self.learned.learn(secret, written, span.trust, name)

    def named_value(self, data: bytes, name: bytes, trust: int) -> str:
        """Take in a value that goes whole, for the name that it stands under. Return its kind."""
        scan, whole = self.find(data), Span(0, len(data), "assignment", trust)
        # The vendor says more than the name does.
        kinds = [span.kind for span in scan.spans if span[:2] == whole[:2]]
        scan.take(*whole)
        scan.names[0] = (-len(name), name)
        self._learn(scan, [whole])
        if self.learned and self.found is not None:
            self.learned.read(scan)
        self._note(scan, [whole])
        return kinds[-1] if kinds else whole.kind

    def _note(self, scan: Scan, merged: list[Span]) -> None:
        if self.found is not None:
            self.found.update(dict.fromkeys(removals_in(scan, merged)))

    def text(self, text: str) -> str:
        data = original = text.encode("utf-8", "surrogatepass")
        # A removal can change how the rest of its line reads. The result is read again until
        # nothing more goes, so that scrubbing twice equals scrubbing once.
        for _ in range(_MAX_ROUNDS):
            scan = self.find(data)
            if scan.pads and (padded := self._padded_spans(scan)):
                data = replace(data, padded, self.rules)
                continue
            if not (merged := self._removed(scan)):
                break
            data = replace(data, merged, self.rules)
            if scan.settled == len(scan.spans):
                break
        return text if data is original else data.decode("utf-8", "surrogatepass")

    def _padded_spans(self, scan: Scan) -> list[Span]:
        narrowed = utf16.Narrowed(scan)
        if not self.may_change(narrowed.changed):
            return []
        return [narrowed.original(span) for span in self._removed(self.find(narrowed.data))]

    def _removed(self, scan: Scan) -> list[Span]:
        """What is to go from a text that the rules have read. It is noted, with its names."""
        if self.learned:
            self.learned.read(scan)
        if not scan.spans or not (merged := merge(scan.data, scan.spans)):
            return []
        self._note(scan, merged)
        is_settled = scan.settled == len(scan.spans)
        for at, name in scan.names.values():
            # What looks like a name inside a value is a piece of that value.
            if is_settled or not covers(merged, at + len(name) - 1):
                self.names.add(name)
        return merged

    def has_candidate(self, data: bytes) -> bool:
        """False only if no rule could fire on this text, or on any text that was joined into it."""
        if self.dotenv or self.printed or not self.profile.ledger:
            return True
        if self.custom and self.custom.has_patterns():
            return True
        return self.profile.search(data, 0, len(data))[0][0] >= 0

    def may_change(self, data: bytes) -> bool:
        return self.has_candidate(data) or bool(self.learned and self.learned.occurs_in(data))

    def safe_names(self) -> tuple[str, ...]:
        """The names of the secrets, themselves scrubbed and bounded."""
        if not self.names:
            return ()
        return tuple(sorted(set(self._safe(sorted(self.names)[:MAX_NAMES]))))

    def removals(self) -> tuple[Removal, ...]:
        if not self.found:
            return ()
        names = list({name for _, name, _ in self.found})
        safe = dict(zip(names, self._safe(names), strict=True))
        return tuple(Removal(kind, safe[name] or None, secret) for kind, name, secret in self.found)

    def _safe(self, found: list[bytes]) -> list[str]:
        found = [_LONG_WORD.sub(_unless_random, name) for name in found]
        names = [name.decode(errors="replace") for name in found]
        if self.may_change(b"\n".join(found)):
            aside = dataclasses.replace(self, rules={}, names=set(), learning=False, found=None)
            names = [aside.text(name) for name in names]
        return [name[:MAX_NAME_SIZE] for name in names]
