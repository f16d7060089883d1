"""What an import did with each file. Nothing here quotes a transcript."""

from msgspec import Struct

LISTED_LINES = 10


class Outcome(Struct):
    path: str
    agent: str | None = None
    run_id: str | None = None  # the run that it went into
    skipped: str | None = None  # a key of summary.REASONS
    error: str | None = None  # the system's words, if reading failed
    calls: int = 0
    lines: int = 0  # those that were recorded
    other_lines: int = 0  # the agent's bookkeeping, and types that are not known
    broken_lines: int = 0
    too_large_lines: int = 0
    skipped_line_numbers: list[int] = []  # of the first few that were broken or too large
    cut_last_line: bool = False

    def point_at(self, line_number: int) -> None:
        if len(self.skipped_line_numbers) < LISTED_LINES:
            self.skipped_line_numbers.append(line_number)
