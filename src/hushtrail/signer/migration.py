"""`signer migrate`: make or upgrade the PostgreSQL schemas, and move a home's log into them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from hushtrail.db.database import Database
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, is_postgres, load_config
from hushtrail.home.layout import Home
from hushtrail.store import connect as store_connect
from hushtrail.store import schema as store_schema
from hushtrail.store.store import Store
from hushtrail.transport import launch
from hushtrail.vault import database as vault_database

Progress = Callable[[int], None]

_BATCH = 1024
_NO_ROLES = "The roles were not made, since this database user may not create roles."


def migrate(home: Home, admin_url: str | None, progress: Progress) -> Iterator[str]:
    """Yield what was done."""
    home.create()
    config = load_config(home, dev=False)
    if config.store is None and not is_postgres(config.keyring or ""):
        yield "SQLite upgrades itself when the signer starts. For PostgreSQL, set `store`."
        return
    has_files_to_move = home.store.exists() or (config.keyring and home.keyring.exists())
    try:
        held = launch.lock(str(home.root), launch.SIGNER_LOCK, 0) if has_files_to_move else None
    except TimeoutError:
        raise HushtrailError("a signer is running in this home. Run `hushtrail down`.") from None
    with held or nullcontext():
        yield from _migrate(home, config, admin_url, progress)


def _migrate(
    home: Home, config: Config, admin_url: str | None, progress: Progress
) -> Iterator[str]:
    from hushtrail.db.postgres import Postgres, log_number

    log = log_number(store_connect.known_origin(home, config) or "")
    if config.keyring and is_postgres(config.keyring):
        url = admin_url if admin_url and config.keyring == config.store else config.keyring
        with closing(Postgres(url, vault_database.POSTGRES_SCHEMA, log)) as db:
            db.migrate(vault_database.POSTGRES, vault_database.POSTGRES_GRANTS)
            yield "The keyring's schema is up to date."
            if home.keyring.exists():
                yield _move_keyring(home.keyring, db)
    if config.store is None:
        return
    with closing(Postgres(admin_url or config.store, store_connect.POSTGRES_SCHEMA, log)) as db:
        has_roles = db.migrate(store_schema.POSTGRES, store_schema.POSTGRES_GRANTS)
        yield "The store's schema is up to date."
        yield from () if has_roles else [_NO_ROLES]
        if home.store.exists():
            yield _move_ledger(home, config, Store(db), progress)


def _move_ledger(home: Home, config: Config, target: Store, progress: Progress) -> str:
    with closing(store_connect.open_sqlite(home)) as source:
        origin, size = source.meta("origin"), source.size()
        if origin != store_connect.known_origin(home, config):
            message = f"the ledger's origin is {origin}. Correct `origin` in signer.yaml."
            raise HushtrailError(message, "bad_config")
        if target.meta("origin") is None:
            _copy(source.db, target.db, store_schema.TABLES, progress)
        if size and source.records(size - 1, 1) != target.records(size - 1, 1):
            problem = f"PostgreSQL already has another log named {origin}"
            raise HushtrailError(f"{problem}. Nothing was moved; use another database.")
        target.commit()
    kept = home.store.with_suffix(".moved")  # so that nothing goes on writing it
    home.store.rename(kept)
    return f"Moved {size} records with every hash unchanged. The old file is now {kept}."


def _move_keyring(path: Path, target: Database) -> str:
    with closing(vault_database.open_sqlite(path)) as source:
        proof = "SELECT wrapped FROM proof WHERE {mine}"
        if target.value(proof) is None:
            _copy(source, target, vault_database.TABLES, lambda _: None)
            target.commit()
        elif target.value(proof) != source.value(proof):
            raise HushtrailError(f"PostgreSQL has another keyring for this log. Move {path} away.")
    path.unlink()  # a copy left here would keep the keys that an erasure destroys
    return "Moved the keyring."


def _copy(source: Database, target: Database, tables: Sequence[str], progress: Progress) -> None:
    rows = ((table, row) for table in tables for row in source.stream(f"SELECT * FROM {table}"))
    for count, (table, row) in enumerate(rows, 1):
        target.insert(table, *row)
        if count % _BATCH == 0:
            target.run("SELECT 1")  # sends what waits, which keeps memory flat
            progress(count)
