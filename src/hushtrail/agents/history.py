"""What an agent's `history` module provides, so that its past transcripts can be imported."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hushtrail.agents.dialect import Dialect, Json
from hushtrail.protocol.steps import AnyStep


@dataclass
class Thread:
    """Whose transcript a file is: a session's main agent's, or one subagent's."""

    session: str | None  # None if the file does not say which session its subagent belongs to
    agent_id: str | None = None
    agent_type: str | None = None
    cwd: str | None = None
    facts: dict[str, str | None] = field(default_factory=dict)
    ended: str | None = None  # only if the file's last lines do not tell
    forked_from: str | None = None  # the session whose history it starts with, if it says
    first_id: str | None = None  # of its first message, which a fork shares with its source
    # These two say what else was found.
    has_source: bool = False
    subagents: frozenset[str] = frozenset()  # those that have a transcript of their own


class Reader(ABC):
    """Says what one transcript holds. An import records all of it, the relay what no hook tells."""

    @abstractmethod
    def read(self, line: Json) -> list[AnyStep]:
        """It is given each line in turn."""

    def finish(self) -> list[AnyStep]:
        """What was held back for lines that have not come."""
        return []


class History(ABC):
    dialect: Dialect
    file_names: tuple[str, ...] = ()  # expressions, for its transcripts that are not JSON Lines

    @abstractmethod
    def folders(self) -> list[Path]:
        """Where this user's transcripts are kept. They may be files, and need not exist."""

    @abstractmethod
    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        """Judge a file by as few of its first lines as will do. None if it is not this agent's."""

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        """The files that may be the subagents' of the transcript at `path`."""
        return ()

    @abstractmethod
    def reader(self, path: Path, thread: Thread) -> Reader:
        """A new reader for this file."""


@dataclass
class Source:
    """A transcript as it was found. What the agent adds later is left to the next import."""

    path: Path
    history: History
    thread: Thread
    size: int
    started: float
    ended: float
    relatives: set[str] = field(default_factory=set)  # the sessions that share history with it

    @property
    def agent(self) -> str:
        return self.history.dialect.name


def small_file(path: Path, limit: int = 64 * 1024) -> bytes:
    """A note that the agent keeps near a transcript. An import can do without it."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= limit:
            return path.read_bytes()
    return b""
