"""The keyring's database. A change is a new entry in each list; released ones are never edited."""

import os
from pathlib import Path

from hushtrail.db.database import Database
from hushtrail.db.sqlite import Sqlite
from hushtrail.errors import HushtrailError
from hushtrail.home.config import Config, is_postgres
from hushtrail.home.layout import Home

TABLES = ("proof", "runs", "erasures", "held", "names")

SQLITE = (
    """
    CREATE TABLE proof (wrapped BLOB NOT NULL);  -- shows which content.key is the right one
    CREATE TABLE runs (
        run_id TEXT PRIMARY KEY,
        salt_key BLOB,
        salt_from INTEGER,  -- the first run_seq that salt_key serves
        vault_key BLOB,
        vault_stored_at REAL,
        erased INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX retained ON runs (vault_stored_at) WHERE vault_stored_at IS NOT NULL;
    CREATE TABLE erasures (number INTEGER PRIMARY KEY, run_id, keys, reason, principal);
    CREATE TABLE held (approval_id TEXT PRIMARY KEY, run_id TEXT NOT NULL, sealed BLOB NOT NULL);
    CREATE TABLE names (run_id TEXT, run_seq INTEGER, sealed BLOB, PRIMARY KEY (run_id, run_seq));
    """,
)

POSTGRES = (
    """
    CREATE TABLE proof (log bigint PRIMARY KEY, wrapped bytea NOT NULL);
    CREATE TABLE runs (
        log bigint, run_id text, salt_key bytea, salt_from bigint, vault_key bytea,
        vault_stored_at double precision, erased bigint NOT NULL, PRIMARY KEY (log, run_id)
    );
    CREATE INDEX retained ON runs (log, vault_stored_at) WHERE vault_stored_at IS NOT NULL;
    CREATE TABLE erasures (
        log bigint, number bigint, run_id text, keys text, reason text, principal text,
        PRIMARY KEY (log, number)
    );
    CREATE TABLE held (
        log bigint, approval_id text, run_id text NOT NULL, sealed bytea NOT NULL,
        PRIMARY KEY (log, approval_id)
    );
    CREATE TABLE names (
        log bigint, run_id text, run_seq bigint, sealed bytea, PRIMARY KEY (log, run_id, run_seq)
    );
    """,
)

POSTGRES_GRANTS = """
    GRANT USAGE ON SCHEMA hushtrail_keys TO {signer};
    GRANT SELECT ON ALL TABLES IN SCHEMA hushtrail_keys TO {signer};
    GRANT INSERT ON proof, runs, erasures, held, names TO {signer};
    GRANT UPDATE ON runs TO {signer};
    GRANT DELETE ON held, names TO {signer};
"""


POSTGRES_SCHEMA = "hushtrail_keys"

# Freed bytes are overwritten, and the journal that held the old page ends with each commit.
_PRAGMAS = "PRAGMA secure_delete=ON; PRAGMA journal_mode=TRUNCATE;"


def open_sqlite(path: Path) -> Database:
    return Sqlite(path, _PRAGMAS, SQLITE)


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
    db.require(POSTGRES)
    return db
