"""A folder of transcripts, and one import of it that the measures share."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from bench.scratch import cli, scratch


class Corpus(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()
        self.files = sorted(path for path in self.folder.rglob("*.json*") if path.is_file())

    @cached_property
    def imported(self) -> Path:
        """A scratch HOME that holds every session. Its signer answers until the corpus closes."""
        home = self.enter_context(scratch(vault=True))
        cli("import", self.folder)
        return home
