"""The store's tables. A change is a new entry in each list; released entries are never edited."""

from pathlib import Path

from hushtrail.db.sqlite import Sqlite

TABLES = (
    *("meta", "records", "subtrees", "checkpoints", "handovers", "policies"),
    *("tenants", "registry", "runs", "derived_runs", "items", "answers", "terms", "edits"),
)

SQLITE = (
    """
    CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

    CREATE TABLE records (
        seq INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        run_seq INTEGER NOT NULL,
        prev_hash BLOB NOT NULL,
        hash BLOB NOT NULL,
        sig BLOB NOT NULL,
        event BLOB NOT NULL
    );
    CREATE UNIQUE INDEX records_of_run ON records (run, run_seq);

    CREATE TABLE subtrees (  -- tree 0 is the log's; any other is a tenant's registry
        tree INTEGER, last_leaf INTEGER, level INTEGER, hash BLOB NOT NULL,
        PRIMARY KEY (tree, last_leaf, level)
    ) WITHOUT ROWID;
    CREATE TABLE checkpoints (size INTEGER PRIMARY KEY, note TEXT NOT NULL);
    CREATE TABLE handovers (seq INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE policies (hash TEXT PRIMARY KEY, snapshot BLOB NOT NULL);

    CREATE TABLE tenants (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, hash TEXT NOT NULL
    );
    CREATE TABLE registry (
        tenant INTEGER, position INTEGER, time TEXT NOT NULL, run_id TEXT NOT NULL,
        entry BLOB NOT NULL, PRIMARY KEY (tenant, position)
    ) WITHOUT ROWID;
    CREATE INDEX registry_by_time ON registry (tenant, time, position);

    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        owner TEXT NOT NULL,
        session TEXT,
        summary BLOB  -- null while the run is open
    );
    CREATE INDEX runs_of_session ON runs (session) WHERE session IS NOT NULL;
    CREATE INDEX open_runs ON runs (tenant) WHERE summary IS NULL;
    CREATE TABLE derived_runs (source TEXT, run_id TEXT, PRIMARY KEY (source, run_id));

    CREATE TABLE items (seq INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
    CREATE TABLE answers (seq INTEGER PRIMARY KEY, request BLOB NOT NULL, answer BLOB NOT NULL);
    """,
    """
    CREATE TABLE edits (
        run INTEGER NOT NULL, name TEXT NOT NULL, at_ms INTEGER NOT NULL, creates INTEGER NOT NULL,
        sealed BLOB NOT NULL
    );
    CREATE INDEX edits_of_run ON edits (run);
    CREATE INDEX edits_by_name ON edits (name, at_ms);
    CREATE INDEX creations ON edits (at_ms) WHERE creates = 1;
    """,
    """
    CREATE TABLE terms (
        run INTEGER NOT NULL, files BLOB NOT NULL, commands BLOB NOT NULL, marks BLOB NOT NULL
    );
    CREATE INDEX terms_of_run ON terms (run);
    """,
)

POSTGRES = (
    """
    CREATE TABLE meta (log bigint, name text, value text NOT NULL, PRIMARY KEY (log, name));

    CREATE TABLE records (
        log bigint,
        seq bigint,
        run bigint NOT NULL,
        run_seq bigint NOT NULL,
        prev_hash bytea NOT NULL,
        hash bytea NOT NULL,
        sig bytea NOT NULL,
        event bytea NOT NULL,
        PRIMARY KEY (log, seq),  -- so two writers can never fork a log, whatever they believe
        UNIQUE (log, run, run_seq)
    );

    CREATE TABLE subtrees (
        log bigint, tree bigint, last_leaf bigint, level bigint, hash bytea NOT NULL,
        PRIMARY KEY (log, tree, last_leaf, level)
    );
    CREATE TABLE checkpoints (log bigint, size bigint, note text NOT NULL, PRIMARY KEY (log, size));
    CREATE TABLE handovers (log bigint, seq bigint, data bytea NOT NULL, PRIMARY KEY (log, seq));
    CREATE TABLE policies (log bigint, hash text, snapshot bytea NOT NULL, PRIMARY KEY (log, hash));

    CREATE TABLE tenants (
        log bigint, number bigint, name text NOT NULL, hash text NOT NULL,
        PRIMARY KEY (log, number), UNIQUE (log, name)
    );
    CREATE TABLE registry (
        log bigint, tenant bigint, position bigint, time text COLLATE "C" NOT NULL,
        run_id text NOT NULL, entry bytea NOT NULL, PRIMARY KEY (log, tenant, position)
    );
    CREATE INDEX registry_by_time ON registry (log, tenant, time, position);

    CREATE TABLE runs (
        log bigint,
        number bigint,
        run_id text COLLATE "C" NOT NULL,
        tenant text NOT NULL,
        owner text NOT NULL,
        session text,
        summary bytea,
        PRIMARY KEY (log, number),
        UNIQUE (log, run_id)
    );
    CREATE INDEX runs_of_session ON runs (log, session) WHERE session IS NOT NULL;
    CREATE INDEX open_runs ON runs (log, tenant) WHERE summary IS NULL;
    CREATE TABLE derived_runs (
        log bigint, source text, run_id text COLLATE "C", PRIMARY KEY (log, source, run_id)
    );

    CREATE TABLE items (log bigint, seq bigint, sealed bytea NOT NULL, PRIMARY KEY (log, seq));
    ALTER TABLE items ALTER sealed SET STORAGE EXTERNAL;  -- ciphertext does not compress
    CREATE TABLE answers (
        log bigint, seq bigint, request bytea NOT NULL, answer bytea NOT NULL,
        PRIMARY KEY (log, seq)
    );
    """,
    """
    CREATE TABLE edits (
        log bigint NOT NULL, run bigint NOT NULL, name text NOT NULL, at_ms bigint NOT NULL,
        creates bigint NOT NULL, sealed bytea NOT NULL
    );
    CREATE INDEX edits_of_run ON edits (log, run);
    CREATE INDEX edits_by_name ON edits (log, name, at_ms);
    CREATE INDEX creations ON edits (log, at_ms) WHERE creates = 1;
    """,
    """
    CREATE TABLE terms (
        log bigint NOT NULL, run bigint NOT NULL, files bytea NOT NULL, commands bytea NOT NULL,
        marks bytea NOT NULL
    );
    CREATE INDEX terms_of_run ON terms (log, run);
    """,
)

POSTGRES_GRANTS = """
    GRANT USAGE ON SCHEMA hushtrail TO {signer}, {reader};
    GRANT SELECT ON ALL TABLES IN SCHEMA hushtrail TO {signer};
    GRANT INSERT ON meta, records, subtrees, checkpoints, handovers, policies, tenants, registry,
        runs, derived_runs, items, answers, terms, edits TO {signer};
    GRANT UPDATE (summary) ON runs TO {signer};
    GRANT DELETE ON meta, items, answers, edits TO {signer};
    GRANT SELECT ON version, meta, records, subtrees, checkpoints, handovers, policies, tenants,
        registry, runs, derived_runs TO {reader};
"""


def open_sqlite_file(path: Path) -> Sqlite:
    shrinks = "" if path.exists() else "PRAGMA auto_vacuum=INCREMENTAL;"
    return Sqlite(path, f"{shrinks} PRAGMA journal_mode=WAL;", SQLITE)
