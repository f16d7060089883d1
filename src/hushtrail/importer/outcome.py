"""What an import did with each file. Nothing here quotes a transcript."""

from msgspec import Struct

REASONS = {
    "up_to_date": "nothing new since the last import",
    "recorded_by_hooks": "hooks recorded the session",
    "copy": "a copy of another of these transcripts",
    "nothing_to_record": "no prompt, message or call in it",
    "not_a_transcript": "not a transcript of Claude Code, Codex or Gemini CLI (JSON Lines, UTF-8)",
    "other_agent": "another agent's transcript than --agent names",
    "no_parent": "a subagent's transcript outside its session's folder",
    "unreadable": "cannot be read",
}
LISTED_LINES = 10


class Outcome(Struct):
    path: str
    agent: str | None = None
    run_id: str | None = None  # the run that it went into
    skipped: str | None = None  # a key of REASONS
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
