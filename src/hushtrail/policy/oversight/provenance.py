"""Know which addresses, URLs, hosts and paths only untrusted content brought into a run."""

import hmac
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from hushtrail.evidence.oversight import ValueKind

MAX_VALUES = 100_000
MAX_TAINTS = 16

Value = tuple[ValueKind, str]

# Each starts only at the beginning of a run of its own characters, which keeps the search linear.
_HOST = r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}[a-z0-9][a-z0-9-]{0,62}"
_ADDRESS = re.compile(rf"(?<![\w.+%-])[\w.+%-]{{1,64}}@{_HOST}")
_URL = re.compile(r"://(?:[^\s/@'\"<>`]{0,256}@)?([^\s/:?#'\"<>`)\\,;]++)([^\s?#'\"<>`)\\]*+)")
_BARE_HOST = re.compile(rf"(?<![\w.-]){_HOST}")
_PATH = re.compile(r"(?<![\w.:/~-])(?:~|\.{1,2}|[\w.-]++)?(?:/[\w.@+-]++)++")
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0")


class Taint(NamedTuple):
    """An argument that holds a value from untrusted content. It never holds the value."""

    field: str
    kind: ValueKind
    source: int  # the run_seq of the record that brought it in


class Provenance:
    """Holds keyed hashes, in memory only. `kinds` are those that some rule asks about."""

    def __init__(self, key: bytes, kinds: Collection[ValueKind]) -> None:
        self._key = key
        self._kinds = frozenset(kinds)
        self._untrusted: dict[bytes, int] = {}
        self._trusted: set[bytes] = set()
        self._flooded_by: int | None = None

    @property
    def has_untrusted(self) -> bool:
        return bool(self._untrusted)

    def take_in(self, content: Any, run_seq: int, *, trusted: bool) -> None:
        if not self._kinds:
            return
        for value in set(self._values(_texts(content), bare_hosts=True)):
            digest = self._hash(value)
            if trusted:
                self._untrusted.pop(digest, None)
                self._trust(digest)
            elif digest not in self._trusted:
                if len(self._untrusted) < MAX_VALUES:
                    self._untrusted.setdefault(digest, run_seq)
                else:  # or a long enough page could hide its own last address
                    self._flooded_by = run_seq

    def check(self, args: Mapping[str, Any], hosts: Iterable[str] = ()) -> list[Taint]:
        """The arguments' untrusted values. Any other value is the agent's own from now on.

        `hosts` are those that the call's command contacts.
        """
        taints: dict[Taint, None] = {}
        for field, argument in args.items() if self._kinds else ():
            if isinstance(argument, int) or (self._is_bare(argument) and not hosts):
                continue
            texts = list(_texts(argument))
            whole_hosts = [t for t in texts if len(t) < 256 and _BARE_HOST.fullmatch(t.lower())]
            named: list[Value] = [("host", host.lower()) for host in whole_hosts]
            named += [("host", host) for host in hosts if field == "command"]
            for value in {*self._values(texts, bare_hosts=False), *named}:
                source = self._source(value)
                if source is not None:
                    taints[Taint(field, value[0], source)] = None
        if not taints:
            return []
        first_of_each_kind = {taint.kind: taint for taint in reversed(taints)}
        return sorted({*list(taints)[:MAX_TAINTS], *first_of_each_kind.values()})

    def _is_bare(self, argument: Any) -> bool:
        """Most arguments are text that can hold no value, which is quick to see."""
        return (
            isinstance(argument, str)
            and ("/" in argument or " " in argument or "." not in argument)  # so it is no host
            and not ("@" in argument or "://" in argument or "%40" in argument)
            and "path" not in self._kinds
        )

    def _source(self, value: Value) -> int | None:
        digest = self._hash(value)
        if value[0] not in self._kinds or value[1] in _LOCAL_HOSTS or digest in self._trusted:
            return None
        source = self._untrusted.get(digest, self._flooded_by)
        if source is None:
            self._trust(digest)
        return source

    def _trust(self, digest: bytes) -> None:
        if len(self._trusted) < MAX_VALUES:
            self._trusted.add(digest)

    def _hash(self, value: Value) -> bytes:
        text = f"{value[0]}\0{value[1]}"
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256")[:16]

    def _values(self, texts: Iterable[str], *, bare_hosts: bool) -> Iterator[Value]:
        for text in texts:
            found = _values_in(text, bare_hosts, "path" in self._kinds)
            yield from (value for value in found if value[0] in self._kinds)


def _values_in(text: str, bare_hosts: bool, paths: bool) -> Iterator[Value]:
    """A URL counts without its scheme and query, which is where stolen data would be added."""
    if paths and "/" in text:
        yield from (("path", p.rstrip(".").removeprefix("./")) for p in _PATH.findall(text))
    if not (bare_hosts or "@" in text or "://" in text or "%40" in text):
        return
    text = unquote(text).lower()
    if "@" in text:
        yield from (("address", address) for address in _ADDRESS.findall(text))
    for host, rest in _URL.findall(text):
        host = host.rstrip(".")
        if host not in _LOCAL_HOSTS:
            yield "host", host
            yield "url", host + rest.rstrip("/.,;:!]")
    if bare_hosts:
        yield from (("host", host) for host in _BARE_HOST.findall(text))


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
