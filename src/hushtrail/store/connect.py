"""Open the store that a home's configuration names."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hushtrail.db.sqlite import Sqlite
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, load_config
from hushtrail.home.layout import Home
from hushtrail.store import schema
from hushtrail.store.store import Store

POSTGRES_SCHEMA = "hushtrail"


def open_sqlite(home: Home) -> Store:
    return Store(schema.open_sqlite_file(home.store))


def known_origin(home: Home, config: Config) -> str | None:
    """The name of the log that this home writes, if it has or has been given one."""
    keys = home.public_keys.read_text(encoding="utf-8") if home.public_keys.exists() else ""
    return config.origin or keys.partition("+")[0] or None


def open_for_writing(home: Home, config: Config, origin: str) -> Store:
    """Raises an error with the code `standby` while another signer writes this log."""
    if config.store is None:
        home.store.parent.mkdir(mode=0o700, exist_ok=True)  # it may be deleted under a signer
        return open_sqlite(home)
    from hushtrail.db.postgres import Postgres, log_number

    db = Postgres(config.store, POSTGRES_SCHEMA, log_number(origin))
    try:
        db.require(schema.POSTGRES)
        if not db.become_writer():
            message = f"another signer is writing {origin}. Use that one, or stop it."
            raise HushtrailError(message, "standby")
        store = Store(db)
        if store.meta("origin") is None and home.public_keys.exists():
            # Starting that log again from nothing would fork it.
            raise HushtrailError(
                f"this home's log, {origin}, is not in that database. Run `hushtrail signer "
                "migrate` to move it there, or correct `store` in signer.yaml.",
                "needs_migration",
            )
    except BaseException:
        db.close()
        raise
    return store


@contextmanager
def logs_to_check(home: Home, *, own_only: bool) -> Iterator[list[Store]]:
    """One still state of every log in the store or, if it has one and is asked, the home's own."""
    config = load_config(home, dev=False)
    with closing(_open_for_reading(home, config)) as store:
        store.db.hold_still()
        logs, origin = store.logs(), known_origin(home, config)
        if config.store and own_only and origin:
            logs = [log for log in logs if log.meta("origin") == origin]
        if not logs:
            raise HushtrailError("that database has no such log. Check `store` in signer.yaml.")
        yield logs


def _open_for_reading(home: Home, config: Config) -> Store:
    if config.store is None:
        if not home.store.exists():
            raise HushtrailError(f"there is no ledger in {home.root}. Check HUSHTRAIL_HOME.")
        if os.access(home.store.parent, os.W_OK) or os.path.exists(f"{home.store}-wal"):
            return open_sqlite(home)
        # As in a backup that is mounted read-only, where SQLite could not make its journal.
        return Store(Sqlite(home.store, "", schema.SQLITE, frozen=True))
    from hushtrail.db.postgres import Postgres

    db = Postgres(config.store, POSTGRES_SCHEMA)
    db.require(schema.POSTGRES)
    return Store(db)
