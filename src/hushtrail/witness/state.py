"""All that a witness keeps: its key, and for each log a key, a size, a root and a time."""

import os
from pathlib import Path
from typing import NamedTuple

from hushtrail.db.sqlite import Sqlite
from hushtrail.errors import HushtrailError
from hushtrail.evidence.notes import COSIGNATURE, ML_DSA_44, NoteError, WitnessKey
from hushtrail.files import write_durably
from hushtrail.home.layout import Home

_SEED_BYTES = 32
_ML_DSA_MARK = b"ML-DSA-44\n"  # before the seed in the key file. A bare seed is Ed25519's
_MIGRATIONS = (
    """
    CREATE TABLE witness (one INTEGER PRIMARY KEY CHECK (one = 1), name TEXT NOT NULL);
    CREATE TABLE logs (
        origin TEXT PRIMARY KEY,
        vkey TEXT NOT NULL,
        size TEXT NOT NULL,  -- a size can be past SQLite's integers
        root BLOB NOT NULL,
        cosigned_at INTEGER NOT NULL
    ) WITHOUT ROWID;
    """,
)


class Seen(NamedTuple):
    vkey: str
    size: int
    root: bytes
    cosigned_at: int


def folder_of(home: Home) -> Path:
    return home.root / "witness"


class WitnessState:
    def __init__(self, home: Home, name: str | None = None) -> None:
        """The first use of a home makes the key, and fixes its name."""
        self._path, self._key_file = folder_of(home) / "logs.db", home.keys / "witness.key"
        home.create()
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        # A rollback journal, since a write-ahead log would also hold each log's earlier states.
        self._db = Sqlite(self._path, "PRAGMA secure_delete=ON;", _MIGRATIONS)
        try:
            self.key = self._load_key(name)
        except BaseException:
            self.close()
            raise

    def _load_key(self, asked: str | None) -> WitnessKey:
        self._db.run("BEGIN IMMEDIATE")  # two first starts must not make two keys
        name = self._db.value("SELECT name FROM witness")
        if name is None and self._key_file.exists():
            raise HushtrailError(
                f"{self._path} is lost, and a witness that has forgotten its logs could cosign a "
                f"rewritten one. Delete {self._key_file} to begin again under a new key."
            )
        if name is None:
            name = asked or f"hushtrail.local/witness/{os.urandom(8).hex()}"
            seed = _ML_DSA_MARK + os.urandom(_SEED_BYTES)
            _named(name, seed)
            self._db.insert("witness", 1, name)
            write_durably(self._key_file, seed)
        self._db.commit()
        if asked not in (None, name):
            raise HushtrailError(f"this witness is named {name} for good. Leave --name out.")
        seed = self._key_file.read_bytes() if self._key_file.exists() else b""
        if len(seed) < _SEED_BYTES or seed[:-_SEED_BYTES] not in (b"", _ML_DSA_MARK):
            raise HushtrailError(
                f"{self._key_file} is missing or damaged. Restore it, or begin again under a new "
                f"key by deleting it and {self._path}."
            )
        return _named(name, seed)

    def seen(self, origin: str) -> Seen | None:
        sql = "SELECT vkey, size, root, cosigned_at FROM logs WHERE origin = ?"
        rows = self._db.run(sql, origin)
        return next((Seen(vkey, int(size), root, time) for vkey, size, root, time in rows), None)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM logs"))

    def advance(self, origin: str, old: Seen | None, new: Seen) -> bool:
        """Durably store `new`, unless another process has replaced `old` meanwhile."""
        changed = self._db.run(
            """INSERT INTO logs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (origin)
            DO UPDATE SET vkey = ?2, size = ?3, root = ?4, cosigned_at = ?5 WHERE size = ?6
            RETURNING 1""",
            *(origin, new.vkey, str(new.size), new.root, new.cosigned_at, old and str(old.size)),
        )
        self._db.commit()
        return bool(changed)

    def close(self) -> None:
        self._db.close()


def _named(name: str, seed: bytes) -> WitnessKey:
    try:
        kind = ML_DSA_44 if len(seed) > _SEED_BYTES else COSIGNATURE
        return WitnessKey(name, seed[-_SEED_BYTES:], kind)
    except NoteError:
        rule = "a witness's name has no space or '+', and at most 255 bytes."
        message = f"{rule} Use one such as witness.example.com."
        raise HushtrailError(message, "usage") from None
