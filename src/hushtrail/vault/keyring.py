"""Each run's two random keys, wrapped by content.key. Destroying them is what erases a run."""

import hmac
import os
from collections.abc import Iterable
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from hushtrail.db.database import Database
from hushtrail.errors import HushtrailError
from hushtrail.evidence.commitments import record_salt, salt_label
from hushtrail.files import write_durably
from hushtrail.home.layout import Home
from hushtrail.vault.ids import KeyedIds
from hushtrail.vault.items import decrypt, encrypt

KEY_BYTES = 32


class RunKeys(NamedTuple):
    salt_key: bytes | None = None
    salt_from: int = 0
    vault_key: bytes | None = None
    erased: bool = False

    @property
    def cipher(self) -> AESGCM | None:
        return AESGCM(self.vault_key) if self.vault_key else None

    @property
    def why_no_salt(self) -> str:
        return "its salt was erased" if self.erased else "its salt is missing from the keyring"

    def salt(self, run_seq: int, field: str = "") -> bytes | None:
        """A record's salt, unless the key that it came from has been destroyed."""
        if self.salt_key is None or run_seq < self.salt_from:
            return None
        return record_salt(self.salt_key, run_seq, field)

    def fingerprint_cipher(self) -> AESGCM | None:
        """It dies with the salts, but none of them gives it away: a salt can be revealed."""
        if self.salt_key is None:
            return None
        return AESGCM(hmac.digest(self.salt_key, b"hushtrail/fingerprint-key/v1", "sha256"))


class NewSalts:
    """For the records that a run has yet to make. Setting the key once halves a salt's cost."""

    def __init__(self, salt_key: bytes) -> None:
        self._keyed = HMAC(salt_key, SHA256())

    def salt(self, run_seq: int, field: str) -> bytes:
        (mac := self._keyed.copy()).update(salt_label(run_seq, field))
        return mac.finalize()


class Erasure(NamedTuple):
    """Keys that are gone, and what the record of it must say."""

    number: int
    run_id: str
    keys: list[str]
    reason: str
    by: str


