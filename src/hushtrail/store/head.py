"""The log's latest head, kept beside the keys, which shows when the store has gone back."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hushtrail.store.store import Store

_LINE = re.compile(rb"([0-9a-f]{32}) ([0-9]{16}) ([0-9a-f]{64})\n")


class LatestHead(NamedTuple):
    log_id: str
    size: int
    hash: str  # of the last record

    @classmethod
    def read(cls, path: Path) -> "LatestHead | None":
        """None in a home from before heads were kept, or if a power cut left the file empty."""
        with suppress(FileNotFoundError):
            if found := _LINE.match(path.read_bytes()):
                return cls(found[1].decode(), int(found[2]), found[3].decode())
        return None

    def write(self, path: Path) -> None:
        """Only after the store's commit: a crash can then leave it behind, but never ahead.

        That is also why it needs no fsync, and why a failure to write it fails no request.
        """
        with suppress(OSError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, f"{self.log_id} {self.size:016} {self.hash}\n".encode())
            finally:
                os.close(descriptor)

    def is_in(self, store: Store) -> bool:
        return not self.size or self.hash in [r.hash.hex() for r in store.records(self.size - 1, 1)]
