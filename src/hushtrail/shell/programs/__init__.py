"""What well-known programs do with their arguments. Each module covers one family."""

from hushtrail.shell.programs import (  # noqa: F401 (importing one registers its handlers)
    builtins,
    databases,
    files,
    git,
    interpreters,
    network,
    readers,
    runners,
    wrappers,
)
from hushtrail.shell.programs.base import HANDLERS, program_name

__all__ = ["HANDLERS", "program_name"]
