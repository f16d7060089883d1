"""Turn the parser's word nodes into the arguments that a command would get."""

import re
from collections.abc import Callable, Sequence

from tree_sitter import Node

from hushtrail.shell.heredocs import Heredoc
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import expand_home, has_wildcard
from hushtrail.shell.quotes import unescape_ansi, unescape_double
from hushtrail.shell.runtime import Shell
from hushtrail.shell.syntax import Script, body_parts
from hushtrail.shell.words import expand_braces, parameter

Follow = Callable[[Node], str]

_BREAK = "\ufde0"  # where an unquoted expansion splits into words
_SPACE = re.compile(r"\s+")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_HOME_AFTER_EQUALS = re.compile(r"^(\w+=)~(?=/|$)")


class Expander:
    """A word can hold statements. `statement` follows one, and `inside` those of a substitution."""

    def __init__(self, shell: Shell, script: Script, statement: Follow, inside: Follow) -> None:
        self._shell, self._world, self._script = shell, shell.world, script
        self._statement, self._inside = statement, inside

    def words(self, nodes: Sequence[Node]) -> list[str]:
        """Expand a command's words. Nodes with nothing between them are one word."""
        groups: list[list[Node]] = []
        end = -1
        for node in nodes:
            if groups and self._script.text[end : node.start_byte] in ("", "\\\n"):
                groups[-1] += _parts(node)
            else:
                groups.append(_parts(node))
            end = node.end_byte
        return [word for group in groups for word in self._word(group)]

    def value(self, node: Node) -> str:
        """Expand the right side of an assignment, which is never split."""
        return " ".join(self.words(node.named_children if node.type == "array" else [node]))

    def heredoc(self, heredoc: Heredoc) -> str:
        source = self._script.source
        self._shell.spend(0, heredoc.end - heredoc.start)
        if not heredoc.expands:
            return heredoc.body(source)
        parts = []
        for kind, text in body_parts(source[heredoc.start : heredoc.end]):
            if kind == "script":
                with self._shell.subshell():
                    text = self._shell.script(text).rstrip("\n")
            elif kind == "variable":
                text = parameter(self._world, text)
                self._shell.spend(0, len(text))
            parts.append(text)
        return "".join(parts)

    def _word(self, parts: Sequence[Node]) -> list[str]:
        pieces, has_braces = [], False
        for part in parts:
            kind = part.type
            if kind in _EXPANSIONS:
                text = _SPACE.sub(_BREAK, self._expansion(part))
                self._world.globbing |= has_wildcard(text)
            elif (quoted := self._quoted(part, kind)) is not None:
                text = quoted
            else:
                text = self._script.of(part)
                has_braces |= "{" in text
                self._world.globbing |= has_wildcard(text)
                text = _ESCAPE.sub(r"\1", text) if "\\" in text else text
            pieces.append(text)
        word = "".join(pieces)
        words = [word]
        if has_braces:
            words = expand_braces(word) or self._too_many(word)
        if has_braces or self._script.text.startswith("~", parts[0].start_byte):
            words = [self._with_home(word) for word in words]
        elif "=~" in word and parts[0].type == "word":
            words = [_HOME_AFTER_EQUALS.sub(lambda at: at[1] + self._world.places.home, word)]
        if _BREAK in word or (not word and parts[0].type in _EXPANSIONS):
            words = [piece for word in words for piece in word.split(_BREAK) if piece]
        self._shell.spend(len(words) // 8, 50 + len(word) * len(words))
        return words

    def _with_home(self, word: str) -> str:
        if word.partition("/")[0] == "~+":
            return self._world.cwd + word[2:]
        return expand_home(word, self._world.places.home)

    def _too_many(self, word: str) -> list[str]:
        self._shell.unread(word)
        return [word]

    def _quoted(self, node: Node, kind: str) -> str | None:
        """Return the value of a part that is not split into words, or None for bare text."""
        if kind == "raw_string":
            return self._script.of(node)[1:-1]
        if kind == "ansi_c_string":
            return unescape_ansi(self._script.of(node)[2:-1])
        if kind == "string":
            return self._string(node)
        if kind == "translated_string":
            return self._string(node.named_children[0])
        if kind == "process_substitution":
            path = f"/dev/fd/{len(self._world.files) + 63}"
            self._world.files[path] = ""
            self._world.files[path] = self._inside(node)
            return path
        if kind in ("subshell", "ERROR", "array") and node.named_child_count:
            self._statement(node)
            return UNKNOWN
        return None

    def _string(self, node: Node) -> str:
        text, position = self._script.text, node.start_byte + 1
        pieces: list[str] = []
        if self._script.of(node) in ('"$@"', '"${@}"') or text.endswith('[@]}"', 0, node.end_byte):
            return _SPACE.sub(_BREAK, "".join(map(self._expansion, node.named_children)))
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                # The grammar gives an expansion the white space that stands before it.
                start = child.end_byte - len(self._script.of(child).lstrip())
                pieces += unescape_double(text[position:start]), self._expansion(child)
                position = child.end_byte
        return "".join(pieces) + unescape_double(text[position : node.end_byte - 1])

    def _expansion(self, node: Node) -> str:
        text = self._script.of(node).lstrip()
        if node.type != "command_substitution":
            if "$(" in text or "`" in text:
                self._statement(node)
            value = parameter(self._world, text)
        elif text.startswith("`") and "\\`" in text:
            with self._shell.subshell():
                value = self._shell.script(re.sub(r"\\([`$\\])", r"\1", text[1:-1])).rstrip("\n")
        else:
            value = self._inside(node).rstrip("\n")
        self._shell.spend(0, 4 * len(value))
        return value


def _parts(node: Node) -> list[Node]:
    if node.type == "command_name" and node.child_count:
        node = node.children[0]
    return list(node.children) if node.type == "concatenation" else [node]
