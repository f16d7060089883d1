"""Parse JSON with comments and trailing commas into nodes that know their place in the text."""

import json
import re
from dataclasses import dataclass, field
from typing import Literal

BOM = "\ufeff"
MAX_DEPTH = 200

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*+"|-?[0-9][0-9.eE+-]*|true|false|null')


class Malformed(Exception):
    """The text cannot be used. `problem` quotes none of it."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset


@dataclass(frozen=True)
class Space:
    """A stretch of white space, which may be empty."""

    start: int
    end: int
    after_line_comment: bool


@dataclass
class Node:
    """A value, at text[start:end]. Its key, if it has one, lies between `before` and `start`."""

    before: Space
    start: int
    end: int = 0
    key: str | None = None
    comma: int | None = None  # where the comma that follows it is
    kind: Literal["object", "array", "scalar"] = "scalar"
    scalar: object = None
    children: list["Node"] = field(default_factory=list)
    closing: Space = Space(0, 0, False)  # what precedes the closing bracket
    commented: bool = False  # a comment stands among the children

    def get(self, key: str) -> "Node | None":
        """Return the member with this key. Programs disagree about which of two would count."""
        found = [child for child in self.children if child.key == key]
        if len(found) > 1:
            raise Malformed("this key is given twice", found[1].before.end)
        return found[0] if found else None

    @property
    def value(self) -> object:
        if self.kind == "object":
            return {child.key: child.value for child in self.children}
        if self.kind == "array":
            return [child.value for child in self.children]
        return self.scalar


def parse(text: str) -> Node | None:
    """Return the text's value, or None if it has only white space and comments."""
    parser = _Parser(text)
    before = parser.skip(None)
    if parser.at == len(text):
        return None
    root = parser.value(before, depth=0)
    parser.skip(None)
    if parser.at < len(text):
        raise Malformed("more text follows the end of the JSON", parser.at)
    return root


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 1 if text.startswith(BOM) else 0

    def skip(self, container: Node | None) -> Space:
        """Move to the next token, and return the white space that comes directly before it."""
        after_line_comment = False
        while True:
            start = self.at
            self.match(_SPACE)
            comment = self.match(_COMMENT)
            if not comment:
                return Space(start, self.at, after_line_comment)
            after_line_comment = comment.startswith("//")
            if container:
                container.commented = True

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        if found is None:
            return ""
        self.at = found.end()
        return found[0]

    def take(self, mark: str) -> bool:
        found = self.text.startswith(mark, self.at)
        self.at += found
        return found

    def expected(self, what: str) -> Malformed:
        if self.at == len(self.text):
            return Malformed("the file ends before the JSON does", len(self.text.rstrip()))
        return Malformed(f"expected {what}", self.at)

    def value(self, before: Space, depth: int) -> Node:
        node = Node(before, self.at)
        if depth > MAX_DEPTH:
            raise Malformed(f"values are nested more than {MAX_DEPTH} deep", self.at)
        if self.take("{"):
            node.kind = "object"
            self.children(node, "}", depth)
        elif self.take("["):
            node.kind = "array"
            self.children(node, "]", depth)
        else:
            node.scalar = self.scalar()
        node.end = self.at
        return node

    def scalar(self) -> object:
        start = self.at
        token = self.match(_SCALAR)
        if not token:
            raise self.expected("a JSON value")
        try:
            return json.loads(token)
        except ValueError:
            raise Malformed("a string or number is not valid JSON", start) from None

    def key(self, container: Node) -> str:
        if not self.text.startswith('"', self.at):
            raise self.expected("a key in straight double quotes")
        key = str(self.scalar())
        self.skip(container)
        if not self.take(":"):
            raise self.expected("a colon after the key")
        self.skip(container)
        return key

    def children(self, node: Node, bracket: str, depth: int) -> None:
        space = self.skip(node)
        while not self.take(bracket):
            if node.children and node.children[-1].comma is None:
                raise self.expected(f"a comma or {bracket} before this point")
            key = self.key(node) if node.kind == "object" else None
            child = self.value(space, depth + 1)
            child.key = key
            node.children.append(child)
            space = self.skip(node)
            if self.take(","):
                child.comma = self.at - 1
                space = self.skip(node)
        node.closing = space
