"""Each tenant's registry: a log of when its runs started, which shows that none was left out."""

from contextlib import suppress

from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.events import AnyEvent, RunStart
from hushtrail.evidence.merkle import leaf_hash
from hushtrail.evidence.notes import LogKey
from hushtrail.evidence.records import Record
from hushtrail.evidence.registry import Entry, registry_origin
from hushtrail.signer.ledger import Ledger
from hushtrail.signer.tree import Tree
from hushtrail.store.registries import Registered, Tenant
from hushtrail.store.store import PAGE, Store
from hushtrail.vault.keyring import Keyring

_DATED_BY_SESSION = "registries_dated_by_session"


class Registry(Tree):
    def __init__(self, store: Store, ledger: Ledger, tenant: Tenant) -> None:
        self.tenant = tenant
        self._ledger = ledger
        self._tables = store.registries
        super().__init__(store, tenant.number, self._tables.size(tenant.number))

    @property
    def key(self) -> LogKey:
        return self._ledger.key_named(registry_origin(self._ledger.origin, self.tenant.hash))

    def _leaves(self, start: int, count: int) -> list[bytes]:
        return [leaf_hash(each.entry) for each in self.entries(start, start + count)]

    def register(self, start: Record) -> None:
        """List a run.start under the time of its session, whatever the times before it are."""
        event = decode_event(start.event)
        entry = Entry(start.seq, start.hash.hex(), _started(event), stretch=0)
        if self.size:
            last = self.at(self.size - 1).decoded()
            entry.stretch = self.size if entry.time < last.time else last.stretch or 0
            entry.latest = last.latest_so_far if entry.time < last.latest_so_far else ""
        leaf = entry.encoded()
        self._tables.add(self.tenant.number, Registered(self.size, entry.time, event.run_id, leaf))
        self._grow(leaf_hash(leaf))

    def list_the_misdated_again(self) -> None:
        """0.1.0 listed a run under the latest time that the signer's clock had shown."""
        misdated = []
        for start in range(0, self.size, PAGE):
            for each in self.entries(start, start + PAGE):
                for record in self._store.records(each.decoded().seq, 1):
                    with suppress(ValueError):  # a damaged record is for `verify` to report
                        if (started := _started(decode_event(record.event))) != each.time:
                            misdated.append((started, record.seq))
        for _, seq in sorted(misdated):
            self.register(self._store.records(seq, 1)[0])

    def entries(self, start: int, end: int) -> list[Registered]:
        return self._tables.entries(self.tenant.number, start, end)

    def at(self, position: int) -> Registered:
        return self.entries(position, position + 1)[0]

    def between(self, since: str, until: str, limit: int) -> list[Registered]:
        return self._tables.between(self.tenant.number, since, until, limit)


def _started(start: AnyEvent) -> str:
    """Only an import, which is marked as second-hand, can date its own run."""
    is_import = isinstance(start.data, RunStart) and start.data.origin == "import"
    return start.happened_at if is_import else start.time


class Registries:
    def __init__(self, store: Store, ledger: Ledger, keyring: Keyring) -> None:
        self._store = store
        self._ledger = ledger
        self._keyring = keyring
        self._by_name = {t.name: Registry(store, ledger, t) for t in store.registries.tenants()}
        if store.meta(_DATED_BY_SESSION) is None:
            for registry in self.all():
                registry.list_the_misdated_again()
            store.set_meta(_DATED_BY_SESSION, "yes")

    def all(self) -> list[Registry]:
        return list(self._by_name.values())

    def find(self, tenant: str) -> Registry | None:
        return self._by_name.get(tenant)

    def of(self, tenant: str) -> Registry:
        if tenant not in self._by_name:
            # Keyed, so that a witness cannot test guesses of a tenant's name.
            new = Tenant(
                len(self._by_name) + 1, tenant, self._keyring.ids.of_text(f"tenant/{tenant}")
            )
            self._store.registries.add_tenant(new)
            self._by_name[tenant] = Registry(self._store, self._ledger, new)
        return self._by_name[tenant]
