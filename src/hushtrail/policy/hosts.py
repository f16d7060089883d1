"""Match a host and port against a rule's hosts."""

import fnmatch
import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress

from hushtrail.shell.marks import marks_in

_ADDRESS = re.compile(r"(?:.*?://)?(?:[^/@]*@)?(?:\[([^\]]*:[^\]]*)\]|([^/:]*))(?::(\d+))?")


class HostSet:
    """A host covers its subdomains. A URL means its host, and `10.0.0.0/8` a range."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._networks = []
        self._names: list[tuple[re.Pattern[str], str]] = []
        for pattern in patterns:
            try:
                self._networks.append(ipaddress.ip_network(pattern, strict=False))
            except ValueError:
                found = _ADDRESS.match(pattern)
                assert found, "every part of it is optional"
                name = (found[1] or found[2]).strip(".").lower()
                source = f"{fnmatch.translate(name)}|{fnmatch.translate('*.' + name)}"
                self._names.append((re.compile(source), found[3] or ""))

    def covers(self, host: str, port: str) -> bool:
        """Whether it is sure to be one of these, as an exception demands."""
        return not marks_in(host) and self._has(host, ("", port))

    def may_cover(self, host: str, port: str) -> bool:
        """A port that the call does not name may be any."""
        return self._has(host, ("", port) if port else None)

    def _has(self, host: str, ports: tuple[str, ...] | None) -> bool:
        with suppress(ValueError):
            if any(ipaddress.ip_address(host) in network for network in self._networks):
                return True
        return any(
            name.match(host) and (ports is None or port in ports) for name, port in self._names
        )
