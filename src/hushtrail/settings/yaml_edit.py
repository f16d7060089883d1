"""Add to and remove from YAML text, leaving the rest of it as it is.

What is added is in flow style, which fits into a container of either style. An edit is kept only
if the new text reads as the old value with just that change.
"""

import copy
import json
import re
from typing import Any

import yaml

_BOM = "\ufeff"
_COMMA_BEFORE, _COMMA_AFTER = re.compile(r",\s*\Z"), re.compile(r"\s*,\s*")


class Unsupported(Exception):
    """Says where and why, and never quotes the text: settings can hold keys."""


class YamlText:
    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text.removeprefix(_BOM)
        self.value: dict[str, Any] = _load(self._text)

    @property
    def text(self) -> str:
        return self._bom + self._text

    def append(self, path: list[str], item: Any) -> None:
        """Add an item to the list at `path`, making whatever is missing on the way."""
        expected = container = copy.deepcopy(self.value)
        for key in path:
            kind = list if key == path[-1] else dict
            if container.get(key) is None:
                container[key] = kind()
            container = container[key]
            if not isinstance(container, kind):
                shape = "a list" if kind is list else "a mapping"
                raise Unsupported(f"line {self._line(path)}: `{key}` must be {shape}")
        assert isinstance(container, list)
        container.append(item)
        self._keep(self._with(path, json.dumps(item, ensure_ascii=False)), expected, path)

    def remove(self, path: list[str], member: str | int) -> None:
        expected = container = copy.deepcopy(self.value)
        for key in path:
            container = container[key]
        del container[member]  # type: ignore[arg-type]
        _, node, missing = self._find(path)
        if node is None or missing or (isinstance(member, str) and not _pair(node, member)):
            raise self._too_clever(path)
        first, last = _pair(node, member) or (node.value[member],) * 2
        self._keep(self._without(node, first.start_mark.index, _end(last)), expected, path)

    def _find(self, path: list[str]) -> tuple[Any, Any, list[str]]:
        """The last key on the path that is written out, its value, and the keys that remain."""
        key, node = None, yaml.compose(self._text, yaml.SafeLoader)
        for depth, name in enumerate(path):
            if not (pair := _pair(node, name)):
                return key, node, path[depth:]
            key, node = pair
        return key, node, []

    def _with(self, path: list[str], item: str) -> str:
        key, node, missing = self._find(path)
        text = self._text
        if isinstance(node, yaml.CollectionNode) and node.flow_style:
            at = _end(_members(node)[-1]) if node.value else node.start_mark.index + 1
            gap = f",{self._newline}    " if node.value else ""
            return text[:at] + gap + _flow(missing, item) + text[at:]
        if isinstance(node, yaml.CollectionNode):
            at, column = _end(node), node.start_mark.column
            if isinstance(node, yaml.SequenceNode):  # it need not be indented under its key
                column = _line_of(text, node.value[0].start_mark.index).find("-")
        elif key is None:  # an empty file
            at, column = len(text), 0
        else:  # a key with no value, or with `null`
            at, column = node.start_mark.index, key.start_mark.column + 2
            text = text[:at] + text[node.end_mark.index :]
        lines = [f"{name}:" for name in missing] + [f"- {item}"]
        block = [" " * (column + 2 * depth) + line for depth, line in enumerate(lines)]
        at = _line_end(text, at)
        if at and text[at - 1] != "\n":  # the last line has no end, and keeps none
            return text + "".join(self._newline + line for line in block)
        return text[:at] + "".join(line + self._newline for line in block) + text[at:]

    def _without(self, container: Any, start: int, end: int) -> str:
        text = self._text
        if container.flow_style:
            if before := _COMMA_BEFORE.search(text, max(0, start - 200), start):
                start = before.start()
            elif after := _COMMA_AFTER.match(text, end):
                end = after.end()
            return text[:start] + text[end:]
        above, end = text[: text.rfind("\n", 0, start) + 1], _line_end(text, end)
        return above + text[end:] if text[end - 1] == "\n" else above.removesuffix(self._newline)

    def _keep(self, text: str, expected: Any, path: list[str]) -> None:
        try:
            value = _load(text)
        except Unsupported:
            raise self._too_clever(path) from None
        if _without_empties(value) != _without_empties(expected):
            raise self._too_clever(path)
        self._text, self.value = text, value

    def _line(self, path: list[str]) -> int:
        key, _, _ = self._find(path)
        return key.start_mark.line + 1 if key else 1

    def _too_clever(self, path: list[str]) -> Unsupported:
        problem = "this cannot be edited safely; use no anchors, merges or bare CR line ends"
        return Unsupported(f"line {self._line(path)}: {problem}")


def _load(text: str) -> dict[str, Any]:
    try:
        value = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Unsupported(f"line {mark.line + 1 if mark else 1}: this is not valid YAML") from None
    if not isinstance(value, dict | None):
        raise Unsupported("line 1: the settings must be a mapping of names to values")
    return value or {}


def _without_empties(value: Any, depth: int = 3) -> Any:
    """A block that loses its last member reads as null."""
    if isinstance(value, dict) and depth:
        value = {key: _without_empties(item, depth - 1) for key, item in value.items()}
    return None if value in ({}, []) else value


def _pair(node: Any, name: str | int) -> tuple[Any, Any] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == name), None)


def _members(node: Any) -> list[Any]:
    return [v for _, v in node.value] if isinstance(node, yaml.MappingNode) else list(node.value)


def _end(node: Any) -> int:
    """A block's own end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return max(map(_end, _members(node)))
    return int(node.end_mark.index)


def _flow(keys: list[str], item: str) -> str:
    if len(keys) > 1:
        return f"{keys[0]}: {{{_flow(keys[1:], item)}}}"
    return f"{keys[0]}: [{item}]" if keys else item


def _line_of(text: str, at: int) -> str:
    return text[text.rfind("\n", 0, at) + 1 : at]


def _line_end(text: str, at: int) -> int:
    """Just past the line in which something ends at `at`."""
    return text.find("\n", max(0, at - 1)) + 1 or len(text)
