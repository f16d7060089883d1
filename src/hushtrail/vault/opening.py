"""Open the database that holds a home's keyring."""

import os
from pathlib import Path

from hushtrail.db.database import Database
from hushtrail.db.sqlite import Sqlite
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, is_postgres
from hushtrail.home.layout import Home
from hushtrail.vault import schema

POSTGRES_SCHEMA = "hushtrail_keys"

# Freed bytes are overwritten, and the journal that held the old page ends with each commit.
_PRAGMAS = "PRAGMA secure_delete=ON; PRAGMA journal_mode=TRUNCATE;"


def open_sqlite(path: Path) -> Database:
    return Sqlite(path, _PRAGMAS, schema.SQLITE)


def open_keyring_database(home: Home, config: Config, origin: str) -> Database:
    if config.keyring is None:
        return open_sqlite(home.keyring)
    path = None if is_postgres(config.keyring) else home.root / os.path.expanduser(config.keyring)
    if home.keyring.exists() and path != home.keyring:  # an empty keyring would take its place
        advice = f"Move it to {path}." if path else "Run `hushtrail signer migrate`."
        raise HushtrailError(f"the keyring is still at {home.keyring}. {advice}", "needs_migration")
    if path:
        return open_sqlite(path)
    from hushtrail.db.postgres import Postgres, log_number

    db = Postgres(config.keyring, POSTGRES_SCHEMA, log_number(origin))
    db.require(schema.POSTGRES)
    return db
