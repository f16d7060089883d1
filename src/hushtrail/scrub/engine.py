"""One pass finds the candidates, the rules read them, and what they found is replaced."""

import dataclasses
import re
from collections.abc import Sequence
from functools import cache

from hushtrail.scrub import assignments, flags, identity, listings, shapes, stdin, web
from hushtrail.scrub.custom import CustomRules
from hushtrail.scrub.dotenv import read_dotenv
from hushtrail.scrub.learned import Learned
from hushtrail.scrub.linear import classifier, searcher
from hushtrail.scrub.looks import is_random
from hushtrail.scrub.spans import Rule, Scan, covers, marker, merge, replace

_SECRETS = (
    *shapes.RULES,
    *web.RULES,
    *assignments.RULES,
    *flags.RULES,
    *stdin.RULES,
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

    def find(self, data: bytes) -> Scan:
        """Apply every rule, and learn from what they find."""
        scan = Scan(data, self.profile.ledger)
        self.profile.read(scan)
        if self.dotenv:
            read_dotenv(scan)
        if not scan.ledger:
            listings.read_variable_lines(scan)
            identity.read_own_names(scan, self.host, self.account)
        if self.custom:
            self.custom.read(scan)
        if self.learning:
            for start, end, kind, trust in scan.spans:
                named = scan.names.get(start)
                self.learn(data[start:end], trust, named[1] if named else kind.encode())
        return scan

    def learn(self, value: bytes, trust: int, name: bytes) -> None:
        if self.learned and self.learning and trust:
            self.learned.learn(value, trust, name)

    def text(self, text: str) -> str:
        data = original = text.encode("utf-8", "surrogatepass")
        # A removal can change how the rest of its line reads. The result is read again until
        # nothing more goes, so that scrubbing twice equals scrubbing once.
        for _ in range(_MAX_ROUNDS):
            scan = self.find(data)
            if self.learned:
                self.learned.read(scan)
            if not scan.spans or not (merged := merge(data, scan.spans)):
                break
            if scan.settled == len(scan.spans):
                self.names.update([name for _, name in scan.names.values()])
                data = replace(data, merged, self.rules)
                break
            # What looks like a name inside a value is a piece of that value.
            for at, name in scan.names.values():
                if not covers(merged, at + len(name) - 1):
                    self.names.add(name)
            data = replace(data, merged, self.rules)
        return text if data is original else data.decode("utf-8", "surrogatepass")

    def has_candidate(self, data: bytes) -> bool:
        """False only if no rule could fire on this text, or on any text that was joined into it."""
        if self.dotenv or not self.profile.ledger or (self.custom and self.custom.has_patterns()):
            return True
        return self.profile.search(data, 0, len(data))[0][0] >= 0

    def may_change(self, data: bytes) -> bool:
        return self.has_candidate(data) or bool(self.learned and self.learned.occurs_in(data))

    def safe_names(self) -> tuple[str, ...]:
        """The names of the secrets, themselves scrubbed and bounded."""
        if not self.names:
            return ()
        found = [_LONG_WORD.sub(_unless_random, name) for name in sorted(self.names)[:MAX_NAMES]]
        names = [name.decode(errors="replace") for name in found]
        if self.may_change(b"\n".join(found)):
            aside = dataclasses.replace(self, rules={}, names=set(), learning=False)
            names = [aside.text(name) for name in names]
        return tuple(sorted({name[:MAX_NAME_SIZE] for name in names}))
