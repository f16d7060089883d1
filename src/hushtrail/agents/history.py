"""What an agent's `history` module provides, so that its past transcripts can be imported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hushtrail.agents.dialect import Dialect, Json
from hushtrail.protocol.steps import AnyStep

Reader = Callable[[Json], list[AnyStep]]

_SMALL_FILE = 64 * 1024


@dataclass
class Thread:
    """Whose transcript a file is: a session's main agent's, or one subagent's."""

    session: str | None  # None if the file does not say which session its subagent belongs to
    agent_id: str | None = None
    agent_type: str | None = None
    cwd: str | None = None
    facts: dict[str, str | None] = field(default_factory=dict)
    ended: str | None = None  # only if the file's last lines do not tell


class History(ABC):
    dialect: Dialect

    @abstractmethod
    def folders(self) -> list[Path]:
        """Where this user's transcripts are kept. The folders need not exist."""

    @abstractmethod
    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        """Judge a file by as few of its first lines as will do. None if it is not this agent's."""

    @abstractmethod
    def beside(self, path: Path, session: str) -> Iterable[Path]:
        """The files that may be the subagents' of the transcript at `path`."""

    @abstractmethod
    def reader(self, thread: Thread) -> Reader:
        """A function that is given each line of one file in turn, and says what to record."""


def small_file(path: Path) -> bytes:
    """A note that the agent keeps near a transcript. An import can do without it."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _SMALL_FILE:
            return path.read_bytes()
    return b""
