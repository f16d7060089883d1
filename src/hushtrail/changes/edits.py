"""What a tool call writes, as far as its arguments show, and which files are never looked into."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hushtrail.hook.tree import MAX_FILE_BYTES
from hushtrail.policy import Call, Places
from hushtrail.policy.tamper import analyzer_for
from hushtrail.policy.tools import actions_of
from hushtrail.shell.actions import Action, Edit
from hushtrail.shell.locations import CREDENTIALS, is_credential
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import PathSet
from hushtrail.tools import UNKNOWN_KINDS, in_common_words

_CREDENTIALS = PathSet(CREDENTIALS)
_NO_HOME = "/nonexistent"
_NEAR = 24  # lines: a hunk's context, and room for it to slide among lines that repeat
_GIVES_TEXT = re.compile(
    r"\b(?:cat|echo|printf)\b[^\n|;&]{0,300}?(?<!2)>(?!&|\s*/dev/)|\btee\b|\*\*\* Begin Patch"
)


def holds_secrets(path: str) -> bool:
    """Whether a file's name says that any line of it may be a secret."""
    return is_credential("/" + path.lstrip("/"), _CREDENTIALS, _NO_HOME, False)


def gives_text(tool: str, kind: str, args: Mapping[str, Any]) -> bool:
    """A quick test, so that few commands are parsed for this."""
    if kind in UNKNOWN_KINDS or (kind == "shell" and "command" not in args):
        kind, args = in_common_words(tool, kind, dict(args))
    if kind == "shell":
        return _GIVES_TEXT.search(str(args.get("command"))) is not None
    return kind in ("write", "edit")


def actions_in(call: Call) -> list[Action]:
    kind, args = in_common_words(call.tool, call.kind, dict(call.args))
    return actions_of(Call(call.tool, kind, args, call.cwd), Places(_NO_HOME), analyzer_for(()))


def applied(edit: Edit, known: str | None, everywhere: bool) -> tuple[str, str, bool]:
    """The text before and after an edit, and whether that is all that is known of the file.

    With the `known` text, a part of a line becomes the whole line, and a rewrite of the file does
    not add the lines that it had.
    """
    if edit.old is None:
        return known or "", edit.new, True
    if not (known and edit.old and edit.old in known):
        return edit.old, edit.new, False
    count = known.count(edit.old) if everywhere else 1
    if count * len(edit.new) > MAX_FILE_BYTES:
        return edit.old, edit.new, False
    return known, known.replace(edit.old, edit.new, count), True


def near(edit: Edit, old: str, new: str) -> tuple[str, str]:
    """The texts that `applied` gave, less the lines that are far from the edit."""
    if not edit.old:
        return old, new
    above = old[: old.find(edit.old)].rsplit("\n", _NEAR)
    below = old[old.rfind(edit.old) + len(edit.old) :].split("\n", _NEAR)
    start = len(above[0]) + 1 if len(above) > _NEAR else 0
    rest = len(below[-1]) if len(below) > _NEAR else 0
    return old[start : len(old) - rest], new[start : len(new) - rest]


def edits_in(actions: list[Action]) -> Iterator[tuple[str, list[Edit]]]:
    """By absolute path, with forward slashes."""
    for action in actions:
        for path, edits in action.edits.items():
            path = path.replace("\\", "/")
            shown = [edit for edit in edits if edit.old or edit.new.strip(UNKNOWN)]
            if shown and not holds_secrets(path):
                yield path, shown
