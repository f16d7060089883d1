"""The marker that a model is given in a secret's place, and the way back from it to the value."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

TAG = "WITHHELD#"
NOTHING = "0" * 8  # the id of a result that was withheld whole

PROMPT_STOPPED = (
    "Hushtrail stopped this prompt, because it holds a secret. Put the secret in a file or a "
    "variable, and name that instead. If it is no secret, add it to `scrub.allow` in the policy."
)
MISPLACED = (
    "It has a WITHHELD marker, which only stands for a secret, and the value cannot be put back "
    "here. Edit around the marker, or have a command take the value from its file or variable."
)

_ID = re.compile(TAG + "([0-9a-f]{8})")
_MARKER = re.compile(rf"\[{_ID.pattern}[^\[\]\n]{{0,160}}\]")
_MARKER_BYTES = re.compile(_MARKER.pattern.encode())
_TAG_BYTES = TAG.encode()
_LONGEST = 180
_NOT_IN_A_LABEL = re.compile(r"[^A-Za-z0-9_.-]+")
_MAY_WRITE = re.compile(r"(?i)path|file|code|command|cmd|script|chars|input|patch|tool_calls")
_PATCH_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+?)\s*")


def marker(marker_id: str, label: str) -> str:
    label = _NOT_IN_A_LABEL.sub(" ", label)[:64].strip()
    return f"[{TAG}{marker_id} {label}; use it through its file or variable, and edit around it]"


def is_in_marker(data: bytes, start: int, end: int) -> bool:
    at = data.rfind(_TAG_BYTES, max(0, start - _LONGEST), end + len(TAG))
    found = _MARKER_BYTES.match(data, at - 1) if at > 0 else None
    return found is not None and found.start() < end and start < found.end()


def strings_in(value: Any) -> Iterator[str]:
    pending = [value]
    for item in pending:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            pending += item


def ids_in(value: Any) -> set[str]:
    """Also those of markers that were cut short or escaped."""
    return {found for text in strings_in(value) if TAG in text for found in _ID.findall(text)}


def may_write(args: Any) -> bool:
    """For a tool that is not known. A plan or a question for the person may mention a marker."""
    return not isinstance(args, dict) or any(_MAY_WRITE.search(str(name)) for name in args)


def with_values(args: Any, path: str, value_of: Callable[[str, str], str | None]) -> Any:
    """A write's or an edit's arguments, with each marker that `value_of(file, id)` knows put back.

    A patch names its own files. Whatever cannot be put back stays, for the caller to see.
    """
    if isinstance(args, Mapping):
        return {name: with_values(item, path, value_of) for name, item in args.items()}
    if isinstance(args, list):
        return [with_values(item, path, value_of) for item in args]
    if not isinstance(args, str) or TAG not in args:
        return args
    if not args.lstrip().startswith("*** Begin Patch"):
        return _put_back(args, path, "", value_of)
    if path:  # the call names one file and the patch another, so either may get the value
        return args
    lines = []
    for line in args.split("\n"):
        if line.lstrip().startswith("*** "):  # after any other header, such as a move, none does
            path = named[1] if (named := _PATCH_FILE.fullmatch(line)) else ""
        is_content = line.startswith(("+", "-", " ", "@@"))
        lines.append(_put_back(line, path, line[0], value_of) if is_content else line)
    return "\n".join(lines)


def _put_back(text: str, path: str, sign: str, value_of: Callable[[str, str], str | None]) -> str:
    def value(found: re.Match[str]) -> str:
        written = value_of(path, found[1]) if path else None
        return found[0] if written is None else written.replace("\n", f"\n{sign}")

    return _MARKER.sub(value, text)
