"""Turn a call of any kind of tool into the Actions that rules match on."""

import re
from collections.abc import Iterator

from hushtrail.policy.calls import Call
from hushtrail.shell.actions import Action, World
from hushtrail.shell.interpreter import Shell
from hushtrail.shell.locations import Places
from hushtrail.shell.patches import patch_paths
from hushtrail.shell.paths import expand_home, resolve
from hushtrail.shell.programs.databases import note_statements
from hushtrail.shell.salvage import follow_script

_PATH_ARGUMENTS = ("file_path", "notebook_path", "path", "paths", "source", "destination")
_PATCH_ARGUMENTS = ("command", "patch", "input")
# Of an MCP or other unknown tool, only the name says what it does.
_RUNS = re.compile(r"shell|bash|terminal|exec|command|process")
_DELETES = re.compile(r"delete|remove|move|rename")
_WRITES = re.compile(r"write|edit|create|update|append|patch|replace|save|copy")
_LISTS = re.compile(r"glob|ls|list_\w+")


def actions_of(call: Call, places: Places) -> list[Action]:
    """Never raises: where following a call fails, what was seen so far is kept and marked."""
    world = World(places, "/", "/")
    try:
        world.project = world.cwd = resolve(call.cwd or places.home, "/")
        name = call.tool.lower().rpartition("__")[2]
        unknown_kind = call.kind in ("mcp", "other")
        if call.kind == "shell" or (unknown_kind and "command" in call.args and _RUNS.search(name)):
            _follow_command(call, world)
        else:
            _follow_tool(call, name, Action(world))
    except Exception:  # a decision is owed whatever the input, and the error could quote it
        Action(world).facts.add("not_understood")
    return world.actions


def _texts(call: Call, *names: str) -> Iterator[str]:
    for name in names:
        value = call.args.get(name)
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, str):
                yield item


def _follow_command(call: Call, world: World) -> None:
    for folder in _texts(call, "workdir", "cwd", "dir_path"):
        world.cwd = resolve(expand_home(folder, world.places.home), world.project)
    command = call.args.get("command", call.args.get("cmd"))
    if isinstance(command, str):
        follow_script(world, command)
    elif isinstance(command, list | tuple):
        Shell(world).run([str(word) for word in command])
    else:
        Shell(world).unclear()


def _follow_tool(call: Call, name: str, action: Action) -> None:
    home = action.world.places.home
    paths = [expand_home(path, home) for path in _texts(call, *_PATH_ARGUMENTS)]
    unknown_kind = call.kind in ("mcp", "other")
    if call.kind in ("write", "edit") or (unknown_kind and _WRITES.search(name)):
        for patch in _texts(call, *_PATCH_ARGUMENTS):
            paths += [expand_home(path, home) for path in patch_paths(patch)]
        action.write(*paths)
    elif unknown_kind and _DELETES.search(name):
        action.delete(*paths)
    elif not _LISTS.fullmatch(name):
        action.read(*paths)
    for url in _texts(call, "url"):
        if url.startswith("file://"):
            action.read(url.removeprefix("file://"))
        else:
            action.contact(url)
    if unknown_kind:
        is_sql = re.search("sql|query|execute", name)
        note_statements(action, ";".join(_texts(call, "sql", *["query"] * bool(is_sql))))
