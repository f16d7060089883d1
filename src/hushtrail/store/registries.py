"""The tenants of a log, and the entries of their registries."""

from typing import NamedTuple

from hushtrail.db.database import Database


class Tenant(NamedTuple):
    number: int
    name: str
    hash: str  # stands for the name wherever others can see


class Registered(NamedTuple):
    position: int
    time: str
    run_id: str
    entry: bytes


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

    def first_at(self, tenant: int, time: str) -> int | None:
        """The position of the first entry made at or after this time."""
        sql = """SELECT position FROM registry WHERE {mine} AND tenant = ? AND time >= ?
            ORDER BY time, position LIMIT 1"""
        position: int | None = self._db.value(sql, tenant, time)
        return position
