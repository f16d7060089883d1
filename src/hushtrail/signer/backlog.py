"""Records that wait for their place in the log: until the store is used, or a scribe takes them."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from hushtrail.db.database import Database, StorageError
from hushtrail.db.sqlite import Sqlite
from hushtrail.home.layout import Home
from hushtrail.signer.chain import Chain, Unchained
from hushtrail.signer.scribe import Group
from hushtrail.signer.scribe_link import ScribeLink
from hushtrail.store.head import LatestHead
from hushtrail.workers import CORES

_WORTH_A_SCRIBE = 8  # groups that one could have taken, between two turns of `end_idle_scribe`
_IDLE_SECONDS = 30
_CAN_HAVE_SCRIBE = CORES > 1 and sys.platform != "win32"


class Backlog:
    def __init__(self, chain: Chain, db: Database, home: Home) -> None:
        self.size = chain.size  # of the log, with these records
        self._chain = chain
        self._db = db
        self._home = home
        self._head_file = home.latest_head
        self._records: list[Unchained] = []
        self._scribe: ScribeLink | None = None
        self._missed = 0
        self._is_at_scribe = False
        self._failure: StorageError | None = None

    def add(self, record: Unchained) -> None:
        self._records.append(record)
        self.size += 1
        self._db.owed = self._catch_up

    def _catch_up(self) -> None:
        self.settle()
        records, self._records, self._db.owed = self._records, [], None
        self._chain.extend(records)

    def note_commit(self) -> None:
        chain = self._chain
        LatestHead(chain.log_id, chain.size, chain.last_hash.hex()).write(self._head_file)

    def hand_over(self, seed: bytes, on_end: Callable[[], object]) -> bool:
        """Have the scribe make the commit, if it can. After `on_end`, `settle` tells the outcome.

        Records and rows that come meanwhile are for the next commit. All else waits for this one.
        """
        db = self._db
        if not (self._records and isinstance(db, Sqlite) and db.is_unbegun):
            return False
        if not (self._scribe and self._scribe.is_ready):
            self._miss_scribe()
            return False
        records, self._records, self._is_at_scribe = self._records, [], True
        tip = self._chain.tip({run for run, _, _ in records})
        self._scribe.send(Group(seed, tip, records, db.take_rows()), on_end)
        return True

    def settle(self) -> None:
        """Wait for the scribe's commit. A failure is raised each time: no catch may hide it."""
        if self._is_at_scribe:
            assert self._scribe and isinstance(self._db, Sqlite)
            self._is_at_scribe = False
            try:
                self._chain.move_to(self._scribe.receive())
                self._db.check_commit()
                self.note_commit()
            except StorageError as error:
                self._failure = error
            if not self._records:
                self._db.owed = None
        if self._failure:
            self._db.owed = self._catch_up
            raise self._failure

    def _miss_scribe(self) -> None:
        self._missed += 1
        is_starting = self._scribe and not self._scribe.has_ended
        if self._missed == _WORTH_A_SCRIBE and _CAN_HAVE_SCRIBE and not is_starting:
            with suppress(OSError):
                chain = self._chain
                self._scribe = ScribeLink(self._home.store, chain.log_id, chain.key.origin)

    def end_idle_scribe(self) -> None:
        self._missed = 0
        is_idle = self._scribe and time.monotonic() - self._scribe.used_at > _IDLE_SECONDS
        if is_idle and not self._is_at_scribe:
            self.close()

    def close(self) -> None:
        if self._scribe:
            self._scribe.end()
