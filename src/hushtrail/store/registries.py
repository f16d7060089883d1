"""The tenants of a log, and the entries of their registries."""

from typing import NamedTuple

import msgspec

from hushtrail.db.database import Database
from hushtrail.evidence.registry import Entry


class Tenant(NamedTuple):
    number: int
    name: str
    hash: str  # stands for the name wherever others can see


class Registered(NamedTuple):
    position: int
    time: str
    run_id: str
    entry: bytes

    def decoded(self) -> Entry:
        return msgspec.json.decode(self.entry, type=Entry)


class RegistryTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def tenants(self) -> list[Tenant]:
        rows = self._db.run("SELECT number, name, hash FROM tenants WHERE {mine} ORDER BY number")
        return [Tenant(*row) for row in rows]

    def add_tenant(self, tenant: Tenant) -> None:
        self._db.insert("tenants", *tenant)

    def add(self, tenant: int, registered: Registered) -> None:
        self._db.insert("registry", tenant, *registered)

    def size(self, tenant: int) -> int:
        sql = "SELECT coalesce(max(position) + 1, 0) FROM registry WHERE {mine} AND tenant = ?"
        return int(self._db.value(sql, tenant))

    def entries(self, tenant: int, start: int, end: int) -> list[Registered]:
        sql = """SELECT position, time, run_id, entry FROM registry
            WHERE {mine} AND tenant = ? AND position >= ? AND position < ? ORDER BY position"""
        return [Registered(*row) for row in self._db.run(sql, tenant, start, end)]

    def between(self, tenant: int, since: str, until: str, limit: int) -> list[Registered]:
        """The entries with a time from `since` up to `until`, in their order in the registry."""
        sql = """SELECT position, time, run_id, entry FROM registry
            WHERE {mine} AND tenant = ? AND time >= ? AND time < ? ORDER BY time LIMIT ?"""
        return sorted(Registered(*row) for row in self._db.run(sql, tenant, since, until, limit))
