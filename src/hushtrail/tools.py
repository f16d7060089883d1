"""What kind of tool a call is of: by its name where that is known, or else by the verb in it."""

import re
from collections.abc import Mapping
from typing import Any, Literal, get_args

Kind = Literal["shell", "read", "write", "edit", "search", "fetch", "subagent", "mcp", "other"]
Json = dict[str, Any]

KINDS: frozenset[str] = frozenset(get_args(Kind))
UNKNOWN_KINDS = ("mcp", "other")  # of these, only the tool's name says what it does
# Our names for commands that no model asks for: the person's own, and those in a prompt template.
UNHOOKED_TOOLS = USER_SHELL, INLINE_SHELL = "user_shell", "inline_shell"
# What one tool or another calls an edit's two texts.
OLD_AND_NEW = (
    *(("old_string", "new_string"), ("old_str", "new_str"), ("old_text", "new_text")),
    *(("oldString", "newString"), ("oldText", "newText"), ("old", "new"), ("search", "replace")),
    *(("find", "replace"), ("old_content", "content"), ("before", "after")),
)

_NAMES_BY_KIND: dict[Kind, str] = {
    "shell": "bash shell sh terminal exec exec_command execute_command run_command "
    "run_shell_command run_terminal_cmd local_shell shell_command powershell monitor",
    "read": "read read_file view_file notebookread read_many_files",
    "write": "write write_file create_file",
    "edit": "edit multiedit notebookedit edit_file replace str_replace apply_patch patch",
    "search": "search grep glob ls list_directory list_files search_file_content websearch "
    "web_search",
    "fetch": "fetch webfetch web_fetch fetch_url http_get http_request",
    "subagent": "subagent agent task",
    "mcp": "mcp",
}
_KINDS = {
    name.replace("_", ""): kind for kind, names in _NAMES_BY_KIND.items() for name in names.split()
}
_RUNS = re.compile(r"shell|bash|terminal|exec|command|cmd|process|^run$|^sh$")
_RUNS_PYTHON = re.compile(r"python|code|repl|jupyter")
_LISTS = re.compile(r"\A(?:glob|ls|list_\w+)\Z")
DISCARDING_VERBS = (
    "reset|checkout|restore|switch|clean|stash|rm|ls-files|worktree|read-tree|submodule"
)
_DISCARDS = re.compile(rf"\b(?:{DISCARDING_VERBS}|sync)\b")
_FILE_VERBS = (
    ("edit", re.compile(r"edit|replace|patch|modify")),
    ("write", re.compile(r"write|save|create_?file|put_?file")),
    (
        "change",
        re.compile(r"create|update|append|copy"),
    ),  # in a way that its arguments may not show
    ("delete", re.compile(r"delete|remove|move|rename")),
    ("list", _LISTS),
    ("read", re.compile(r"read|view|open|^cat|(?:get|load|show)_?file")),
)
_FETCHES = re.compile(r"fetch|browse|navigate|visit|open_?url|get_?(?:url|page)|scrape|download")
_ENDS_THE_TASK = re.compile(r"attempt_?completion|final_?answer|finish|task_?complete|submit|done")
_SYNONYMS = {
    "file_path": ("filename", "file_name", "filepath", "filePath", "file", "target_file"),
    "url": ("uri", "endpoint", "link"),
    "command": ("cmd", "commands", "command_line", "script"),
    "content": ("contents", "file_text", "new_content"),
}
_OTHER_NAMES = frozenset(name for others in _SYNONYMS.values() for name in others)
_EDITORS_COMMANDS = {"view": "read", "create": "write", "str_replace": "edit", "insert": "edit"}


def kind_of(tool: str, stated: str | None = None) -> str:
    """The kind that the agent's dialect or the client stated, or else that of a known name."""
    if stated and stated in KINDS:
        return stated
    name = tool.lower()
    if name.startswith("mcp__"):
        return "mcp"
    return _KINDS.get(name.replace("_", "").replace("-", ""), "other")


def bare_name(tool: str) -> str:
    """Without an MCP server's prefix."""
    return tool.lower().rpartition("__")[2]


def runs_command(tool: str, kind: str, args: Mapping[str, Any]) -> bool:
    if kind in UNKNOWN_KINDS:
        return "command" in args and _RUNS.search(bare_name(tool)) is not None
    return kind == "shell"


def may_discard_work(command: str) -> bool:
    """False only if no git command in it could throw away uncommitted work. It needs no parser."""
    return ("git" in command or "gh " in command) and _DISCARDS.search(command) is not None


def file_verb(tool: str, kind: str) -> str:
    """What the call does to the files that it names: one of `_FILE_VERBS`, or else its kind."""
    name = bare_name(tool)
    if kind in UNKNOWN_KINDS:
        return next((verb for verb, words in _FILE_VERBS if words.search(name)), kind)
    return "list" if kind not in ("write", "edit") and _LISTS.search(name) else kind


def is_final_answer(tool: str) -> bool:
    """Some frameworks have the model give its last word as a call."""
    return _ENDS_THE_TASK.fullmatch(tool.lower()) is not None


def in_common_words(tool: str, kind: str, args: Json) -> tuple[str, Json]:
    """The kind and arguments that a coding agent would give a call of a program's own tool."""
    name, args = bare_name(tool), _renamed(args)
    if runs_command(tool, kind, args):
        return "shell", args | {"command": _command(args)}
    if kind not in UNKNOWN_KINDS:
        return kind, args
    command, has_path = args.get("command"), bool(args.keys() & {"path", "file_path"})
    if has_path and isinstance(command, str) and command in _EDITORS_COMMANDS:
        return _EDITORS_COMMANDS[command], {k: v for k, v in args.items() if k != "command"}
    if _RUNS_PYTHON.search(name) and isinstance(args.get("code"), str):
        return "shell", args | {"command": ["python", "-c", args["code"]]}
    if "url" in args:
        return "fetch" if _FETCHES.search(name) else kind, args
    verb = file_verb(tool, kind)
    return verb if has_path and verb in KINDS else kind, args


def _renamed(args: Json) -> Json:
    if _OTHER_NAMES.isdisjoint(args):
        return args
    for common, others in _SYNONYMS.items():
        if common not in args and (own := next((n for n in others if n in args), None)):
            is_lines = own == "commands" and isinstance(args[own], list)
            value = "\n".join(map(str, args[own])) if is_lines else args[own]
            args = {name: each for name, each in args.items() if name != own} | {common: value}
    return args


def _command(args: Json) -> object:
    """A shell tool with one argument has its command there, whatever the name."""
    only = next(iter(args.values())) if len(args) == 1 else None
    return args.get("command", only)
