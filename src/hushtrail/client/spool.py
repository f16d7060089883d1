"""Scrubbed events that wait for a remote signer, one file each, until it has signed them."""

import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.files import write_durably
from hushtrail.protocol import wire
from hushtrail.protocol.requests import HandOver, ReportGap, Request

MAX_BYTES = 256 * 2**20

Ask = Callable[[Request[Any], wire.Ticket], object]

_NAME = re.compile(r"\d{12}\.[0-9a-f]{16}")
_NEVER_TAKEN = ("bad_request", "too_large", "internal")


class Spool:
    """Only the relay adds to it. Any process may hand it over, since the signer keeps count."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder, "spool")
        self._id = os.urandom(8).hex()
        self._number = self._bytes = 0

    def waiting(self) -> list[str]:
        """The oldest first."""
        try:
            return sorted(filter(_NAME.fullmatch, os.listdir(self._folder)))
        except OSError:
            return []

    def add(self, event: HandOver, ticket: wire.Ticket) -> None:
        """Return once it is durable."""
        if not self._number or self._bytes > MAX_BYTES:
            waiting = self.waiting()
            self._number = max([self._number, *(int(name[:12]) for name in waiting)])
            self._bytes = sum((self._folder / name).stat().st_size for name in waiting)
        if self._bytes > MAX_BYTES:
            problem = f"the signer is away, and {MAX_BYTES >> 20} MiB of events wait for it."
            raise HushtrailError(f"{problem} Connect to its network.", "too_large")
        self._number += 1
        event.spool, event.number = self._id, self._number
        body = wire.encode_request(ticket, event)
        self._folder.mkdir(0o700, exist_ok=True)
        write_durably(self._folder / f"{self._number:012}.{self._id}", body)
        self._bytes += len(body)

    def hand_over(self, ask: Ask, seconds: float = math.inf) -> bool:
        """Return whether it is empty. An event that can never be recorded becomes a gap."""
        deadline = time.monotonic() + seconds
        while waiting := self.waiting():
            for name in waiting:
                if time.monotonic() > deadline:
                    return False
                self._hand_over(self._folder / name, ask)
        return True

    def _hand_over(self, file: Path, ask: Ask) -> None:
        try:
            written, body = stamp(file.stat().st_mtime), file.read_bytes()
        except FileNotFoundError:  # another process was quicker
            return
        gap = ReportGap("hushtrail", None, "spool_unusable", 1, written, written)
        try:
            ticket, event = wire.decode_request(body)
            if not isinstance(event, HandOver):
                raise HushtrailError("that is no spooled event.", "bad_request")
            gap.agent, gap.session = event.start.agent, event.start.session
            ask(event, ticket)
        except HushtrailError as error:
            if error.code not in _NEVER_TAKEN:
                raise
            ask(gap, wire.Ticket(file.name.encode(), retry=True))
        file.unlink(missing_ok=True)