class Keyring:
    """Every change is durable when its method returns."""

    def __init__(self, home: Home, db: Database) -> None:
        self._home = home
        self._db = db
        try:
            master = self._load_master_key()
        except BaseException:
            self._db.close()
            raise
        self._wrapper = AESGCM(master)
        self.ids = KeyedIds(master)

    def _load_master_key(self) -> bytes:
        path = self._home.content_key
        proof = self._db.value("SELECT wrapped FROM proof WHERE {mine}")
        if proof is None and not path.exists():
            write_durably(path, os.urandom(KEY_BYTES))
        key = path.read_bytes() if path.exists() else None
        if key is not None and len(key) == KEY_BYTES:
            if proof is None:
                self._db.insert("proof", encrypt(AESGCM(key), b"", b"proof"))
                self._db.commit()
                return key
            if decrypt(AESGCM(key), proof, b"proof") is not None:
                return key
        raise HushtrailError(
            f"{path} is {'missing' if key is None else 'the wrong key'}, so the keyring cannot be "
            "opened. Restore it from a backup. To give up all kept content and salts instead, "
            f"move it and the keyring ({self._home.keyring} by default) away.",
            "bad_content_key",
        )

    def close(self) -> None:
        self._db.close()

    def is_displaced(self) -> bool:
        return self._db.is_displaced()

    def keys(self, run_id: str) -> RunKeys:
        sql = "SELECT salt_key, salt_from, vault_key, erased FROM runs WHERE {mine} AND run_id = ?"
        for salt_key, salt_from, vault_key, erased in self._db.run(sql, run_id):
            return RunKeys(
                self._unwrap(salt_key, run_id, "salt") if salt_key else None,
                salt_from or 0,
                self._unwrap(vault_key, run_id, "vault") if vault_key else None,
                bool(erased),
            )
        return RunKeys()

    def provide(self, run_id: str, run_seq: int, vault_at: float | None) -> RunKeys:
        """Make whichever keys a run lacks to go on from run_seq. vault_at: now, if it is kept."""
        keys = self.keys(run_id)
        if keys.salt_key is None or keys.salt_from > run_seq:  # or its records were never committed
            self._db.insert("runs", run_id, None, None, None, None, 0, if_new=True)
            sql = "UPDATE runs SET salt_key = ?, salt_from = ? WHERE {mine} AND run_id = ?"
            self._db.run(sql, self._new_key(run_id, "salt"), run_seq, run_id)
        if vault_at is not None and keys.vault_key is None and not keys.erased:
            sql = "UPDATE runs SET vault_key = ?, vault_stored_at = ? WHERE {mine} AND run_id = ?"
            self._db.run(sql, self._new_key(run_id, "vault"), vault_at, run_id)
        self._db.commit()
        return self.keys(run_id)

    def stored_before(self, moment: float) -> list[str]:
        rows = self._db.run("SELECT run_id FROM runs WHERE {mine} AND vault_stored_at <= ?", moment)
        return [run_id for (run_id,) in rows]

    def stored_after(self, moment: float) -> list[str]:
        rows = self._db.run("SELECT run_id FROM runs WHERE {mine} AND vault_stored_at > ?", moment)
        return [run_id for (run_id,) in rows]

    def knows(self, run_id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM runs WHERE {mine} AND run_id = ?", run_id))

    def note(self, run_id: str) -> None:
        """Know of this run from now on, even without its keys."""
        self._db.insert("runs", run_id, None, None, None, None, 0, if_new=True)
        self._db.commit()

    def mark_erased(self, run_id: str) -> None:
        """Never give this run a vault key."""
        self._db.insert("runs", run_id, None, None, None, None, 1, if_new=True)
        self._db.commit()

    def destroy(
        self, run_ids: Iterable[str], *, salts: bool, reason: str, by: str, after: int
    ) -> None:
        """Destroy keys, and in the same commit note each erasure under a number above `after`."""
        number = max(after, self.last_erasure())
        for run_id in run_ids:
            sql = "SELECT vault_key, salt_key FROM runs WHERE {mine} AND run_id = ?"
            vault, salt = next(iter(self._db.run(sql, run_id)), (None, None))
            sql = """UPDATE runs SET vault_key = NULL, vault_stored_at = NULL, erased = 1,
                salt_key = ? WHERE {mine} AND run_id = ?"""
            self._db.run(sql, None if salts else salt, run_id)
            for table in ("held", "names"):
                self._db.run(f"DELETE FROM {table} WHERE {{mine}} AND run_id = ?", run_id)
            if died := [use for use, key in (("vault", vault), ("salt", salts and salt)) if key]:
                number += 1
                self._db.insert("erasures", number, run_id, " ".join(died), reason, by)
        self._db.commit()

    def last_erasure(self) -> int:
        return int(self._db.value("SELECT max(number) FROM erasures WHERE {mine}") or 0)

    def erasures_after(self, number: int) -> list[Erasure]:
        sql = """SELECT number, run_id, keys, reason, principal FROM erasures
            WHERE {mine} AND number > ? ORDER BY number"""
        rows = self._db.run(sql, number)
        return [Erasure(n, run_id, keys.split(), why, by) for n, run_id, keys, why, by in rows]

    # The names in constraints, and held calls, are here because here a deletion is final.

    def keep_name(self, run_id: str, run_seq: int, name: str) -> None:
        sealed = encrypt(self._wrapper, name.encode(), f"name/{run_id}/{run_seq}".encode())
        sql = "DELETE FROM names WHERE {mine} AND run_id = ? AND run_seq = ?"
        self._db.run(sql, run_id, run_seq)  # left by a record that was never committed
        self._db.insert("names", run_id, run_seq, sealed)
        self._db.commit()

    def name(self, run_id: str, run_seq: int) -> str | None:
        sql = "SELECT sealed FROM names WHERE {mine} AND run_id = ? AND run_seq = ?"
        sealed = self._db.value(sql, run_id, run_seq)
        name = sealed and decrypt(self._wrapper, sealed, f"name/{run_id}/{run_seq}".encode())
        return name.decode() if name else None

    def hold(self, approval_id: str, run_id: str, arguments: bytes) -> None:
        sealed = encrypt(self._wrapper, arguments, f"held/{approval_id}".encode())
        self._db.insert("held", approval_id, run_id, sealed)
        self._db.commit()

    def held(self) -> dict[str, str]:
        """The run of each approval that has arguments here."""
        return dict(self._db.run("SELECT approval_id, run_id FROM held WHERE {mine}"))

    def held_call(self, approval_id: str) -> bytes:
        sealed = self._db.value(
            "SELECT sealed FROM held WHERE {mine} AND approval_id = ?", approval_id
        )
        return self._unwrap(sealed, approval_id, "held")

    def release(self, approval_id: str) -> None:
        self._db.run("DELETE FROM held WHERE {mine} AND approval_id = ?", approval_id)
        self._db.commit()

    def _new_key(self, run_id: str, use: str) -> bytes:
        return encrypt(self._wrapper, os.urandom(KEY_BYTES), f"{use}/{run_id}".encode())

    def _unwrap(self, wrapped: bytes, owner: str, use: str) -> bytes:
        key = decrypt(self._wrapper, wrapped, f"{use}/{owner}".encode())
        if key is None:
            message = f"the keyring's {use} entry for {owner} is damaged."
            raise HushtrailError(f"{message} Restore the keyring from a backup.", "bad_keyring")
        return key
