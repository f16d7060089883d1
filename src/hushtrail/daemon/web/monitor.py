"""What an operator sees: health, metrics and a log. None has a word that a caller chose."""

import bisect
import itertools
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.signer.access import Caller
from hushtrail.signer.dispatch import Dispatcher
from hushtrail.signer.service import Signer
from hushtrail.store.runs import Scope

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0)
_PROBE_SECONDS = 1.0
_LOG_SECONDS = 10.0
_HEARD_SECONDS = 20.0


class Health(NamedTuple):
    fault: str | None  # an error's code
    records: int = 0
    open_runs: int = 0
    has_policy_fault: bool = False


class Monitor:
    def __init__(self, signer: Signer) -> None:
        self.connections = 0
        self._signer = signer
        self._health = Health("starting")
        self._probed_at = -math.inf
        self._requests: Counter[tuple[str, int]] = Counter()
        self._failed_handshakes = 0
        self._durations = [0] * (len(_BUCKETS) + 1)
        self._seconds = 0.0
        self._heard_at: dict[Caller, float] = {}
        self._logged_at: dict[str, float] = {}
        self._unlogged: Counter[str] = Counter()

    async def health(self) -> Health:
        """Whether the store takes a write. Anyone may ask, so the answer serves for a second."""
        if time.monotonic() - self._probed_at >= _PROBE_SECONDS:
            try:
                self._health = await self._signer.do(_probe)
            except HushtrailError as error:
                self._health = Health(error.code)
            self._probed_at = time.monotonic()
        return self._health

    async def heard_from(self, caller: Caller) -> None:
        """Now and then, since it costs a commit."""
        if time.monotonic() - self._heard_at.get(caller, -math.inf) >= _HEARD_SECONDS:
            self._heard_at[caller] = time.monotonic()
            with suppress(HushtrailError):
                await self._signer.do(lambda dispatcher: dispatcher.identities.heard_from(caller))

    def count(self, request: str, status: int) -> None:
        self._requests[request, status] += 1

    def took(self, seconds: float) -> None:
        self._durations[bisect.bisect_left(_BUCKETS, seconds)] += 1
        self._seconds += seconds

    def handshake_failed(self, address: str) -> None:
        self._failed_handshakes += 1
        self.log("TLS handshake failed", address)

    def log(self, what: str, address: str, cause: str = "") -> None:
        """Each kind of line now and then, so that no caller can fill the disk."""
        now = time.monotonic()
        if now - self._logged_at.get(what, -math.inf) < _LOG_SECONDS:
            self._unlogged[what] += 1
            return
        self._logged_at[what], more = now, self._unlogged.pop(what, 0)
        line = f"{stamp(time.time())} {address} {what}{cause}"
        with suppress(OSError):
            print(line + (f" (and {more} more)" if more else ""), file=sys.stderr, flush=True)

    async def metrics(self) -> bytes:
        """In Prometheus's text format."""
        return "".join(f"{line}\n" for line in self._lines(await self.health())).encode()

    def _lines(self, health: Health) -> Iterator[str]:
        yield from _single("store_up", "gauge", "Whether the store takes writes.", not health.fault)
        if not health.fault:
            yield from _single("log_records", "gauge", "Records in the log.", health.records)
            yield from _single("open_runs", "gauge", "Runs that have not ended.", health.open_runs)
            meaning = "Whether the last good policy stands in for a file with a mistake."
            yield from _single("policy_stale", "gauge", meaning, health.has_policy_fault)
        yield from _single("connections", "gauge", "Open connections.", self.connections)
        failed = self._failed_handshakes
        yield from _single("failed_handshakes_total", "counter", "Failed TLS handshakes.", failed)
        yield from _about("requests_total", "counter", "Requests, by type and HTTP status.")
        for (request, status), count in sorted(self._requests.items()):
            yield f'hushtrail_requests_total{{request="{request}",status="{status}"}} {count}'
        name = "report_duration_seconds"
        yield from _about(name, "histogram", "The time to decide on and record a report.")
        counts = itertools.accumulate(self._durations)
        for bound, count in zip((*_BUCKETS, "+Inf"), counts, strict=True):
            yield f'hushtrail_{name}_bucket{{le="{bound}"}} {count}'
        yield f"hushtrail_{name}_sum {self._seconds:.6f}"
        yield f"hushtrail_{name}_count {sum(self._durations)}"


def _probe(dispatcher: Dispatcher) -> Health:
    store = dispatcher.storage.store
    store.set_meta("probed", stamp(time.time()))  # a full disk or a replica would still read
    has_fault = dispatcher.policy_fault() is not None
    return Health(None, dispatcher.storage.ledger.size, store.runs.count_open(Scope()), has_fault)


def _about(name: str, kind: str, meaning: str) -> list[str]:
    return [f"# HELP hushtrail_{name} {meaning}", f"# TYPE hushtrail_{name} {kind}"]


def _single(name: str, kind: str, meaning: str, value: int) -> list[str]:
    return [*_about(name, kind, meaning), f"hushtrail_{name} {value:d}"]
