"""Notice that the store or the keyring is not the one last written, and sign that.

The signer goes on recording, and reports the loss until a person acknowledges it.
"""

import time

from hushtrail.evidence.events import CaptureGap, Error, LossAcknowledged
from hushtrail.evidence.times import stamp
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.signer.access import Caller
from hushtrail.signer.draft import Draft
from hushtrail.signer.erasure import Erasure
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.store.head import LatestHead

_UNACKNOWLEDGED = "unacknowledged_losses"


class Losses:
    def __init__(self, storage: Storage, runs: Runs, erasure: Erasure) -> None:
        self._storage = storage
        self._store = storage.store
        self._runs = runs
        self._erasure = erasure

    def notice(self, home: Home) -> None:
        """Before anything else is written, since each commit replaces the head."""
        ledger, keyring = self._storage.ledger, self._storage.keyring
        newest = self._store.runs.newest()
        keyless = newest.run_id if newest and not keyring.knows(newest.run_id) else None
        head = LatestHead.read(home.latest_head)
        if head and not head.is_in(self._store):
            is_own = head.log_id == ledger.log_id
            what = "rolled back" if is_own else "replaced" if ledger.size else "emptied"
            had = f"log {head.log_id} had {head.size} records, the last with hash {head.hash}"
            missed = head.size - ledger.size if is_own else head.size
            self._store_lost(what, f"{had}, and it now has {ledger.size}", missed)
        elif head is None and not ledger.size and ledger.earlier_keys():
            self._store_lost("emptied", "it does not have the log that these keys signed", 0)
        if keyless or self._erasure.is_undone():
            self._sign("keyring_lost", "the keyring was emptied or rolled back: runs lost keys.")
            self._erasure.redo()
        ledger.commit()
        if keyless:
            keyring.note(keyless)  # so that the next start does not find the same loss

    def _store_lost(self, what: str, detail: str, missed: int) -> None:
        """The runs that were open in an old copy may have gone on, so each gets the gap too."""
        ledger, reason = self._storage.ledger, f"store {what}".replace(" ", "_")
        last = self._store.records(ledger.size - 1, 1) if ledger.size else []
        since, until = event_of(last[0]).time if last else stamp(0), stamp(time.time())
        for row in self._store.runs.still_open():
            self._runs.opened(row).append(CaptureGap(reason=reason, since=since, until=until))
        own = self._runs.signer_run()
        own.append(CaptureGap(None, reason, missed if missed > 0 else None, since, until))
        self._store.set_meta(f"gaps/{own.id}", str(own.state.info.gaps))
        self._store.add_lost_span(since, until)
        self._sign(reason, f"the store was {what}: {detail}.")

    def _sign(self, code: str, message: str) -> None:
        self._runs.signer_run().append(Error(code, message))
        self._store.set_meta(_UNACKNOWLEDGED, "\n".join([*self.unacknowledged(), message]))

    def unacknowledged(self) -> list[str]:
        return (self._store.meta(_UNACKNOWLEDGED) or "").splitlines()

    def acknowledge(self, caller: Caller, request: requests.AcknowledgeLoss) -> list[str]:
        caller.require_keys("acknowledge a loss")
        if losses := self.unacknowledged():
            draft = Draft(self._runs.signer_run())
            draft.sign(LossAcknowledged(caller.principal, draft.label(request.reason)))
            self._store.set_meta(_UNACKNOWLEDGED, "")
        return losses
