"""Edit JSON with comments as text, in the file's own style.

`remove` is the exact inverse of `append`, in whatever order the appended items are removed.
"""

import json
import re

from hushtrail.settings.jsonc import BOM, Node, parse

_LINE_END = re.compile(r"[ \t]*[\r\n]")


class Document:
    """A text and its parsed `root`. Every edit parses again, so earlier nodes become stale."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = parse(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def add_root(self) -> None:
        """Give a text that has no value an empty object, ahead of any comments."""
        start = 1 if self.text.startswith(BOM) else 0
        self._splice((start, start, "{}" + self._newline))

    def remove_root(self, root: Node) -> None:
        self._splice((root.start, self._past(root.end, self._newline), ""))

    def append(self, container: Node, value: object, key: str | None = None) -> None:
        """Add a last item to an array or, with a key, to an object."""
        last = container.children[-1] if container.children else None
        indent = self._indent_for_new_child(container)
        item = ("" if key is None else f"{json.dumps(key)}: ") + self._render(value, indent)
        if indent is not None:
            item = self._newline + indent + item
        elif last:
            item = " " + item

        at = container.closing.start
        if last is None:
            self._splice((at, at, item + self._closing_line(container)))
        elif last.comma is None:
            self._splice((last.end, last.end, ","), (at, at, item))
        else:  # the file uses trailing commas
            self._splice((at, at, item + ","))

    def replace(self, node: Node, value: object) -> None:
        self._splice((node.start, node.end, self._render(value, self._indent(node))))

    def remove(self, container: Node, node: Node) -> None:
        """Take a child out, with one comma and the white space that led up to it."""
        start, end = node.before.start, node.end
        comma = node.comma
        if len(container.children) == 1:
            end = self._past(end, self._closing_line(container))
        elif comma is None:
            comma = container.children[-2].comma
        following = end + 1 if comma == end else end
        if node.before.after_line_comment and not _LINE_END.match(self.text, following):
            start = node.before.end  # or the rest of the line would join the comment
        commas = [] if comma is None else [(comma, comma + 1, "")]
        self._splice(*sorted([(start, end, ""), *commas]))

    def _indent(self, node: Node) -> str | None:
        """Return the indentation of a node that starts its line, and None for any other."""
        if node is self.root:
            return ""
        _, newline, indent = self.text[node.before.start : node.before.end].rpartition("\n")
        return indent if newline else None

    def _step(self) -> str:
        """Return one level of the file's indentation."""
        members = self.root.children if self.root else []
        return next(filter(None, map(self._indent, members)), "  ")

    def _indent_for_new_child(self, container: Node) -> str | None:
        """Return None if the new child should continue the current line."""
        own = self._indent(container)
        indent = None if own is None else own + self._step()
        if container.children:
            indent = self._indent(container.children[-1])
        if indent is None and container.closing.after_line_comment:
            return (own or "") + self._step()
        return indent

    def _closing_line(self, container: Node) -> str:
        """Return what puts the closing bracket on a line of its own, after an only child."""
        indent = self._indent(container)
        return "" if indent is None or container.commented else self._newline + indent

    def _render(self, value: object, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step()).replace("\n", self._newline + indent)

    def _past(self, at: int, optional: str) -> int:
        return at + len(optional) if self.text.startswith(optional, at) else at

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        """Apply (start, end, new text) edits, given in the order of the text."""
        for start, end, new in reversed(edits):
            self.text = self.text[:start] + new + self.text[end:]
        self.root = parse(self.text)
