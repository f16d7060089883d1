"""The coding agents, a folder each, and the one list of them.

A folder's `__init__` has its DESCRIPTOR and imports nothing heavy, since many commands need no
more. Its `dialect` has DIALECT and, if its transcripts can be imported, its `history` has HISTORY.
If they are in SQLite, its `database` has LAYOUT.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from hushtrail.descriptor import Descriptor

_FOLDERS = ("claude_code", "codex", "gemini", "cursor", "opencode", "hermes", "pi", "copilot")

AGENTS: tuple[Descriptor, ...] = tuple(
    import_module(f"{__name__}.{folder}").DESCRIPTOR for folder in _FOLDERS
)


def modules_named(part: str) -> list[ModuleType]:
    """Import this module of each agent that has one."""
    names = (f"{__name__}.{folder}.{part}" for folder in _FOLDERS)
    return [import_module(name) for name in names if find_spec(name)]
