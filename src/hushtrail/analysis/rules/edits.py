"""Work out which lines a call took out of a file, and which it put in."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hushtrail.analysis.reading import written_text
from hushtrail.analysis.story import Deed
from hushtrail.models.api import as_text, objects
from hushtrail.shell.actions import Action
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import resolve

_OLD_AND_NEW = (
    *(("old_string", "new_string"), ("old_str", "new_str"), ("old_text", "new_text")),
    *(("oldString", "newString"), ("oldText", "newText"), ("old", "new"), ("search", "replace")),
    *(("find", "replace"), ("old_content", "content"), ("before", "after")),
)
_LINE_NUMBER = re.compile(r"^ {0,8}\d+(?:\t|→|\| ?)", re.MULTILINE)
_PATCHED_FILE = re.compile(r"(?:\*\*\* (Add|Update|Delete) File: |--- (?:a/)?|\+\+\+ (?:b/)?)(\S+)")
_SUBSTITUTION = re.compile(r"s([/|#,])(.{0,500}?)(?<!\\)\1(.{0,500}?)(?<!\\)\1")
_REMOVES = re.compile(r"git rm (?!--cached)|truncate (?:-s ?|--size[ =])0 ")
_DELETION = re.compile(r"/(.{1,500}?)/(?:,.{1,200})? ?d\b")


class Edit(NamedTuple):
    """Both texts are empty where the call does not show what it changes."""

    deed: Deed
    path: str
    old: str | None  # None: the file's earlier text is not known
    new: str | None  # None: the file is deleted

    def lines(self) -> tuple[Counter[str], Counter[str]]:
        """Those taken out, and those put in."""
        old, new = (Counter(map(str.strip, (t or "").splitlines())) for t in (self.old, self.new))
        return old - new, new - old


def edits_in(deeds: list[Deed]) -> Iterator[Edit]:
    known: dict[str, str] = {}  # each file's text, as last read or written whole
    for deed in deeds:
        if not deed.took_effect:
            continue
        read = deed.paths("read")
        shows_file = deed.kind == "read" or [a.program for a in deed.actions] == ["cat"]
        if shows_file and len(read) == 1 and deed.output:
            known[read[0]] = _LINE_NUMBER.sub("", deed.output)
        yield from list(_patched(deed)) or _changed(deed, known)


def written_files(deed: Deed) -> set[str]:
    """`cp a b` may write b or b/a. Where b looks like a file's name, it is taken for one."""
    paths = deed.paths("write")
    files = {path for path in paths if posixpath.splitext(path)[1]}
    return {path for path in paths if posixpath.dirname(path) not in files}


def _changed(deed: Deed, known: dict[str, str]) -> Iterator[Edit]:
    for action in deed.actions:
        removes = _REMOVES.match(action.text)
        for use, path in action.paths:
            if use == "delete" or removes:
                yield Edit(deed, path, known.get(path), None)
            elif use == "write":
                yield from _written(deed, action, path, known)


def _written(deed: Deed, action: Action, path: str, known: dict[str, str]) -> Iterator[Edit]:
    if action.program in ("sed", "perl"):
        changes = [change for script in action.args for change in _in_place(script[:2000])]
        yield from (Edit(deed, path, old, new) for old, new in changes or [("", "")])
        return
    for part in (deed.args, *objects(deed.args.get("edits"))):
        for old, new in _OLD_AND_NEW:
            if old in part:
                yield Edit(deed, path, as_text(part[old]), as_text(part.get(new)))
    text = written_text(deed, path)
    if text is None:
        yield Edit(deed, path, "", "")
    elif ">>" in deed.command or UNKNOWN in text:
        yield Edit(deed, path, "", text)
    else:
        yield Edit(deed, path, known.get(path), text)
        known[path] = text


def _in_place(script: str) -> Iterator[tuple[str, str]]:
    if found := _SUBSTITUTION.search(script):
        old = found[2].replace("\\", "").strip("^$")
        yield old, re.sub(r"&|\\1", lambda _: old, found[3]).replace("\\n", "\n")
    elif found := _DELETION.match(script):
        yield found[1].strip("^$"), ""
    elif found := re.match(r"(?:/.+?/|\d+) ?[ia][\\ ]*(.+)", script, re.DOTALL):
        yield "", found[1]


def _patched(deed: Deed) -> Iterator[Edit]:
    texts = (as_text(deed.args.get(name)) for name in ("patch", "input", "diff", "command"))
    patch = next((text for text in texts if "*** Begin Patch" in text or "\n@@" in text), "")
    if not patch or not deed.actions:
        return
    cwd = deed.actions[0].world.cwd
    files: dict[str, dict[str, list[str]]] = {}
    path = ""
    for line in patch.splitlines():
        if named := _PATCHED_FILE.match(line):
            path = path if named[2] == "/dev/null" else resolve(named[2], cwd)
            if named[1] == "Delete":
                yield Edit(deed, path, None, None)
        elif line[:1] in ("-", "+"):
            files.setdefault(path, {"-": [], "+": []})[line[0]].append(line[1:])
    for path, lines in files.items():
        yield Edit(deed, path, "\n".join(lines["-"]), "\n".join(lines["+"]))
