"""What the store and the keyring need of a database, and the one name for its failures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from hushtrail.errors import HushtrailError


class StorageError(HushtrailError):
    """A read or write failed. Nothing since the last commit may be relied on."""

    def __init__(self, place: object, cause: object, code: str = "storage") -> None:
        advice = "Check its disk and permissions, or run `hushtrail doctor`."
        super().__init__(f"cannot use {place}: {cause}. {advice}", code)


class Database(ABC):
    """The first write opens a transaction, which lasts until `commit`, and is durable then.

    SQL is written once for both kinds. `{mine}` in it stands for the condition that a row is this
    log's, since several logs can share a PostgreSQL database.
    """

    bytes_type: str
    owed: Callable[[], None] | None = None  # inserts rows that were put off; called before any use

    def collect_owed(self) -> None:
        if owed := self.owed:
            self.owed = None
            owed()

    @abstractmethod
    def run(self, sql: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def insert(self, table: str, *values: object, if_new: bool = False) -> None:
        """Add a whole row. With `if_new`, one whose key is taken is passed over."""

    @property
    @abstractmethod
    def dirty(self) -> bool: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def hold_still(self) -> None:
        """Read one state from here on, whatever is written meanwhile."""

    @abstractmethod
    def close(self) -> None:
        """What was not committed is dropped."""

    @abstractmethod
    def size(self) -> int:
        """Its bytes on disk, for all of its logs."""

    @abstractmethod
    def shrink(self) -> None:
        """Give back the space of deleted rows. All must be committed."""

    def is_displaced(self) -> bool:
        """Whether someone else has deleted, replaced or changed its files since the last commit."""
        return False

    def every_log(self) -> "list[Database]":
        """The same for each log that shares this database, always in the same order."""
        return [self]

    def stream(self, sql: str) -> Iterable[Any]:
        """Like `run`, for more rows than fit in memory."""
        return self.run(sql)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None


def too_new(place: object) -> HushtrailError:
    return HushtrailError(f"{place} was written by a newer Hushtrail. Upgrade.", "newer_format")
