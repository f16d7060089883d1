"""A tool call in the terms that all agents share, and the Actions that rules match on."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from hushtrail.shell import Action, Analyzer, Places
from hushtrail.shell.actions import Edit
from hushtrail.shell.paths import expand_home, resolve
from hushtrail.shell.programs.databases import note_statements
from hushtrail.shell.programs.files import note_patch
from hushtrail.tools import UNKNOWN_KINDS, bare_name, file_verb, runs_command


class Call(msgspec.Struct, frozen=True):
    """`tool` is the agent's own name for it; `args` are unscrubbed, under Claude Code's names."""

    tool: str
    kind: str
    args: Mapping[str, Any]
    cwd: str
    untrusted: frozenset[str] = frozenset()  # kinds of its values that came from untrusted content
    seen: Mapping[str, bool] = {}  # the answers of a survey, made where the agent runs


_PATH_ARGUMENTS = ("file_path", "notebook_path", "path", "paths", "source", "destination")
_OLD_TEXT = ("old_string", "oldString", "oldText", "old_str")  # each has a twin with "new"
_PATCH_ARGUMENTS = ("command", "patch", "input")


def actions_of(call: Call, places: Places, analyzer: Analyzer) -> list[Action]:
    """Never raises: where following a call fails, what was seen so far is kept and marked."""
    world = analyzer.start(places, resolve(call.cwd or places.home, "/"))
    world.seen = call.seen
    try:
        if runs_command(call.tool, call.kind, call.args):
            for folder in _texts(call, "workdir", "cwd", "dir_path"):
                world.cwd = resolve(expand_home(folder, places.home), world.project)
            analyzer.follow(call.args.get("command", call.args.get("cmd")), world)
        else:
            _follow_tool(call, Action(world))
    except Exception:  # a decision is owed whatever the input, and the error could quote it
        Action(world).facts.add("not_read")
    return world.actions


def _texts(call: Call, *names: str) -> list[str]:
    texts = []
    for value in map(call.args.get, names):
        if isinstance(value, str):
            texts.append(value)
        elif value and isinstance(value, list | tuple):
            texts += (item for item in value if isinstance(item, str))
    return texts


def paths_only_read(call: Call) -> list[str] | None:
    """The paths that a call names, if reading those is all that it can do."""
    is_read = call.kind in ("read", "search") and "url" not in call.args
    return _texts(call, *_PATH_ARGUMENTS) if is_read else None


def _edits(args: Mapping[str, Any]) -> list[Edit]:
    """What a tool does to its file, or nothing unless the arguments show all of it."""
    if isinstance(args.get("content"), str) and args.keys().isdisjoint(("edits", *_OLD_TEXT)):
        return [Edit(None, args["content"])]
    edits = []
    for part in args["edits"] if isinstance(args.get("edits"), list) else [args]:
        fields = part if isinstance(part, Mapping) else {}
        match [(fields[old], fields.get("new" + old[3:])) for old in _OLD_TEXT if old in fields]:
            case [(str(old), str(new))]:
                edits.append(Edit(old or None, new))
            case _:
                return []
    return edits


def _follow_tool(call: Call, action: Action) -> None:
    home = action.world.places.home
    paths = [expand_home(path, home) for path in _texts(call, *_PATH_ARGUMENTS)]
    verb = file_verb(call.tool, call.kind)
    if verb in ("write", "edit", "change"):
        action.write(*paths)
        for path in paths if (edits := _edits(call.args)) else ():
            action.edit(path, edits)
        for patch in _texts(call, *_PATCH_ARGUMENTS):
            note_patch(action, patch)
    elif verb == "delete":
        action.delete(*paths)
    elif verb != "list":
        action.read(*paths)
    for url in _texts(call, "url"):
        if url.startswith("file://"):
            action.read(url.removeprefix("file://"))
        else:
            action.contact(url)
    if call.kind in UNKNOWN_KINDS:
        is_sql = re.search("sql|query|execute", bare_name(call.tool))
        note_statements(action, ";".join(_texts(call, "sql", *["query"] * bool(is_sql))))
