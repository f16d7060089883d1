"""Per-tenant limits, so that one tenant cannot take the signer from the others."""

import time

from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, Limits
from hushtrail.signer.access import Caller

# For callers other than the signer's own user, unless signer.yaml sets limits.
_DEFAULT = Limits(events_per_s=2000, burst=20_000, open_runs=10_000)


class Quotas:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._buckets: dict[str, tuple[float, float]] = {}  # events left, and as of when

    def _limits(self, caller: Caller) -> Limits | None:
        configured = self._config.tenants.get(caller.tenant, self._config.limits)
        return configured or (None if caller.owns_keys else _DEFAULT)

    def is_limited(self, caller: Caller) -> bool:
        return self._limits(caller) is not None

    def spend(self, caller: Caller, events: int) -> None:
        self._take(caller, events, *self._allowed(caller, events))

    def check(self, caller: Caller, events: int) -> None:
        self._allowed(caller, events)

    def charge(self, caller: Caller, events: int) -> None:
        self._take(caller, events, *self._refilled(caller))

    def _allowed(self, caller: Caller, events: int) -> tuple[float | None, float]:
        """A batch may overdraw the bucket, or one larger than the burst could never pass."""
        rate, left = self._refilled(caller)
        if rate and events and left < 1:
            raise HushtrailError(
                f"your tenant is over its limit of {rate:g} events a second. Try again in "
                f"{(1 - left) / rate:.2f} s, or ask the signer's operator to raise `limits`.",
                "rate_limited",
            )
        return rate, left

    def _take(self, caller: Caller, events: int, rate: float | None, left: float) -> None:
        if rate:
            self._buckets[caller.tenant] = left - events, time.monotonic()

    def _refilled(self, caller: Caller) -> tuple[float | None, float]:
        """The tenant's rate, if it has one, and the events that it has left now."""
        limits = self._limits(caller)
        if limits is None or limits.events_per_s is None:
            return None, 0
        rate, now = limits.events_per_s, time.monotonic()
        burst = limits.burst or max(rate, 1)
        left, then = self._buckets.get(caller.tenant, (burst, now))
        return rate, min(burst, left + (now - then) * rate)

    def max_open_runs(self, caller: Caller) -> int | None:
        limits = self._limits(caller)
        return limits.open_runs if limits else None
