"""Parse a script with tree-sitter-bash."""

import itertools
import re
import threading
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hushtrail.shell.heredocs import Heredoc, Scan

MAX_SCRIPT = 64 * 1024  # characters, heredoc bodies aside
HEREDOC = "/dev/heredoc/"

_BASH = Language(tree_sitter_bash.language())
_NOT_PRINTABLE = re.compile(r"[^\t\n\r -~]")
_BODY_TOKEN = re.compile(r"\\.|\$\(|\$\w+|\$\{\w+\}|[`()]", re.DOTALL)
_COSTLY = (
    (re.compile(r"\w+|\S"), 8000),
    (re.compile(r"\|"), 1000),
    (re.compile(r"[(\[{<]"), 1000),
)
_local = threading.local()


class Script:
    """A parsed script in which each heredoc has become a redirection from `HEREDOC + number`."""

    def __init__(self, source: str, part_of: "Script | None" = None) -> None:
        """With `part_of`, `source` is a piece of that script's `whole`, and shares its heredocs."""
        self.source: str = part_of.source if part_of else source
        self.whole = source
        self.heredocs: list[Heredoc] = part_of.heredocs if part_of else []
        if "<<" in source and not part_of:
            self.heredocs = Scan(source).heredocs
            self.whole = _without_bodies(source, self.heredocs)
        self.text = _affordable(self.whole[:MAX_SCRIPT])
        if not hasattr(_local, "parser"):
            _local.parser = Parser(_BASH)
        # One byte for each character keeps offsets valid in `text`. It also keeps high code
        # points from the grammar's scanner, which can crash on them.
        self.root: Node = _local.parser.parse(_NOT_PRINTABLE.sub("_", self.text).encode()).root_node
        self.is_whole = len(self.whole) == len(self.text)
        self.is_sound = (
            self.is_whole
            and not self.root.has_error
            and (part_of is not None or all(heredoc.closed for heredoc in self.heredocs))
        )

    def of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def heredoc_at(self, path: str) -> Heredoc | None:
        number = path.removeprefix(HEREDOC)
        if number != path and number.isdecimal() and int(number) < len(self.heredocs):
            return self.heredocs[int(number)]
        return None


def _affordable(text: str) -> str:
    """Cut a script short of where the parser's quadratic error recovery could be slow."""
    for operators, limit in _COSTLY if len(text) > 1000 else ():
        past_limit = next(itertools.islice(operators.finditer(text), limit, None), None)
        text = text[: past_limit.start()] if past_limit else text
    return text


def _without_bodies(source: str, heredocs: list[Heredoc]) -> str:
    edits = [(*doc.operator, f"<{HEREDOC}{number} ") for number, doc in enumerate(heredocs)]
    edits += [(doc.start, doc.after, "") for doc in heredocs if doc.start >= 0]
    kept: list[str] = []
    position = 0
    for start, end, replacement in sorted(edits):
        kept += source[position:start], replacement
        position = end
    return "".join(kept) + source[position:]


def body_parts(body: str) -> Iterator[tuple[str, str]]:
    """Split the body of an unquoted heredoc into `text`, `variable` and `script` parts."""
    position = depth = 0
    closer = ""
    for token in _BODY_TOKEN.finditer(body):
        mark = token[0]
        if closer:
            depth += closer == ")" and mark in ("(", "$(")
            depth -= mark == closer
            if depth == 0:
                yield "script", body[position : token.start()]
                closer, position = "", token.end()
        elif mark not in "()":
            yield "text", body[position : token.start()]
            position = token.end()
            if mark in ("$(", "`"):
                closer, depth = ")" if mark == "$(" else "`", 1
            elif mark[0] == "$":
                yield "variable", mark
            else:
                yield "text", mark[1].strip("\n") if mark[1] in "$`\\\n" else mark
    yield "script" if closer else "text", body[position:]
