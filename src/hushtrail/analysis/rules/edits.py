"""Work out which lines a call took out of a file, and which it put in."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hushtrail.analysis.loader import written_text
from hushtrail.analysis.run_view import RunCall
from hushtrail.models.api import as_text, objects
from hushtrail.shell.actions import Action
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import resolve
from hushtrail.tools import OLD_AND_NEW

_LINE_NUMBER = re.compile(r"^ {0,8}\d+(?:\t|→|\| ?)", re.MULTILINE)
_PATCHED_FILE = re.compile(r"(?:\*\*\* (Add|Update|Delete) File: |--- (?:a/)?|\+\+\+ (?:b/)?)(\S+)")
_SUBSTITUTION = re.compile(r"s([/|#,])(.{0,500}?)(?<!\\)\1(.{0,500}?)(?<!\\)\1")
_REMOVES = re.compile(r"git rm (?!--cached)|truncate (?:-s ?|--size[ =])0 ")
_DELETION = re.compile(r"/(.{1,500}?)/(?:,.{1,200})? ?d\b")


class Edit(NamedTuple):
    """Both texts are empty where the call does not show what it changes."""

    call: RunCall
    path: str
    old: str | None  # None: the file's earlier text is not known
    new: str | None  # None: the file is deleted

    def lines(self) -> tuple[Counter[str], Counter[str]]:
        """Those taken out, and those put in."""
        old, new = (Counter(map(str.strip, (t or "").splitlines())) for t in (self.old, self.new))
        return old - new, new - old


def edits_in(calls: list[RunCall]) -> Iterator[Edit]:
    known: dict[str, str] = {}  # each file's text, as last read or written whole
    for call in calls:
        if not call.took_effect:
            continue
        read = call.paths("read")
        shows_file = call.kind == "read" or [a.program for a in call.actions] == ["cat"]
        if shows_file and len(read) == 1 and call.output:
            known[read[0]] = _LINE_NUMBER.sub("", call.output)
        yield from list(_patched(call, known)) or _changed(call, known)


def written_files(call: RunCall) -> set[str]:
    """`cp a b` may write b or b/a. Where b looks like a file's name, it is taken for one."""
    paths = call.paths("write")
    files = {path for path in paths if posixpath.splitext(path)[1]}
    return {path for path in paths if posixpath.dirname(path) not in files}


def _changed(call: RunCall, known: dict[str, str]) -> Iterator[Edit]:
    for action in call.actions:
        removes = _REMOVES.match(action.text)
        for use, path in action.paths:
            if use == "delete" or removes:
                yield Edit(call, path, known.get(path), None)
            elif use == "write":
                yield from _written(call, action, path, known)


def _written(call: RunCall, action: Action, path: str, known: dict[str, str]) -> Iterator[Edit]:
    if action.program in ("sed", "perl"):
        changes = [change for script in action.args for change in _in_place(script[:2000])]
        yield from (Edit(call, path, old, new) for old, new in changes or [("", "")])
        return
    replacements = [
        Edit(call, path, as_text(part[old]), as_text(part.get(new)))
        for part in (call.args, *objects(call.args.get("edits")))
        for old, new in OLD_AND_NEW
        if old in part
    ]
    if replacements:
        yield from replacements
    elif (text := written_text(call, path)) is None:
        yield Edit(call, path, "", "")
    elif ">>" in call.command or UNKNOWN in text:
        yield Edit(call, path, "", text)
    else:
        yield Edit(call, path, known.get(path), text)
        known[path] = text


def _in_place(script: str) -> Iterator[tuple[str, str]]:
    if found := _SUBSTITUTION.search(script):
        old = found[2].replace("\\", "").strip("^$")
        yield old, re.sub(r"&|\\1", lambda _: old, found[3]).replace("\\n", "\n")
    elif found := _DELETION.match(script):
        yield found[1].strip("^$"), ""
    elif found := re.match(r"(?:/.+?/|\d+) ?[ia][\\ ]*(.+)", script, re.DOTALL):
        yield "", found[1]


def _patched(call: RunCall, known: dict[str, str]) -> Iterator[Edit]:
    texts = (as_text(call.args.get(name)) for name in ("patch", "input", "diff", "command"))
    patch = next((text for text in texts if "*** Begin Patch" in text or "\n@@" in text), "")
    if not patch or not call.actions:
        return
    cwd = call.actions[0].world.cwd
    files: dict[str, dict[str, list[str]]] = {}
    added: set[str] = set()
    path = ""
    for line in patch.splitlines():
        if named := _PATCHED_FILE.match(line):
            path = path if named[2] == "/dev/null" else resolve(named[2], cwd)
            if named[1] == "Delete":
                yield Edit(call, path, None, None)
            elif named[1] == "Add":
                added.add(path)
        elif line[:1] in ("-", "+"):
            files.setdefault(path, {"-": [], "+": []})[line[0]].append(line[1:])
    for path, lines in files.items():
        old, new = "\n".join(lines["-"]), "\n".join(lines["+"])
        if path in added:  # which also overwrites a file
            yield Edit(call, path, known.get(path), new)
            known[path] = new
        else:
            yield Edit(call, path, old, new)
