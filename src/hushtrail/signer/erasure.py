"""Erase runs' content, on request or by retention.

The keys die first, in one commit of the keyring that also notes the erasure. Then the items are
deleted and the record signed, in one commit of the store. The next start or the next erasure
finishes any that a crash or a storage error left between the two.
"""

import time

from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import ContentErased
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.signer.access import Caller
from hushtrail.signer.draft import MAX_LABEL, cut
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs
from hushtrail.store.runs import SIGNER_OWNER, RunRow

_LAST_SIGNED = "last_erasure_signed"
_NOTED_BY_RUN = "erasures_noted_by_run"
_DAY = 86400


class Erasure:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._runs = runs
        self._has_freed_space = False
        if storage.store.meta(_NOTED_BY_RUN) is None:  # a store from before they were
            for each in storage.keyring.erasures_after(0):
                storage.store.add_erased_keys(each.run_id, each.keys)
            storage.store.set_meta(_NOTED_BY_RUN, "yes")

    def erase(self, caller: Caller, request: requests.ContentErase) -> list[requests.Erased]:
        caller.require("content_erase")
        row = self._runs.of_own_tenant(caller, request.run_id)
        if row.owner == SIGNER_OWNER:
            raise HushtrailError("the signer's own run keeps no content to erase.", "bad_request")
        keys = self._storage.keyring.keys(row.run_id)
        if keys.salt_key is None and not keys.erased:
            problem = "this keyring has no keys of that run, so nothing was erased."
            raise HushtrailError(f"{problem} Erase it where its keyring is.", "bad_keyring")
        reason = self._runs.scrubber(row).text(plain_text(request.reason), learn=False).text
        reason = cut(reason.replace("\0", ""), 4 * MAX_LABEL)
        family = self._family(row)
        erased = self._destroy(family, True, reason, caller.principal)
        return [each for each in erased if each.run_id in family]  # it may finish others' too

    def erased_with(self, caller: Caller, request: requests.ErasedWith) -> list[str]:
        caller.require("content_erase")
        return self._family(self._runs.of_own_tenant(caller, request.run_id))

    def _family(self, row: RunRow) -> list[str]:
        session = self._storage.store.runs.sharing_a_session(row.run_id)
        return self._with_derived([each.run_id for each in session or [row]])

    def give_back_space(self) -> None:
        """Call it between commits."""
        if self._has_freed_space and not self._storage.store.dirty:
            self._has_freed_space = False
            self._storage.store.db.shrink()

    def apply_retention(self) -> None:
        keyring, now = self._storage.keyring, time.time()
        due = keyring.stored_before(now - self._storage.config.retention_days * _DAY)
        if ahead := keyring.stored_after(now):  # by a wrong clock: as old as any run after them
            newest = max(map(self._number_of, due), default=0)
            due += [run_id for run_id in ahead if self._number_of(run_id) < newest]
        self._destroy(self._with_derived(due), False, "retention", "signer")

    def _number_of(self, run_id: str) -> int:
        row = self._storage.store.runs.get(run_id)
        return row.number if row else 0

    def is_undone(self) -> bool:
        """Whether the keyring is from before an erasure that is signed."""
        return self._storage.keyring.last_erasure() < self._last_signed()

    def redo(self) -> None:
        """Destroy the keys that came back with an old keyring."""
        store, keyring, signed = self._storage.store, self._storage.keyring, self._last_signed()
        erased = store.erased_runs()
        for salts in (True, False):
            run_ids = [run_id for run_id, keys in erased.items() if ("salt" in keys) == salts]
            self._destroy(run_ids, salts, "keyring restored", "signer")
        if self._last_signed() == signed:
            store.set_meta(_LAST_SIGNED, str(keyring.last_erasure()))

    def _last_signed(self) -> int:
        return int(self._storage.store.meta(_LAST_SIGNED) or 0)

    def _destroy(
        self, family: list[str], salts: bool, reason: str, by: str
    ) -> list[requests.Erased]:
        signed = self._last_signed()
        self._storage.keyring.destroy(family, salts=salts, reason=reason, by=by, after=signed)
        for run_id in family:
            self._runs.refresh_keys(run_id)
        return self._sign_erasures(signed)

    def _with_derived(self, run_ids: list[str]) -> list[str]:
        """Replays and findings copy a run's content, so theirs must not outlive it."""
        family, pending = dict.fromkeys(run_ids), list(run_ids)
        while pending:
            for derived in self._storage.store.runs.derived_from(pending.pop()):
                if derived not in family:
                    family[derived] = None
                    pending.append(derived)
        return list(family)

    def _sign_erasures(self, signed: int) -> list[requests.Erased]:
        store, erased = self._storage.store, []
        for number, run_id, keys, reason, by in self._storage.keyring.erasures_after(signed):
            if row := store.runs.get(run_id):  # a crash can leave keys whose run was not committed
                store.delete_items(row.number)
                self._has_freed_space = True
                if "salt" in keys:
                    store.edits.delete(row.number)
                store.add_erased_keys(run_id, keys)
                self._runs.signer_run(row.tenant).append(ContentErased(run_id, reason, by, keys))
                erased.append(requests.Erased(run_id, keys))
            store.set_meta(_LAST_SIGNED, str(number))
        return erased
